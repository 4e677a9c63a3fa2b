"""The promises that a call can break besides its value, and the conditions under which it must keep them."""

from collections.abc import Sequence

from fieldlab.boards.link.protocol import Conduct, State, Strict
from fieldlab.model.targets import Target

_FLOAT_CONTROL = {"armv7": "FPSCR", "aarch64": "FPCR"}

_CONDITIONS = {
    Strict.RUBBISH: "rubbish in scratch registers, in flags and in the unused half of a narrow argument",
    Strict.SKEWED: "operands and the stack at their weakest alignment",
    Strict.AT_END: "nothing readable after an operand",
    Strict.AT_START: "nothing readable before an operand",
    Strict.INTERRUPTED: "signals that overwrite what is kept below the stack pointer",
}


def describe_conditions(conditions: Strict) -> str:
    return "with " + ", and ".join(text for flag, text in _CONDITIONS.items() if flag & conditions)


def _named(mask: int, names: Sequence[str]) -> str:
    return ", ".join(name for bit, name in enumerate(names) if mask >> bit & 1)


def describe_conduct(conduct: Conduct, target: Target, slot_names: Sequence[str]) -> str | None:
    if registers := _named(conduct.registers, target.saved_registers):
        return f"does not preserve the callee-saved register {registers}"
    states = {
        State.DIRECTION: "returns with the direction flag set",
        State.FLOAT_CONTROL: f"changes the control bits of {_FLOAT_CONTROL.get(target.abi, 'MXCSR')}",
        State.X87_CONTROL: "changes the x87 control word",
        State.X87_STACK: "leaves the x87 registers in use (MMX code must end with EMMS)",
        State.INTERRUPT_MASK: "changes which interrupts are masked",
        State.RESERVED_REGISTER: "changes gp or tp, which the ABI reserves",
    }
    if conduct.registers:
        return ", and ".join(text for state, text in states.items() if state & conduct.registers)
    if conduct.guards:
        return f"writes outside the bounds of `{_named(conduct.guards, slot_names)}` (a guard word changed)"
    if conduct.inputs:
        return f"changes its input `{_named(conduct.inputs, slot_names)}`"
    return None
