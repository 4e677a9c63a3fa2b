"""From an instruction's p-code to the engine's steps."""

import re
from collections.abc import Mapping

from fieldlab.machine import lift
from fieldlab.machine.taint.steps import (
    NOTHING,
    SPARE_REGISTERS,
    WIDEST,
    CannotFollow,
    Code,
    Place,
    Steps,
    constant,
    packed,
)

THREAD_POINTER = "thread pointer"  # a register of ours, for Arm's in the system coprocessor

_TEMPORARY_BYTES = 0x80  # Ghidra gives each this much room, and addresses parts within it
_JUMPS = ("BRANCH", "CBRANCH", "BRANCHIND", "CALL", "CALLIND", "RETURN")
_WITHOUT_EFFECT = re.compile(r"(UN)?LOCK|\w+Barrier|ExclusiveAccess|ClearExclusiveLocal|HintYield|fence")
_NUMBERED = {
    f"{kind}_{code.name}": code for code in Code if code >= Code.ZEXT for kind in ("INT", "BOOL")
} | {code.name: code for code in (Code.COPY, Code.LOAD, Code.STORE, Code.POPCOUNT, Code.LZCOUNT)}
_FALSE, _TRUE = constant(0, 1), constant(1, 1)


def translate(
    instruction: lift.Instruction,
    registers: Mapping[str, Place],
    is_thumb: bool = False,
    trusts_user_operations: bool = False,
) -> Steps:
    """A user operation is one that p-code only names. If trusted, its result depends on what it is given."""
    return _Translation(registers, is_thumb, trusts_user_operations).of(instruction.operations)


class _Translation:
    def __init__(self, registers: Mapping[str, Place], is_thumb: bool, trusts_user_operations: bool) -> None:
        self._registers, self._trusts_user_operations = registers, trusts_user_operations
        self._mode = constant(int(is_thumb), 1)  # the low bit of a jump's target
        self._steps = Steps()
        self._temporaries: dict[int, Place] = {}
        self._places: dict[lift.Varnode, Place] = {}

    def of(self, operations: tuple[lift.Operation, ...]) -> Steps:
        steps = self._steps
        starts, skips = [], []
        for index, (name, output, inputs) in enumerate(operations):
            starts.append(len(steps))
            if name not in _JUMPS:
                self._operation(name, output, inputs)
                continue
            space, target, _ = inputs[0]
            condition = self._read(inputs[1]) if name == "CBRANCH" else _TRUE
            if space != lift.CONSTANT or name not in ("BRANCH", "CBRANCH"):
                self._jump(name, inputs[0], condition)
            elif target == index + 1 == len(operations):
                # A branch to the next instruction goes nowhere, but it is predicted like any other.
                steps.emit(Code.JUMP_IF, b=steps.new(Code.EQUAL, 1, condition, constant(2, 1)))
            else:
                skips.append((len(steps), condition, target))
                steps.emit(Code.SKIP_IF)
        starts.append(len(steps))
        for position, condition, target in skips:
            steps.steps[position] = packed(Code.SKIP_IF, a=condition, skip=starts[target] - position)
        return steps

    def _jump(self, name: str, destination: lift.Varnode, condition: Place) -> None:
        steps, (_, address, size) = self._steps, destination
        target = constant(address, size) if name in ("BRANCH", "CBRANCH", "CALL") else self._read(destination)
        if self._mode != _FALSE:
            target = steps.new(Code.OR, size, target, self._mode)
        if name.startswith("CALL"):
            steps.emit(Code.CALLS)
        if name == "CBRANCH":
            steps.emit(Code.JUMP_IF, a=target, b=condition)
        else:
            steps.emit(Code.JUMP, a=target)

    def _place(self, varnode: lift.Varnode) -> Place:
        if varnode not in self._places:
            self._places[varnode] = self._new_place(varnode)
        return self._places[varnode]

    def _new_place(self, varnode: lift.Varnode) -> Place:
        space, offset, size = varnode
        if space == lift.CONSTANT:
            return constant(offset, size)
        if space == lift.TEMPORARY:
            number, start = divmod(offset, _TEMPORARY_BYTES)
            if number not in self._temporaries:
                self._temporaries[number] = self._steps.temporary(_TEMPORARY_BYTES)
            return self._temporaries[number].part(start, size)
        if space == lift.RAM:
            return self._steps.temporary(size)
        if offset + size > SPARE_REGISTERS:
            raise CannotFollow("a system register")
        return self._registers.get(f"moved from {offset}") or Place(offset, size)

    def _read(self, varnode: lift.Varnode) -> Place:
        space, address, _ = varnode
        place = self._place(varnode)
        return self._steps.emit(Code.LOAD, place, constant(address, 8)) if space == lift.RAM else place

    def _operation(self, name: str, output: lift.Varnode | None, varnodes: tuple[lift.Varnode, ...]) -> None:
        steps, inputs = self._steps, [self._read(varnode) for varnode in varnodes]
        out = self._place(output) if output else NOTHING
        is_wide = any(place.size > WIDEST for place in (out, *inputs))
        if name in _NUMBERED and (not is_wide or name in ("COPY", "LOAD", "STORE")):
            steps.emit(_NUMBERED[name], out, *inputs)
        elif name.startswith("CALLOTHER:"):
            self._user_operation(name, out, inputs)
        elif name == "INT_ZEXT":
            steps.copy(out, inputs[0])
        elif name == "SUBPIECE":
            whole, start = inputs
            steps.copy(out, whole.part(start.constant, whole.size - start.constant))
        elif name == "PIECE":
            steps.copy(out, steps.join(inputs[::-1]))
        elif name.startswith("FLOAT") or is_wide:
            if name in ("FLOAT_DIV", "FLOAT_SQRT"):
                steps.emit(Code.DIVIDES, NOTHING, *inputs)
            steps.mix([out], inputs)
        elif name == "BOOL_NEGATE":
            steps.emit(Code.XOR, out, inputs[0], _TRUE)
        elif name == "INT_NEGATE":
            steps.copy(out, steps.inverted(inputs[0]))
        elif name == "INT_2COMP":
            steps.emit(Code.SUB, out, constant(0, out.size), inputs[0])
        else:
            raise CannotFollow(f"the p-code operation {name}")
        if output and output[0] == lift.RAM:
            steps.emit(Code.STORE, NOTHING, constant(output[1], 8), out)

    def _reads_thread_pointer(self, name: str, inputs: list[Place]) -> bool:
        """`mrc p15, 0, Rt, c13, c0, 3`, which has a name of its own only in Arm code."""
        if name == "coprocessor_movefromRt":
            numbers, registers = [place.constant for place in inputs[:3]], inputs[3:]
            return numbers == [15, 0, 3] and registers == [self._registers["cr13"], self._registers["cr0"]]
        return name == "coproc_movefrom_User_R_Thread_and_Process_ID"

    def _user_operation(self, full_name: str, out: Place, inputs: list[Place]) -> None:
        steps, name = self._steps, full_name.partition(":")[2]
        if full_name == lift.SET_MODE:
            self._mode = self._registers["TB"]
        elif self._reads_thread_pointer(name, inputs):
            steps.copy(out, self._registers[THREAD_POINTER])
        elif name == "count_leading_zeroes":
            steps.emit(Code.LZCOUNT, out, inputs[0])
        elif name == "hasExclusiveAccess":
            steps.copy(out, _TRUE)
        elif name.startswith("HintPreload"):
            steps.emit(Code.LOAD, NOTHING, inputs[0])
        elif out.size and self._trusts_user_operations:
            # Ghidra leaves out the accumulator of some floating-point instructions.
            accumulator = [out] if name.startswith("Vector") and out.offset < SPARE_REGISTERS else []
            steps.mix([out], inputs + accumulator)
        elif not _WITHOUT_EFFECT.fullmatch(name):
            raise CannotFollow(f"an instruction that p-code calls `{name}`")
