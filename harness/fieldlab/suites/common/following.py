"""Following an operation's secrets through its machine code, with the board at hand for what that reads."""

import contextlib
import dataclasses
import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from random import Random

from fieldlab.base.errors import VariantCrash
from fieldlab.boards.link import protocol
from fieldlab.boards.link.protocol import Command, unpack_words
from fieldlab.build.image import EMPTY
from fieldlab.build.layers import COMMON
from fieldlab.machine.taint import session
from fieldlab.machine.taint.calls import Call, Operand, Outcome
from fieldlab.model.operations import Operation, Parameter, Role
from fieldlab.suites.common.bench import Aliasing, Bench, Cases, Staged, unaliased
from fieldlab.suites.common.samples import sample_inputs
from fieldlab.suites.common.vectors import aliasings, describe_aliasing

_PUBLIC_SAMPLES = 4  # of a quick operation's public operands, on which its path may depend
# A call is given up as endless after this many times c-ref's instructions, within these bounds.
_SLOWDOWN_ALLOWED = 30
_INSTRUCTIONS_MIN, _INSTRUCTIONS_MAX = 10**7, 10**9
_LEAKS = {
    "BRANCH": "a branch depends on a secret",
    "ADDRESS": "a memory address depends on a secret",
    "ACCESS": "a memory address depends on a secret",
    "DIVISION": "a division or square root takes a secret",
    "DECLASSIFY": "the variant calls ct_declassify, which only a workload may do,",
}


class _Inspection(IntEnum):
    """As in harness/agent/inspect.c."""

    MEMORY = 0
    THREAD_POINTER = 1
    CPUID = 2
    XGETBV = 3
    DECLASSIFIED = 4


class InspectedBoard:
    """Answers the follower's questions about one call."""

    def __init__(self, bench: Bench, operation: Operation, rng: Random) -> None:
        self._bench, self._operation, self._rng = bench, operation, rng

    @cached_property
    def staged(self) -> Staged:
        """On demand, because a protocol's sample takes the oracle long."""
        inputs = sample_inputs(self._bench, self._operation, self._rng)
        return self._bench.stage(Cases.listed(self._operation, [inputs]))

    @cached_property
    def _no_call(self) -> Staged:
        return self._bench.stage_bare(EMPTY)

    def _inspect(self, what: _Inspection, first: int = 0, second: int = 0, count: int = 0) -> bytes:
        _, reply = self._bench.run(self._no_call, Command.INSPECT, 0, count, [what, first, second])
        return reply

    def read(self, address: int, size: int) -> bytes:
        high, low = divmod(address, 1 << 32)
        try:
            return self._inspect(_Inspection.MEMORY, low, high, size)[:size]
        except VariantCrash as crash:
            raise VariantCrash(
                f"{self._operation.name} uses memory that is not there, near {address:#x}"
            ) from crash

    def thread_pointer(self) -> int:
        return int.from_bytes(self._inspect(_Inspection.THREAD_POINTER), "little")

    def cpuid(self, leaf: int, subleaf: int) -> list[int]:
        return list(unpack_words(self._inspect(_Inspection.CPUID, leaf, subleaf)))

    def xgetbv(self) -> int:
        return int.from_bytes(self._inspect(_Inspection.XGETBV), "little")

    def declassified(self) -> bytes:
        options = [_Inspection.DECLASSIFIED, self.staged.free_offset]
        _, reply = self._bench.run(self.staged, Command.INSPECT, 0, 1, options)
        start, end = struct.unpack("<QQ", reply)
        step = protocol.REPLY_BYTES
        return b"".join(self.read(address, min(step, end - address)) for address in range(start, end, step))


@dataclasses.dataclass(frozen=True)
class Finding:
    """With neither `leak` nor `obstacle`, the operation is constant-time for all values of its secrets."""

    leak: str = ""
    obstacle: str = ""
    declassifies: bool = False
    omits_first_call: bool = False


def may_declassify(bench: Bench, operation: Operation) -> bool:
    return bench.image.composition.providers[operation.name] == COMMON


def _arguments(operation: Operation) -> list[Parameter]:
    return [parameter for parameter in operation.parameters if Role.RETURNED not in parameter.role]


def _is_public(parameter: Parameter) -> bool:
    return Role.INPUT in parameter.role and Role.SECRET not in parameter.role


def _groups(operation: Operation, aliasing: Aliasing) -> dict[int, list[Parameter]]:
    groups: dict[int, list[Parameter]] = {}
    for parameter, first in zip(operation.parameters, aliasing, strict=True):
        groups.setdefault(first, []).append(parameter)
    return groups


def _aliasings(operation: Operation) -> list[Aliasing]:
    """Code may take another path for each. One object cannot be both secret and public."""
    return [unaliased(operation)] + [
        aliasing
        for aliasing in aliasings(operation)
        if not any(
            any(map(_is_public, group)) and any(Role.SECRET in member.role for member in group)
            for group in _groups(operation, aliasing).values()
        )
    ]


class Follower:
    def __init__(self, bench: Bench, opened: session.Session | None) -> None:
        self._bench, self._session = bench, opened

    def examine(self, operation: Operation, rng: Random) -> Finding:
        image = self._bench.image
        if self._session is None:
            return Finding(obstacle=f"{image.toolchain.target.name} code")
        finding = self._examine(self._session, operation, rng)
        if finding.obstacle and not image.accelerator:
            # A first call may set something up through the system, as pthread_once and malloc do.
            InspectedBoard(self._bench, operation, rng).declassified()
            finding = dataclasses.replace(self._examine(self._session, operation, rng), omits_first_call=True)
        return finding

    def _examine(self, opened: session.Session, operation: Operation, rng: Random) -> Finding:
        has_samples = any(map(_is_public, operation.inputs)) and not operation.is_slow
        layouts = [(aliasing, False) for aliasing in _aliasings(operation)]
        if not operation.is_protocol:
            layouts.append((unaliased(operation), True))
        declassifies = False
        for _ in range(_PUBLIC_SAMPLES if has_samples else 1):
            board = InspectedBoard(self._bench, operation, rng)
            for aliasing, is_skewed in layouts:
                outcome = opened.follow(self._call(operation, aliasing, is_skewed, board), board)
                if outcome.leak:
                    when = (
                        "the operands are misaligned" if is_skewed else describe_aliasing(operation, aliasing)
                    )
                    return Finding(leak=self._described(outcome, when))
                if outcome.obstacle:
                    opened.restart()  # the call may have left static data half changed
                    return Finding(
                        obstacle=f"{outcome.obstacle} at {self._bench.image.locate(outcome.address)}"
                    )
                declassifies |= outcome.declassified_bytes > 0
        return Finding(declassifies=declassifies)

    def _call(self, operation: Operation, aliasing: Aliasing, is_skewed: bool, board: InspectedBoard) -> Call:
        bench, groups, operands = self._bench, _groups(operation, aliasing), []
        for members in groups.values():
            first = members[0]
            size, content, misalignment = bench.shape(first.kind).size, b"", 0
            if public := next(filter(_is_public, members), None):
                _, content = board.staged.uploads[operation.inputs.index(public)]
            if is_skewed:
                misalignment = bench.representation.word_bits // 8
            secret = "=".join(member.name for member in members if Role.SECRET in member.role)
            is_by_value = Role.BY_VALUE in first.role
            operands.append(Operand(size, content[:size].hex(), secret, is_by_value, misalignment))
        first_of = dict(zip(operation.parameters, aliasing, strict=True))
        arguments = [list(groups).index(first_of[parameter]) for parameter in _arguments(operation)]
        cycles = bench.nominal_seconds(operation) * bench.driver.board.cycles_per_second
        limit = min(_INSTRUCTIONS_MAX, _INSTRUCTIONS_MIN + int(_SLOWDOWN_ALLOWED * cycles))
        return Call(operation.name, operands, arguments, limit)

    def _described(self, outcome: Outcome, layout: str) -> str:
        image = self._bench.image
        lines = [f"{_LEAKS[outcome.leak]} at {image.locate(outcome.address)}"]
        lines.append(f"  instruction: {outcome.instruction}")
        if source := self._source(outcome.address, outcome.callers):
            lines.append(f"  source: {source}")
        if outcome.secrets:
            how = " (as its condition or mask)" if outcome.leak == "ACCESS" else ""
            when = f", when {layout}" if layout else ""
            lines.append(f"  depends on: {', '.join(outcome.secrets)}{how}{when}")
        return "\n".join(lines)

    def _source(self, address: int, callers: Sequence[int]) -> str:
        """A library's routine, such as a division in software, has no lines. Its caller has."""
        own, *others = self._bench.image.source_lines([address, *callers])
        return own or next((f"a library, called from {line}" for line in others if line), "")


@contextlib.contextmanager
def open_follower(bench: Bench) -> Iterator[Follower]:
    image = bench.image
    target = image.toolchain.target.name
    if target not in session.TARGETS:
        yield Follower(bench, None)
        return
    operations = image.composition.operations.values()
    counts = {operation.name: len(_arguments(operation)) for operation in operations}
    trusted = [operation.name for operation in operations if may_declassify(bench, operation)]
    with session.open_session(image.path, target, counts, trusted) as opened:
        yield Follower(bench, opened)
