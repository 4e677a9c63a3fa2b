"""What a caller and the follower tell each other."""

from dataclasses import dataclass
from typing import Protocol


class Board(Protocol):
    """The image as it runs on its board, after `fp_init`: its dispatchers have seen that board's CPU."""

    def read(self, address: int, size: int) -> bytes: ...

    def thread_pointer(self) -> int:
        """0 on a board without an operating system."""

    def cpuid(self, leaf: int, subleaf: int) -> list[int]: ...

    def xgetbv(self) -> int: ...

    def declassified(self) -> bytes:
        """Makes the call that is being followed, and returns all that it passed to ct_declassify."""


@dataclass(frozen=True)
class Operand:
    size: int
    content: str = ""  # in hexadecimal, for a public input
    secret: str = ""  # its name, for a secret input
    is_by_value: bool = False
    misalignment: int = 0  # bytes past a cache line's start


@dataclass(frozen=True)
class Call:
    function: str
    operands: list[Operand]
    arguments: list[int]  # two alias when they have the same index into `operands`
    instructions_max: int  # to interpret, so that an endless loop ends


@dataclass(frozen=True)
class Outcome:
    leak: str = ""  # BRANCH, ADDRESS, ACCESS, DIVISION or DECLASSIFY
    obstacle: str = ""  # what the follower could not follow
    address: int = 0
    instruction: str = ""
    secrets: tuple[str, ...] = ()  # those that reach the leak
    callers: tuple[int, ...] = ()  # the latest call instructions, newest first
    declassified_bytes: int = 0
    interpreted: int = 0  # instructions
    summarised: int = 0  # instructions in calls that repeated an earlier one
    outputs: tuple[str, ...] = ()  # each operand's final bytes, with ?? for an unknown one

    @property
    def is_clean(self) -> bool:
        """Whether the call is constant-time for all values of its secrets."""
        return not self.leak and not self.obstacle
