"""One x86-64 function as text: its registers, its stack frame and the operands that it reads."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from instructions import ARGUMENTS, REGISTERS, Instruction, assign_registers, is_register
from schedule import spaced, with_jumps

from fieldlab.generator import ceil_div

WORD = 1 << 64


def words_in(value: int) -> int:
    return ceil_div(value.bit_length(), 64)


def split(value: int, count: int) -> list[int]:
    return [value >> 64 * i & WORD - 1 for i in range(count)]


@dataclass(frozen=True)
class Word:
    place: str  # a register or a memory operand
    maximum: int


class Constants:
    """The words that MULX and the carry chains cannot take as immediates."""

    def __init__(self) -> None:
        self._labels: dict[int, str] = {}

    def place(self, value: int) -> str:
        label = self._labels.setdefault(value, f".Lword{len(self._labels)}" if value else ".Lzero")
        return f"[rip + {label}]"

    def render(self) -> list[str]:
        lines = ['.section .rodata.fp_words,"a",@progbits', ".p2align 6"]
        for value, label in self._labels.items():
            lines += [f"{label}:", f"    .quad {value:#018x}"]
        return lines


class Function:
    """Hands out virtual registers, never more at once than there are real ones."""

    def __init__(self, name: str, constants: Constants) -> None:
        self.name, self.constants = name, constants
        self._code: list[Instruction] = []
        self._names = (f"%{number}" for number in itertools.count(len(ARGUMENTS)))
        self._busy = set(ARGUMENTS)
        self._frame_bytes = 0
        self.arguments = [Pointer(self, register) for register in (*ARGUMENTS, "rdx")]

    def emit(self, mnemonic: str, *operands: str, comment: str = "") -> None:
        self._code.append(Instruction(mnemonic, operands, comment))

    def comment(self, text: str) -> None:
        self.emit("", comment=text)

    @property
    def free_registers(self) -> int:
        return len(REGISTERS) - len(self._busy)

    def allocate(self) -> str:
        assert self.free_registers
        register = next(self._names)
        self._busy.add(register)
        return register

    def release(self, *places: str) -> None:
        self._busy.difference_update(places)

    def slot(self) -> str:
        self._frame_bytes += 8
        return f"[rsp + {self._frame_bytes - 8}]"

    def local(self, maximum: int, count: int) -> "Operand":
        operand = Operand(Pointer(self, "rsp"), self._frame_bytes // 8, count, maximum)
        self._frame_bytes += 8 * count
        return operand

    def move(self, target: str, source: str) -> None:
        """Between any two places. The flags are kept."""
        if is_register(target) or is_register(source):
            self.emit("mov", target, source)
        else:
            scratch = self.allocate()
            self.emit("mov", scratch, source)
            self.emit("mov", target, scratch)
            self.release(scratch)

    def twice(self, body: Callable[[], None], between: Callable[[], None]) -> None:
        """A loop of two rounds. Everything that it carries must be on the stack."""
        assert not self._busy
        counter, again, done = f"qword ptr {self.slot()}", f".L{self.name}_again", f".L{self.name}_done"
        self.emit("mov", counter, "2")
        self.emit(f"{again}:")
        body()
        self.emit("dec", counter)
        self.emit("jz", done)
        between()
        self.emit("jmp", again)
        self.emit(f"{done}:")

    def render(self) -> list[str]:
        code = spaced(self._code, self.constants.place(0), lambda: next(self._names))
        body, saved = assign_registers(list(with_jumps(code)))
        if self._frame_bytes:
            body = [f"    sub rsp, {self._frame_bytes}", *body, f"    add rsp, {self._frame_bytes}"]
        return [
            f'.section .text.{self.name},"ax",@progbits',
            ".p2align 6",
            f".globl {self.name}",
            f".type {self.name}, @function",
            f"{self.name}:",
            *(f"    push {register}" for register in saved),
            *body,
            *(f"    pop {register}" for register in reversed(saved)),
            "    ret",
            f".size {self.name}, . - {self.name}",
        ]


class Pointer:
    """Lives in a register, or is parked on the stack and comes back through rdx for each use."""

    def __init__(self, function: Function, register: str) -> None:
        self._function, self._place = function, register

    def leave_rdx(self) -> None:
        self._place = self._function.allocate()
        self._function.emit("mov", self._place, "rdx")

    def park(self) -> None:
        if not is_register(self._place):
            return
        slot = self._function.slot()
        self._function.emit("mov", slot, self._place)
        self.release()
        self._place = slot

    def advance(self, words: int) -> None:
        """Moves a parked pointer."""
        self._function.emit("add", f"qword ptr {self._place}", str(8 * words))

    def release(self) -> None:
        self._function.release(self._place)

    def base(self) -> str:
        if not self._place.startswith("["):
            return self._place
        self._function.emit("mov", "rdx", self._place)
        return "rdx"


@dataclass(frozen=True)
class Operand:
    """An integer in memory, least significant word first."""

    pointer: Pointer
    offset: int  # in words
    count: int
    maximum: int

    def words(self) -> list[Word]:
        """Behind a parked pointer, they are valid until rdx changes."""
        base = self.pointer.base()
        return [
            Word(f"[{base} + {8 * (self.offset + i)}]", min(WORD - 1, self.maximum >> 64 * i))
            for i in range(self.count)
        ]

    def places(self) -> list[str]:
        return [word.place for word in self.words()]
