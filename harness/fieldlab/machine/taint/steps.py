"""The small steps that the engine runs, and every number that it shares with Python."""

import contextlib
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

# From ZEXT on they are p-code's integer operations. MIX stands for any other function of its inputs.
Code = IntEnum(
    "Code",
    "INSTRUCTION COPY MIX LOAD STORE SKIP_IF JUMP JUMP_IF CALLS ASK STOP DIVIDES "
    "ZEXT SEXT ADD SUB MULT DIV REM SDIV SREM AND OR XOR LEFT RIGHT SRIGHT "
    "EQUAL NOTEQUAL LESS LESSEQUAL SLESS SLESSEQUAL CARRY SCARRY SBORROW POPCOUNT LZCOUNT",
)
Event = IntEnum(
    "Event", "RUNNING NEEDS_BLOCK NEEDS_PAGE ASKS STOPPED TOO_DEEP BRANCH ADDRESS ACCESS DIVISION"
)
Question = IntEnum("Question", "CPUID XGETBV DECLASSIFY")

# A label has a bit for each of the first secret operands, and these two.
OPERAND_BITS = 6
EARLIER = 0x40  # a secret that an earlier call left in static data
UNKNOWN = 0x80  # no secret, but the engine does not have its value

# The file: registers at p-code's offsets, a few of our own, the step's constant, and temporaries.
SPARE_REGISTERS = 0x5F00
CONSTANT = 0x6000
_TEMPORARIES = CONSTANT + 0x100
FILE_BYTES = 0x10000
WIDEST = 16  # bytes of an operand of arithmetic

PAGE_BYTES = 256
MEMORY_BYTES = 16 << 20
FRAMES = 32
RECENT_CALLS = 32
REGISTER_WORDS = 768
SIGNATURE_WORDS = 20

_STEP = struct.Struct("<4B3HhxxxxQ")
_JUMPS = (Code.JUMP, Code.JUMP_IF)
# What these give for two equal inputs, whatever they hold.
_OF_EQUALS = {
    **dict.fromkeys((Code.SUB, Code.XOR, Code.NOTEQUAL, Code.LESS, Code.SLESS, Code.SBORROW), 0),
    **dict.fromkeys((Code.EQUAL, Code.LESSEQUAL, Code.SLESSEQUAL), 1),
}


def numbers_header() -> str:
    enums = {"code": Code, "event": Event}
    lines = [
        f"enum {name} {{{', '.join(f'{member.name} = {member.value}' for member in members)}}};"
        for name, members in enums.items()
    ]
    shared = "EARLIER UNKNOWN CONSTANT FILE_BYTES PAGE_BYTES MEMORY_BYTES FRAMES RECENT_CALLS"
    names = [*shared.split(), "REGISTER_WORDS", "SIGNATURE_WORDS"]
    return "\n".join([*lines, *(f"#define {name} {globals()[name]}u" for name in names), ""])


class CannotFollow(Exception):
    """The message says what stood in the way."""


class Place(NamedTuple):
    """Bytes of the file."""

    offset: int
    size: int
    constant: int = 0

    def part(self, start: int, size: int) -> "Place":
        if self.offset == CONSTANT:
            return constant(self.constant >> 8 * start, size)
        return Place(self.offset + start, size)

    def lanes(self, size: int) -> list["Place"]:
        return [self.part(start, min(size, self.size - start)) for start in range(0, self.size, size)]


NOTHING = Place(0, 0)


def constant(value: int, size: int) -> Place:
    return Place(CONSTANT, size, value % (1 << 8 * min(size, 8)))


def packed(code: Code, out: Place = NOTHING, a: Place = NOTHING, b: Place = NOTHING, skip: int = 0) -> bytes:
    return _STEP.pack(
        code, out.size, a.size, b.size, out.offset, a.offset, b.offset, skip, a.constant | b.constant
    )


class Steps:
    """Those of one instruction, as they are written."""

    def __init__(self) -> None:
        self.steps: list[bytes] = []
        self.ends_block = False
        self._free = _TEMPORARIES

    def __len__(self) -> int:
        return len(self.steps)

    def __bytes__(self) -> bytes:
        return b"".join(self.steps)

    def temporary(self, size: int) -> Place:
        place = Place(self._free, size)
        self._free += size
        if self._free + WIDEST > FILE_BYTES:
            raise CannotFollow("an instruction of too many steps")
        return place

    def emit(self, code: Code, out: Place = NOTHING, a: Place = NOTHING, b: Place = NOTHING) -> Place:
        if a == b and code in _OF_EQUALS:
            code, a, b = Code.COPY, constant(_OF_EQUALS[code], out.size), NOTHING
        if a.offset == b.offset == CONSTANT:
            a = self.new(Code.COPY, a.size, a)
        self.steps.append(packed(code, out, a, b))
        self.ends_block |= code in _JUMPS
        return out

    def new(self, code: Code, size: int, a: Place, b: Place = NOTHING) -> Place:
        return self.emit(code, self.temporary(size), a, b)

    def copy(self, out: Place, source: Place) -> None:
        """The low bytes of the source, and zeros above them."""
        size = min(out.size, source.size)
        self.emit(Code.COPY, out.part(0, size), source.part(0, size))
        if out.size > size:
            self.emit(Code.COPY, out.part(size, out.size - size), constant(0, out.size - size))

    def join(self, parts: list[Place]) -> Place:
        """Their bytes in a row, the first lowest."""
        whole, start = self.temporary(sum(part.size for part in parts)), 0
        for part in parts:
            self.emit(Code.COPY, whole.part(start, part.size), part)
            start += part.size
        return whole

    def by_lanes(self, code: Code, lane: int, a: Place, b: Place) -> Place:
        out = self.temporary(a.size)
        for places in zip(out.lanes(lane), a.lanes(lane), b.lanes(lane), strict=True):
            self.emit(code, *places)
        return out

    def inverted(self, a: Place) -> Place:
        out = self.temporary(a.size)
        for lane, source in zip(out.lanes(8), a.lanes(8), strict=True):
            self.emit(Code.XOR, lane, source, constant(-1, lane.size))
        return out

    def mix(self, outputs: list[Place], inputs: list[Place]) -> None:
        """Every byte of the outputs depends on every byte of the inputs."""
        first, *others = inputs or [NOTHING]
        for other in others:
            first = self.new(Code.MIX, 1, first, other)
        if len(outputs) > 1 and not others:
            first = self.new(Code.MIX, 1, first)
        for out in outputs:
            self.emit(Code.MIX, out, first)

    @contextlib.contextmanager
    def unless(self, condition: Place) -> Iterator[None]:
        start = len(self)
        self.steps.append(b"")
        yield
        self.steps[start] = packed(Code.SKIP_IF, a=condition, skip=len(self) - start)
