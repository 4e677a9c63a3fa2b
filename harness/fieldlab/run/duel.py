"""Confirming a noisy board's slowdown by timing the old and the new code in turn.

Alternating batches cancel the machine's drift, but not the few percent by which one binary differs from
process to process. So a round starts both sides afresh and casts one vote, until one answer leads clearly: a
sequential sign test. If noise wins one vote in six, it gets LEAD_TO_CONFIRM ahead one time in 15,000; if a
real slowdown loses one vote in six, it falls LEAD_TO_DISMISS behind one time in 600.
"""

import statistics
import time
from collections.abc import Iterable, Sequence

from fieldlab.record.regressions import Policy
from fieldlab.record.wire import Rerun
from fieldlab.run.sides import Side

LEAD_TO_CONFIRM = 6
LEAD_TO_DISMISS = 4
MOST_ROUNDS = 40
_BATCHES = 21
# Slow operations get fewer batches a round.
_FEWEST_BATCHES = 3
_SECONDS_PER_ROUND = 1


def _alternating(old: Side, new: Side, op: str) -> float:
    ratios, deadline = [], time.monotonic() + _SECONDS_PER_ROUND
    for turn in range(_BATCHES):
        cycles = {side: side.batch(op) for side in ((old, new) if turn % 2 else (new, old))}
        ratios.append(cycles[new] / cycles[old] if cycles[old] > 0 else 1)
        if len(ratios) >= _FEWEST_BATCHES and time.monotonic() > deadline:
            break
    return statistics.median(ratios)


def _round(old: Side, new: Side, ops: Sequence[str], number: int) -> dict[str, float]:
    """New time over old time."""
    try:
        if old.can_interleave:
            return {op: _alternating(old, new, op) for op in ops}
        cycles = {}
        for side in (old, new) if number % 2 else (new, old):
            cycles[side] = {
                op: statistics.median(side.batch(op) for _ in range(_FEWEST_BATCHES)) for op in ops
            }
            side.stop()
        return {op: cycles[new][op] / cycles[old][op] if cycles[old][op] > 0 else 1 for op in ops}
    finally:
        old.stop()
        new.stop()


def rerun(old: Side, new: Side, ops: Iterable[str], policy: Policy) -> dict[str, Rerun]:
    ratios: dict[str, list[float]] = {op: [] for op in ops}

    def lead(op: str) -> int:
        return sum(1 if policy.trend(1, ratio, noisy=True) == "higher" else -1 for ratio in ratios[op])

    for number in range(MOST_ROUNDS):
        if undecided := [op for op in ratios if -LEAD_TO_DISMISS < lead(op) < LEAD_TO_CONFIRM]:
            for op, ratio in _round(old, new, undecided, number).items():
                ratios[op].append(ratio)
    return {
        op: Rerun(confirmed=lead(op) >= LEAD_TO_CONFIRM, ratio=max(1e-9, statistics.median(ratios[op])))
        for op in ratios
    }
