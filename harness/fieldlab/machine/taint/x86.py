"""What depends on what in the x86 instructions that p-code lacks or leaves vague: AVX, AVX-512 and others.

iced-x86 knows what each reads and writes, so none has to run here: IFMA is judged without the CPU for it.
Those that compilers and the C library apply to pointers and counts keep their values as well.
"""

import re
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any

import iced_x86 as iced
from iced_x86 import OpAccess, OpKind, Register, RegisterExt

from fieldlab.machine.taint.steps import NOTHING, CannotFollow, Code, Place, Question, Steps, constant

_Register = Any  # a number from the module Register, whose type only iced's stubs have

_READS = (OpAccess.READ, OpAccess.COND_READ, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE)
_MAY_KEEP = (OpAccess.COND_WRITE, OpAccess.READ_COND_WRITE)
_WRITES = (OpAccess.WRITE, OpAccess.READ_WRITE, *_MAY_KEEP)
_FLAGS = {name: getattr(iced.RflagsBits, name) for name in ("CF", "PF", "AF", "ZF", "SF", "OF")}
_WIDTHS = {"B": 1, "W": 2, "D": 4, "Q": 8}
_BITWISE = {"AND": Code.AND, "OR": Code.OR, "XOR": Code.XOR, "ANDN": Code.AND, "XNOR": Code.XOR}
_HINTS = ("PREFETCH", "CLFLUSH")
_FLAG_BITS = {"CF": 0, "PF": 2, "AF": 4, "ZF": 6, "SF": 7, "OF": 11}
_VECTOR_BYTES = 64
_OF_THE_SYSTEM = re.compile(r"SYS.*|INT\d?|UD\d|HLT|F?X(SAVE|RSTOR).*|V?MASKMOV(Q|DQU)|WR[FG]SBASE")


@cache
def _names(enumeration: ModuleType) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if name.isupper()}


def decode(code: bytes, address: int, bits: int) -> iced.Instruction:
    return iced.Decoder(bits, code, ip=address).decode()


def text_of(instruction: iced.Instruction) -> str:
    formatter = iced.Formatter(iced.FormatterSyntax.INTEL)
    formatter.hex_prefix, formatter.hex_suffix, formatter.uppercase_hex = "0x", "", False
    formatter.branch_leading_zeros = formatter.show_branch_size = False
    formatter.space_after_operand_separator = True
    return formatter.format(instruction)


def depends_on_its_address(instruction: iced.Instruction) -> bool:
    """A repeated string instruction jumps to itself."""
    return (
        instruction.flow_control != iced.FlowControl.NEXT
        or instruction.is_ip_rel_memory_operand
        or instruction.is_string_instruction
    )


def needs_no_pcode(instruction: iced.Instruction) -> bool:
    name = _names(iced.Mnemonic)[instruction.mnemonic]
    if instruction.encoding == iced.EncodingKind.LEGACY:
        return name in ("CPUID", "XGETBV", "INVALID") or name.startswith((*_HINTS, "PUSHF", "POPF"))
    return name.startswith(("V", "K"))


def translate(instruction: iced.Instruction, registers: Mapping[str, Place], pointer_bytes: int) -> Steps:
    return _Translation(instruction, registers, pointer_bytes).result()


class _Translation:
    def __init__(self, instruction: iced.Instruction, registers: Mapping[str, Place], pointer_bytes: int):
        self._instruction, self._registers, self._pointer_bytes = instruction, registers, pointer_bytes
        self._name = _names(iced.Mnemonic)[instruction.mnemonic]
        self._lane = iced.MemorySizeExt.element_size(instruction.memory_size)
        self._steps = Steps()

    def result(self) -> Steps:
        instruction, name, steps = self._instruction, self._name, self._steps
        if instruction.flow_control != iced.FlowControl.NEXT or _OF_THE_SYSTEM.fullmatch(name):
            raise CannotFollow(f"the instruction `{name.lower()}`")
        if name in Question.__members__:
            steps.emit(Code.ASK, a=constant(Question[name], 1))
        elif name.startswith(_HINTS):
            steps.emit(Code.LOAD, NOTHING, self._address())
        elif name in ("VZEROUPPER", "VZEROALL"):
            kept = 16 if name == "VZEROUPPER" else 0
            for number in range(2 * self._pointer_bytes):
                upper = self._registers[f"ZMM{number}"].part(kept, _VECTOR_BYTES - kept)
                steps.copy(upper, constant(0, upper.size))
        elif name in ("PUSHFD", "PUSHFQ", "POPFD", "POPFQ"):
            self._push_or_pop_flags()
        elif instruction.is_vsib:
            self._gather_or_scatter()
        elif value := self._exact_value():
            self._write(value)
        else:
            self._mix()
        return steps

    def _register(self, register: _Register) -> Place:
        name = re.sub(r"^(R\d+)L$", r"\1B", _names(Register)[register])
        if name not in self._registers or RegisterExt.is_st(register):
            raise CannotFollow(f"the instruction `{self._name.lower()}`")
        return self._registers[name]

    def _address(self, index: Place | None = None) -> Place:
        instruction, steps, size = self._instruction, self._steps, self._pointer_bytes
        terms = []
        if instruction.memory_base and not instruction.is_ip_rel_memory_operand:
            terms.append(self._register(instruction.memory_base))
        if instruction.memory_index:
            index = index or self._register(instruction.memory_index)
            terms.append(steps.new(Code.MULT, size, index, constant(instruction.memory_index_scale, size)))
        if instruction.memory_segment in (Register.FS, Register.GS):
            terms.append(self._registers[f"{_names(Register)[instruction.memory_segment]}_OFFSET"])
        address = constant(instruction.memory_displacement, size)
        for term in terms:
            address = steps.new(Code.ADD, size, term, address)
        return address

    def _operand(self, index: int) -> Place:
        instruction, steps = self._instruction, self._steps
        if instruction.op_kind(index) == OpKind.REGISTER:
            return self._register(instruction.op_register(index))
        loaded = steps.new(Code.LOAD, iced.MemorySizeExt.size(instruction.memory_size), self._address())
        return self._repeated(loaded) if instruction.is_broadcast else loaded

    def _repeated(self, element: Place) -> Place:
        return self._steps.join([element] * (self._operand(0).size // element.size))

    def _is_off(self, lane: int) -> Place:
        byte = self._register(self._instruction.op_mask).part(lane // 8, 1)
        bit = self._steps.new(Code.AND, 1, byte, constant(1 << lane % 8, 1))
        return self._steps.new(Code.EQUAL, 1, bit, constant(0, 1))

    def _exact_value(self) -> Place | None:
        name, steps, operand, lane = self._name, self._steps, self._operand, self._lane
        choice = self._instruction.immediate8
        if re.fullmatch(r"VMOV(DQ[AU]\d*|[AU]P[SD]|NT(DQA?|P[SD]))|VLDDQU", name):
            return operand(1)
        if match := re.fullmatch(r"(?:VMOV|KMOV)([BWDQ])", name):
            return operand(1).part(0, _WIDTHS[match[1]])
        if match := re.fullmatch(r"(?:VP?|K)(ANDN|AND|OR|XOR|XNOR)(P[SD]|[BWDQ])?", name):
            a, b = operand(1), operand(2)
            value = steps.by_lanes(_BITWISE[match[1]], 8, steps.inverted(a) if match[1] == "ANDN" else a, b)
            value = steps.inverted(value) if match[1] == "XNOR" else value
            return value.part(0, _WIDTHS[match[2]]) if name.startswith("K") else value
        if match := re.fullmatch(r"VP(ADD|SUB)([BWDQ])", name):
            return steps.by_lanes(Code[match[1]], _WIDTHS[match[2]], operand(1), operand(2))
        if re.fullmatch(r"VPBROADCAST[BWDQ]|VBROADCAST(S[SD]|[IF]128)", name):
            widths = _WIDTHS | {"S": 4, "8": 16}
            self._lane = 8 if name.endswith("SD") else widths[name[-1]]
            return self._repeated(operand(1).part(0, self._lane))
        if match := re.fullmatch(r"VPUNPCK([LH])([BWDQ])\w+", name):
            halves = [operand(i).lanes(8)["LH".index(match[1]) :: 2] for i in (1, 2)]
            sides = [[part for half in each for part in half.lanes(_WIDTHS[match[2]])] for each in halves]
            return steps.join([part for pair in zip(*sides, strict=True) for part in pair])
        if match := re.fullmatch(r"VPINSR([BWDQ])|VINSERT[IF]\w+", name):
            inserted = operand(2)
            parts = operand(1).lanes(_WIDTHS[match[1]] if match[1] else inserted.size)
            parts[choice % len(parts)] = inserted.part(0, parts[0].size)
            return steps.join(parts)
        if re.fullmatch(r"VPEXTR[BWDQ]|VEXTRACT[IF]\w+", name):
            size = _WIDTHS.get(name[-1]) or iced.MemorySizeExt.size(self._instruction.memory_size)
            parts = operand(1).lanes(size)
            return parts[choice % len(parts)]
        if self._sets_every_bit():
            return self._repeated(constant(-1, lane or 8))
        return None

    def _sets_every_bit(self) -> bool:
        instruction = self._instruction
        if self._name.startswith("VPTERNLOG"):
            return instruction.immediate8 == 0xFF
        return (
            self._name.startswith("VPCMPEQ")
            and instruction.encoding == iced.EncodingKind.VEX
            and instruction.op1_register == instruction.op2_register
        )

    def _write(self, value: Place) -> None:
        instruction, steps = self._instruction, self._steps
        if instruction.op0_kind != OpKind.REGISTER:
            address = self._address()
            if not instruction.op_mask:
                steps.emit(Code.STORE, NOTHING, address, value)
                return
            for i, lane in enumerate(value.lanes(self._lane)):
                with steps.unless(self._is_off(i)):
                    place = steps.new(Code.ADD, address.size, address, constant(i * lane.size, address.size))
                    steps.emit(Code.STORE, NOTHING, place, lane)
            return
        if instruction.op_mask:
            merged = steps.temporary(value.size)
            steps.copy(merged, constant(0, value.size) if instruction.zeroing_masking else self._operand(0))
            for i, lanes in enumerate(zip(merged.lanes(self._lane), value.lanes(self._lane), strict=True)):
                with steps.unless(self._is_off(i)):
                    steps.copy(*lanes)
            value = steps.new(Code.COPY, value.size, merged)
        steps.copy(self._whole(instruction.op0_register), value)

    def _whole(self, register: _Register) -> Place:
        """A write clears the rest of it."""
        is_narrow = RegisterExt.is_gpr(register) and self._pointer_bytes == 4
        return self._register(register if is_narrow else RegisterExt.full_register(register))

    def _push_or_pop_flags(self) -> None:
        """Bytewise, so that the bit by which 32-bit code detects CPUID stays public beside unknown flags."""
        steps, size, registers = self._steps, self._pointer_bytes, self._registers
        stack, identifies = registers["RSP" if size == 8 else "ESP"], registers["ID"]
        word = steps.temporary(size)
        if self._name.startswith("POP"):
            steps.emit(Code.LOAD, word, stack)
            steps.emit(Code.ADD, stack, stack, constant(size, size))
            steps.copy(identifies, word.part(2, 1))
            for flag, bit in _FLAG_BITS.items():
                shifted = steps.new(Code.RIGHT, 1, word.part(bit // 8, 1), constant(bit % 8, 1))
                steps.emit(Code.AND, registers[flag], shifted, constant(1, 1))
            return
        steps.copy(word, constant(0x202, size))  # what user code always finds set
        steps.copy(word.part(2, 1), identifies)
        for flag, bit in _FLAG_BITS.items():
            byte = word.part(bit // 8, 1)
            steps.emit(Code.OR, byte, byte, steps.new(Code.LEFT, 1, registers[flag], constant(bit % 8, 1)))
        steps.emit(Code.SUB, stack, stack, constant(size, size))
        steps.emit(Code.STORE, NOTHING, stack, word)

    def _gather_or_scatter(self) -> None:
        instruction, steps = self._instruction, self._steps
        if "PF" in self._name:
            raise CannotFollow(f"the instruction `{self._name.lower()}`")
        is_gather = instruction.op0_kind == OpKind.REGISTER
        data = self._operand(0 if is_gather else 1)
        indices = self._register(instruction.memory_index).lanes(8 if instruction.is_vsib64 else 4)
        mask = self._register(instruction.op_mask) if instruction.op_mask else self._operand(2)
        lanes = data.lanes(self._lane)[: len(indices)]
        for i, lane in enumerate(lanes):
            if instruction.op_mask:
                is_off = self._is_off(i)
            else:
                top = mask.part((i + 1) * lane.size - 1, 1)
                is_off = steps.new(Code.LESS, 1, top, constant(0x80, 1))
            with steps.unless(is_off):
                address = self._address(steps.new(Code.SEXT, self._pointer_bytes, indices[i]))
                if is_gather:
                    steps.emit(Code.LOAD, lane, address)
                else:
                    steps.emit(Code.STORE, NOTHING, address, lane)
        if is_gather:
            steps.copy(self._whole(instruction.op0_register), data.part(0, len(lanes) * self._lane))
        steps.copy(mask, constant(0, mask.size))

    def _store_mask(self) -> Place:
        """Which bytes a store writes is part of its address."""
        if self._instruction.op_mask:
            return self._register(self._instruction.op_mask)
        return self._operand(1) if "MASKMOV" in self._name else NOTHING

    def _mix(self) -> None:
        instruction, steps = self._instruction, self._steps
        info = iced.InstructionInfoFactory().info(instruction)
        inputs = [self._registers[name] for name, bit in _FLAGS.items() if instruction.rflags_read & bit]
        outputs = [self._registers[name] for name, bit in _FLAGS.items() if instruction.rflags_modified & bit]
        for used in info.used_registers():
            if RegisterExt.is_segment_register(used.register):
                continue
            if used.access in (*_READS, *_MAY_KEEP):
                inputs.append(self._register(used.register))
            if used.access in _WRITES:
                outputs.append(self._register(used.register))
        stored = None
        for memory in info.used_memory():
            size = iced.MemorySizeExt.size(memory.memory_size)
            if not 0 < size <= _VECTOR_BYTES or OpKind.MEMORY not in map(instruction.op_kind, range(4)):
                raise CannotFollow(f"the instruction `{self._name.lower()}`")
            if memory.access in _MAY_KEEP or (memory.access in _WRITES and self._store_mask().size):
                for part in self._store_mask().lanes(8):
                    with steps.unless(steps.new(Code.EQUAL, 1, part, constant(0, part.size))):
                        pass
                inputs.append(steps.new(Code.LOAD, size, self._address()))
            elif memory.access in _READS:
                inputs.append(steps.new(Code.LOAD, size, self._address()))
            if memory.access in _WRITES:
                stored = self._address(), steps.temporary(size)
        if re.search(r"DIV|(?<!R)SQRT", self._name):
            for place in inputs:
                steps.emit(Code.DIVIDES, a=place)
        steps.mix([*outputs, stored[1]] if stored else outputs, inputs)
        if stored:
            steps.emit(Code.STORE, NOTHING, *stored)
