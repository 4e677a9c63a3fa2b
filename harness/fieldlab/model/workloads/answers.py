"""What a workload's known-answer check works with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from fieldlab.base.errors import VariantFailure


@dataclass(frozen=True)
class Record:
    """One record of the file that `--rsp` names."""

    workload: str
    name: str  # for messages
    seed: bytes  # empty where the file has none
    values: Mapping[str, bytes]  # by the file's other keys


class Board(Protocol):
    def call(self, operation: str, *inputs: Any) -> Any:
        """Runs the variant's operation. It takes and returns what the operation's meaning does."""


class Mismatch(VariantFailure):
    """The variant's answer is wrong."""

    def __init__(self, problem: str, expected: bytes | None = None, actual: bytes | None = None) -> None:
        if expected is not None and actual is not None:
            problem += f"\n  expected = {expected.hex().upper()}\n  actual   = {actual.hex().upper()}"
        super().__init__(problem)
