"""The three ways to see a timing leak. Each returns a description of the leak it finds."""

import math
import re
import statistics
import struct
from collections.abc import Sequence
from random import Random

from fieldlab.base.errors import LabFault
from fieldlab.boards.link.protocol import Command, Counter, Difference, WatchMode, unpack_words
from fieldlab.build.symbols import functions_in
from fieldlab.model.operations import Operation
from fieldlab.model.oracle.operands import Stored
from fieldlab.suites.common.bench import Bench, Cases, Staged

Row = Sequence[Stored]

# Far above the 4.5 customary for one test: a night makes thousands, and a real leak grows past any bound.
T_THRESHOLD = 10

_DIFFERENCES = {
    Difference.PATH: "a branch depends on a secret",
    Difference.DATA: "a memory address depends on a secret",
    Difference.CYCLES: "the cycle count depends on a secret",
}


def watch(bench: Bench, staged: Staged, case: int, mode: WatchMode) -> tuple[Difference, int, list[int]]:
    """The difference, its address, and the instructions executed by class."""
    difference, address, *instructions = unpack_words(bench.run(staged, Command.WATCH, case, 1, [mode])[1])
    if difference == Difference.CANNOT_WATCH:
        raise LabFault(
            f"the board could not watch {staged.cases.operation.name}\n{bench.agent.stream.log()}".strip()
        )
    return Difference(difference), address, instructions


def _show(operation: Operation, row: Row) -> str:
    pairs = zip(operation.inputs, row, strict=True)
    return ", ".join(f"{parameter.name} = {':'.join(map(hex, operand))}" for parameter, operand in pairs)


def by_traces(bench: Bench, operation: Operation, rows: Sequence[Row]) -> str | None:
    staged = bench.stage(Cases.listed(operation, rows))
    watch(bench, staged, 0, WatchMode.REFERENCE)
    for case in range(1, len(rows)):
        difference, address, _ = watch(bench, staged, case, WatchMode.COMPARE)
        if difference != Difference.SAME:
            place = bench.image.locate(address) if address else _entry(bench, operation)
            return (
                f"{_DIFFERENCES[difference]} at {place}\n"
                f"  between {_show(operation, rows[0])}\n  and     {_show(operation, rows[case])}"
            )
    return None


def by_valgrind(bench: Bench, operation: Operation, rows: Sequence[Row]) -> str | None:
    staged = bench.stage(Cases.listed(operation, rows))
    bench.agent.stream.log()  # what a static C library's start-up provokes is not the variant's
    for case in range(len(rows)):
        if watch(bench, staged, case, WatchMode.COMPARE)[0] != Difference.SAME:
            log = re.sub(r"==\d+== ?", "", bench.agent.stream.log())
            report = re.search(r"^(\S.*)\n\s+at (0x[0-9A-F]+)", log, re.MULTILINE)
            if report is None:  # Valgrind describes each place only once
                return "uses a secret at a place already reported"
            if report[1].startswith("Conditional jump"):
                problem = _DIFFERENCES[Difference.PATH]
            elif report[1].startswith("Use of uninitialised"):
                problem = _DIFFERENCES[Difference.DATA]
            else:
                problem = f"Valgrind reports `{report[1]}`"
            return f"{problem} at {bench.image.locate(int(report[2], 16))}"
    return None


def welch_t(first: Sequence[float], second: Sequence[float]) -> float:
    """After dropping the slowest tenth of each, where interrupts land. Infinite for unequal constants."""
    kept = [sorted(samples)[: max(2, len(samples) * 9 // 10)] for samples in (first, second)]
    gap = statistics.fmean(kept[0]) - statistics.fmean(kept[1])
    error = math.sqrt(sum(statistics.variance(samples) / len(samples) for samples in kept))
    return gap / error if error else math.copysign(math.inf, gap) if gap else 0


def _entry(bench: Bench, operation: Operation) -> str:
    symbols = functions_in(bench.image.toolchain, bench.image.path)
    return bench.image.locate(next(symbol.address for symbol in symbols if symbol.name == operation.name))


def _fixed_against_random(
    bench: Bench, operation: Operation, fixed: Row, randoms: Sequence[Row], timings: int, rng: Random
) -> float:
    # The fixed operands get as many places as the random ones, so that both are equally warm in any cache.
    rows = [(fixed, 0)] * len(randoms) + [(row, 1) for row in randoms]
    rng.shuffle(rows)
    staged = bench.stage(Cases.listed(operation, [row for row, _ in rows]))
    order = [case % len(rows) for case in range(max(timings, 2 * len(rows)))]
    rng.shuffle(order)
    samples: tuple[list[float], list[float]] = [], []
    for case in order:
        _, reply = bench.run(staged, Command.TIME, case, 1, [True])
        samples[rows[case][1]].append(struct.unpack_from("<QQ", reply)[1])
    return welch_t(*samples)


def by_timing(
    bench: Bench,
    operation: Operation,
    fixed_rows: Sequence[Row],
    randoms: Sequence[Row],
    timings: int,
    rng: Random,
) -> str | None:
    """A leak must show twice, in the same direction."""
    if bench.agent.counter is Counter.NONE:
        raise LabFault("the board has no cycle counter that advances, so nothing can be timed")
    for fixed in fixed_rows:
        share = timings // len(fixed_rows)
        t = _fixed_against_random(bench, operation, fixed, randoms, share, rng)
        if abs(t) > T_THRESHOLD:
            again = _fixed_against_random(bench, operation, fixed, randoms, share, rng)
            if abs(again) > T_THRESHOLD and t * again > 0:
                return (
                    f"{_DIFFERENCES[Difference.CYCLES]} in or below {_entry(bench, operation)}: "
                    f"Welch's t is {t:.1f}, then {again:.1f}\n"
                    f"  between random operands and {_show(operation, fixed)}"
                )
    return None
