"""`cycles`: dependent chains, less the empty chain.

On a noisy board the method is that of Bos and Friedberger: many batches, outliers dropped, mean and sigma.
"""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fieldlab.model.operations import Operation
from fieldlab.suites.common.chains import TimedChain
from fieldlab.suites.common.counting import record_calls
from fieldlab.suites.common.job import Job
from fieldlab.suites.common.suite import Suite

OUTLIER_SIGMAS = 2.5

_DETERMINISTIC_CHAIN = 9  # odd, as every chain is
# Slow operations get fewer batches, down to a floor.
_SECONDS_PER_OPERATION = 2
_FEWEST_BATCHES = 15


@dataclass(frozen=True)
class Summary:
    mean: float
    sigma: float
    median: float
    kept: int


def summarise(samples: Sequence[float]) -> Summary:
    """Drops outliers until none is left: one descheduled batch inflates sigma enough to hide the rest.
    The median is that of all samples."""
    kept = list(samples)
    while True:
        mean = statistics.fmean(kept)
        sigma = (sum((sample - mean) ** 2 for sample in kept) / max(1, len(kept) - 1)) ** 0.5
        inside = [sample for sample in kept if abs(sample - mean) <= OUTLIER_SIGMAS * sigma]
        if len(inside) == len(kept) or not inside:
            return Summary(mean, sigma, statistics.median(samples), len(kept))
        kept = inside


def _record_own_figures(job: Job, operation: Operation) -> None:
    for layer in job.built.composition.layers:
        if job.built.composition.providers[operation.name] == layer.variant.name:
            for figure in layer.variant.manifest.figures:
                if figure.op == operation.name:
                    value = job.bench.call_bare(figure.function) / figure.divisor
                    job.add_result(
                        figure.op, figure.metric, value, figure.method or "reported by the variant"
                    )


def _time_once(job: Job, operation: Operation, chain: TimedChain) -> None:
    length = 1 if operation.is_slow else _DETERMINISTIC_CHAIN
    cycles, empty = chain.run(length, warm_up=not operation.is_slow)
    method = "one call" if operation.is_slow else f"{operation.chain.value}, warm"
    job.add_result(operation.name, "cycles", (cycles - empty) / length, method, batches=1, chain=length)


def _time_in_batches(job: Job, operation: Operation, chain: TimedChain) -> Iterator[None]:
    """Yields after each batch. Its sizes follow from the operation alone, so all variants get the same."""
    board, call_seconds = job.driver.board, job.bench.nominal_seconds(operation)
    length = chain.batch_length
    affordable = int(_SECONDS_PER_OPERATION / (length * call_seconds))
    timings = []
    for _ in range(min(board.budget.batches, max(_FEWEST_BATCHES, affordable))):
        timings.append(chain.batch())
        yield
    empty = statistics.median(empty for _, empty in timings)
    summary = summarise([(cycles - empty) / length for cycles, _ in timings])
    # The best batch ran undisturbed, so the typical empty chain would take too much off it.
    best = (min(cycles for cycles, _ in timings) - min(empty for _, empty in timings)) / length
    job.add_result(
        operation.name,
        "cycles",
        summary.mean,
        f"{operation.chain.value}, mean of batches within {OUTLIER_SIGMAS} sigma",
        sigma=summary.sigma,
        minimum=min(best, summary.median),
        median=summary.median,
        batches=summary.kept,
        chain=length,
    )


def steps(job: Job, operation: Operation) -> Iterator[None]:
    """Times one operation, yielding wherever another variant may take a turn."""
    chain = TimedChain(job.bench, operation, job.rng("sample", operation.name))
    if job.driver.board.is_deterministic:
        _time_once(job, operation, chain)
    else:
        yield from _time_in_batches(job, operation, chain)
    _record_own_figures(job, operation)
    record_calls(job, operation)


def run(job: Job, operations: Sequence[Operation]) -> str:
    for operation in operations:
        for _ in steps(job, operation):
            pass
    return ""


SUITE = Suite(
    order=60,
    run=run,
    needs_quiet=lambda driver: not driver.board.is_deterministic and driver.can_interleave,
    take_turns=steps,
)
