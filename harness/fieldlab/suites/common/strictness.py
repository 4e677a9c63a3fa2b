"""A few of an operation's cases again, under each hard condition that the board can bring about."""

from collections.abc import Iterator, Sequence
from random import Random

from fieldlab.boards.link.protocol import Strict
from fieldlab.build.layers import COMMON
from fieldlab.model.operations import Operation
from fieldlab.suites.common.bench import Aliasing, Bench, Cases

_CASES = 8  # the agent has as many alignments
_SECONDS = 0.05  # of nominal work for one condition
_TOO_SLOW_TO_REPEAT_SECONDS = 0.5


def _some(cases: Cases, count: int, rng: Random) -> Cases:
    indices = rng.sample(range(cases.count), min(count, cases.count))
    rows = [cases.inputs(indices[i % len(indices)]) for i in range(count)]
    return Cases.listed(cases.operation, rows, cases.aliasing)


def _is_the_labs_own_c(bench: Bench, operation: Operation) -> bool:
    composition = bench.image.composition
    is_added = any(workload.name == operation.workload for workload in composition.contract.added)
    return composition.providers[operation.name] == COMMON and not is_added


def strict_sets(bench: Bench, sets: Sequence[Cases], rng: Random) -> Iterator[tuple[Strict, Cases]]:
    """Conditions come one at a time where that is cheap, so that a failure names its cause."""
    by_aliasing: dict[Aliasing, Cases] = {}
    for cases in sets:
        by_aliasing.setdefault(cases.aliasing, cases)
    first, *others = by_aliasing.values()
    operation = first.operation
    seconds = bench.nominal_seconds(operation)
    if seconds > _TOO_SLOW_TO_REPEAT_SECONDS and bench.image.composition.is_inherited(operation.name):
        return
    if seconds > _SECONDS:
        yield bench.strictest, _some(first, 1, rng)
        return
    # Half of the arena stays free for the operands' copies.
    count = max(1, min(_CASES, int(_SECONDS / seconds) + 1, bench.room_for(operation) // 2))
    sample = _some(first, count, rng)
    for condition in bench.conditions & ~Strict.INTERRUPTED:
        yield condition, sample
    if Strict.INTERRUPTED in bench.conditions and not _is_the_labs_own_c(bench, operation):
        yield Strict.INTERRUPTED, _some(first, 1, rng)
    if count == _CASES:
        for cases in others:
            yield bench.strictest, _some(cases, 1, rng)


def protocol_conditions(bench: Bench, operation: Operation) -> Strict | None:
    """For a protocol's known answers, which are too slow to repeat. A twin runs strict calls slowly."""
    is_affordable = Strict.AT_END in bench.conditions or not bench.image.composition.is_inherited(
        operation.name
    )
    return bench.strictest if is_affordable else None
