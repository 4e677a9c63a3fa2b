"""Machine code to p-code, Ghidra's language of simple operations, as plain tuples.

pypcode is native code that can crash on an instruction, so lift in a child process.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pypcode

from fieldlab.machine.executable import Executable
from fieldlab.machine.isa import Isa

CONSTANT, REGISTER, TEMPORARY, RAM = range(4)
_SPACES = {"const": CONSTANT, "register": REGISTER, "unique": TEMPORARY, "ram": RAM}
_NAMES = {getattr(pypcode.OpCode, name): name for name in dir(pypcode.OpCode) if name.isupper()}

Varnode = tuple[int, int, int]  # space, offset or value, and size in bytes

# Opcode, output and inputs, as in Ghidra's P-Code Reference Manual, with these differences:
# - LOAD and STORE have no first input for the space, and there is no IMARK.
# - A BRANCH or CBRANCH to a CONSTANT stays within the instruction: that is the index of an operation, or
#   their number for the end. One to RAM leaves it.
# - CALLOTHER is named "CALLOTHER:" and its own name, and has no first input for that.
Operation = tuple[str, Varnode | None, tuple[Varnode, ...]]

SET_MODE = "CALLOTHER:setISAMode"  # Arm: the register TB says whether the next instruction is Thumb
_LONGEST_BYTES = 18  # an IT instruction and the four that it covers
_ELSEWHERE = 0x2AAA_AAA4
_BX_PC = b"\x78\x47"
_BLX_TO_THUMB = (b"\xfa", b"\xfb")  # its top byte


class Undecodable(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Instruction:
    """An IT instruction and those that it covers count as one."""

    size: int
    operations: tuple[Operation, ...]


def _varnode(varnode: pypcode.Varnode) -> Varnode:
    return _SPACES[varnode.space.name], varnode.offset, varnode.size


def _converted(native: Sequence[pypcode.PcodeOp], address: int) -> Instruction:
    operations: list[Operation] = []
    index_at: dict[int, int] = {}  # of the first operation at each address
    end = address
    for each in native:
        name, inputs, output = _NAMES[each.opcode], each.inputs, each.output
        if name == "IMARK":
            index_at[end] = len(operations)
            end += sum(mark.size for mark in inputs)
            continue
        if name == "CALLOTHER":
            name, inputs = f"CALLOTHER:{inputs[0].getUserDefinedOpName()}", inputs[1:]
        elif name in ("LOAD", "STORE"):
            if inputs[0].getSpaceFromConst().name != "ram":
                raise Undecodable
            inputs = inputs[1:]
        operations.append((name, None if output is None else _varnode(output), tuple(map(_varnode, inputs))))
    del index_at[address]  # a repeated string instruction leaves for its own address
    index_at[end] = len(operations)

    for index, (name, _, operands) in enumerate(operations):
        if name in ("BRANCH", "CBRANCH"):
            space, target, size = operands[0]
            if space == CONSTANT:
                inside: int | None = (index + target) % (1 << 8 * size)
            else:
                inside = index_at.get(target)
            if inside is not None:
                operations[index] = name, None, ((CONSTANT, inside, 4), *operands[1:])
    return Instruction(end - address, tuple(operations))


def _halfword(code: bytes, offset: int) -> int:
    return int.from_bytes(code[offset : offset + 2], "little")


def thumb_starts(code: bytes) -> list[int]:
    """The offsets of the first instruction and, if that is an IT, of those that it covers."""
    first = _halfword(code, 0)
    mask = first & 15 if first >> 8 == 0xBF else 0
    starts = [0]
    while mask:
        starts.append(starts[-1] + (4 if _halfword(code, starts[-1]) >= 0xE800 else 2))
        mask = mask << 1 & 15
    return starts


def _is_vfp_multiple(word: int) -> bool:
    """VLDM, VSTM, VPUSH or VPOP, which Arm and Thumb encode alike."""
    before, up, writes_back = word >> 24 & 1, word >> 23 & 1, word >> 21 & 1
    is_load_or_store = word >> 28 != 15 and word & 0x0E000E00 == 0x0C000A00
    return is_load_or_store and before != up and bool(up or writes_back)


class Lifter:
    def __init__(self, executable: Executable, isa: Isa) -> None:
        self._executable, self._isa = executable, isa
        self._contexts: dict[bool, pypcode.Context] = {}
        registers = self._context(is_thumb=isa.language.endswith("Cortex")).registers
        self.registers: dict[str, tuple[int, int]] = {  # offset and size
            name: (varnode.offset, varnode.size) for name, varnode in registers.items()
        }
        self._at: dict[int, Instruction] = {}
        # Unrolled code repeats its instructions. One that lifts alike at two addresses is not lifted again.
        self._met_once: dict[tuple[bool, bytes], Instruction] = {}
        self._anywhere: dict[tuple[bool, bytes], Instruction] = {}

    def switch_to(self, executable: Executable) -> None:
        """Keeps what it has learnt about instructions that lift alike anywhere."""
        self._executable = executable
        self._at.clear()
        self._met_once.clear()
        if self._isa.has_thumb:
            self._contexts.clear()  # they remember, by address, the instructions that an IT covers

    def _context(self, is_thumb: bool) -> pypcode.Context:
        if is_thumb not in self._contexts:
            self._contexts[is_thumb] = pypcode.Context(self._isa.language)
            if self._isa.has_thumb:
                self._contexts[is_thumb].setVariableDefault("TMode", int(is_thumb))
        return self._contexts[is_thumb]

    def instruction(self, address: int) -> Instruction:
        """On Arm an odd address is Thumb code."""
        if address not in self._at:
            is_thumb = self._isa.has_thumb and address & 1 == 1
            self._at[address] = self._lift(address - 1 if is_thumb else address, is_thumb)
        return self._at[address]

    def _lift(self, address: int, is_thumb: bool) -> Instruction:
        code = self._executable.read(address, _LONGEST_BYTES)
        starts = thumb_starts(code) if is_thumb else [0]
        if self._isa.has_thumb:
            for start in starts:
                first, second = _halfword(code, start), _halfword(code, start + 2)
                word = first << 16 | second if is_thumb else second << 16 | first
                if _is_vfp_multiple(word) and (word >> 28 == 14 or not is_thumb):
                    if len(starts) > 1 or word >> 28 != 14:
                        raise Undecodable  # conditional
                    return self._vfp_multiple(word)
            if not is_thumb and code[3:4] in _BLX_TO_THUMB:
                return self._call_of_thumb(code, address)
        if len(starts) > 1:
            return self._translate(code, address, is_thumb, len(starts))

        for size in range(1, len(code) + 1):
            key = is_thumb, code[:size]
            if key in self._anywhere:
                return self._anywhere[key]
            if earlier := self._met_once.pop(key, None):
                if earlier == self._translate(code, address ^ _ELSEWHERE, is_thumb, 1):
                    self._anywhere[key] = earlier
                    return earlier
                break
        instruction = self._translate(code, address, is_thumb, 1)
        self._met_once[is_thumb, code[: instruction.size]] = instruction
        return instruction

    def _translate(self, code: bytes, address: int, is_thumb: bool, count: int) -> Instruction:
        try:
            translation = self._context(is_thumb).translate(code, address, max_instructions=count)
            native = translation.ops
            if count > 1 and sum(each.opcode == pypcode.OpCode.IMARK for each in native) != count:
                raise Undecodable
            instruction = _converted(native, address)
        except (pypcode.BadDataError, pypcode.UnimplError, pypcode.LowlevelError, LookupError) as error:
            raise Undecodable from error
        names = {name for name, _, _ in instruction.operations}
        if SET_MODE in names and self._changes_mode(instruction, is_thumb, code):
            del self._contexts[is_thumb]  # it would decode all that follows the target in the other mode
        return instruction

    def _changes_mode(self, instruction: Instruction, is_thumb: bool, code: bytes) -> bool:
        """For a target that pypcode knows."""
        keeps_mode = "COPY", (REGISTER, *self.registers["ISAModeSwitch"]), ((CONSTANT, int(is_thumb), 1),)
        is_direct = any(name in ("CALL", "BRANCH") for name, _, _ in instruction.operations)
        return code.startswith(_BX_PC) or (is_direct and keeps_mode not in instruction.operations)

    def _call_of_thumb(self, code: bytes, address: int) -> Instruction:
        """pypcode omits the change of mode, and would decode all Arm code beyond the target as Thumb."""
        target = address + 8 + 4 * int.from_bytes(code[:3], "little", signed=True) + 2 * (code[3] & 1)
        operations: tuple[Operation, ...] = (
            ("COPY", (REGISTER, *self.registers["lr"]), ((CONSTANT, address + 4, 4),)),
            ("COPY", (REGISTER, *self.registers["TB"]), ((CONSTANT, 1, 1),)),
            (SET_MODE, None, ()),
            ("CALL", None, ((RAM, target, 4),)),
        )
        return Instruction(4, operations)

    def _vfp_multiple(self, word: int) -> Instruction:
        """pypcode crashes on long lists, and reverses the single-precision registers of a VPUSH."""
        is_double, extra, number, words = word >> 8 & 1, word >> 22 & 1, word >> 12 & 15, word & 0xFF
        if is_double:
            first = extra << 4 | number
            names = [f"d{first + i}" for i in range(words // 2)]
        else:
            first = number << 1 | extra
            names = [f"s{first + i}" for i in range(words)]
        base_name = {13: "sp", 14: "lr"}.get(word >> 16 & 15, f"r{word >> 16 & 15}")
        if not names or not {base_name, *names} <= self.registers.keys():
            raise Undecodable
        base, cursor = (REGISTER, *self.registers[base_name]), (TEMPORARY, 0, 4)
        goes_up, length = word >> 23 & 1, (CONSTANT, 4 * words, 4)
        operations: list[Operation] = [
            ("COPY", cursor, (base,)) if goes_up else ("INT_SUB", cursor, (base, length))
        ]
        written_back: list[Operation] = []
        if word >> 21 & 1:
            written_back.append(("INT_ADD" if goes_up else "INT_SUB", base, (base, length)))
        transfers: list[Operation] = []
        for name in names:
            offset, size = self.registers[name]
            register = REGISTER, offset, size
            transfers.append(
                ("LOAD", register, (cursor,)) if word >> 20 & 1 else ("STORE", None, (cursor, register))
            )
            transfers.append(("INT_ADD", cursor, (cursor, (CONSTANT, size, 4))))
        # In this order, nothing on a stack is ever below its pointer.
        operations += transfers + written_back if goes_up else written_back + transfers
        return Instruction(4, tuple(operations))
