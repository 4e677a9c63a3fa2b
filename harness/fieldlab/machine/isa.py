"""Instruction sets and their calling conventions. Registers have the names that Ghidra gives them."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Isa:
    language: str  # pypcode's
    word_bytes: int
    arguments: tuple[str, ...]  # the rest follow on the stack
    result: str
    stack_pointer: str
    stack_alignment: int  # at a call
    link: str | None  # None where a call pushes its return address
    saved: tuple[str, ...]
    fixed: dict[str, int] = field(default_factory=dict)  # what the convention promises at a call and a return
    has_thumb: bool = False


def _numbered(prefix: str, first: int, last: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{number}" for number in range(first, last + 1))


def _arm(language: str) -> Isa:
    saved = (*_numbered("r", 4, 11), *_numbered("s", 16, 31))
    return Isa(language, 4, _numbered("r", 0, 3), "r0", "sp", 8, "lr", saved, has_thumb=True)


# By the name of the target.
ISAS = {
    "x86-64": Isa(
        "x86:LE:64:default",
        8,
        ("RDI", "RSI", "RDX", "RCX", "R8", "R9"),
        "RAX",
        "RSP",
        16,
        None,
        ("RBX", "RBP", *_numbered("R", 12, 15)),
        {"DF": 0},
    ),
    "x86-32": Isa(
        "x86:LE:32:default", 4, (), "EAX", "ESP", 16, None, ("EBX", "ESI", "EDI", "EBP"), {"DF": 0}
    ),
    "cortex-m4": _arm("ARM:LE:32:Cortex"),
    "cortex-a8": _arm("ARM:LE:32:v7"),
    "aarch64": Isa(
        "AARCH64:LE:64:v8A",
        8,
        _numbered("x", 0, 7),
        "x0",
        "sp",
        16,
        "x30",
        (*_numbered("x", 19, 29), *_numbered("d", 8, 15)),
    ),
    "rv32im": Isa(
        "RISCV:LE:32:RV32IMC", 4, _numbered("a", 0, 7), "a0", "sp", 16, "ra", _numbered("s", 0, 11)
    ),
}
