"""`ct`: whether the compiled binary's timing is independent of its secret operands."""

import contextlib
from collections.abc import Sequence
from random import Random

from fieldlab.base.errors import VariantFailure
from fieldlab.boards.driver import Watcher
from fieldlab.model.operations import Level, Operation, Role
from fieldlab.model.oracle.solving import Solver
from fieldlab.suites.common import leaks
from fieldlab.suites.common.bench import Bench, open_bench
from fieldlab.suites.common.job import Job
from fieldlab.suites.common.leaks import Row
from fieldlab.suites.common.samples import sample_inputs
from fieldlab.suites.common.suite import Suite
from fieldlab.suites.common.vectors import operand_pool

# Valgrind follows secrecy, not values: a clean path is the path of every input.
_VALGRIND_INPUTS = 2


def _uniform_rows(bench: Bench, operation: Operation, count: int, rng: Random) -> Sequence[Row]:
    """Public operands stay the same throughout, because timing may depend on them."""
    first = sample_inputs(bench, operation, rng)
    shapes = [bench.shape(parameter.kind) for parameter in operation.inputs]
    return [first] + [
        [
            tuple(shape.representation.uniform(rng) for _ in operand)
            if Role.SECRET in parameter.role
            else operand
            for parameter, shape, operand in zip(operation.inputs, shapes, first, strict=True)
        ]
        for _ in range(count - 1)
    ]


def _structured_rows(bench: Bench, operation: Operation, count: int, rng: Random) -> list[Row]:
    """A uniform case, then all zeros, then the top of the range, then structured and solved ones."""
    (uniform,) = _uniform_rows(bench, operation, 1, rng)
    solved = Solver(bench.representation, rng).cases(operation.name, count // 4)
    columns = []
    for parameter, operand in zip(operation.inputs, uniform, strict=True):
        pool = operand_pool(bench.shape(parameter.kind), max(4, count - 1 - len(solved)), rng)
        zero = (0,) * len(operand)
        rest = [each for each in pool[1:] if each != zero] + pool
        column = [zero, pool[0], *rng.sample(rest[: len(pool) - 2], len(pool) - 2)]
        columns.append(column if Role.SECRET in parameter.role else [operand] * len(column))
    return [uniform, *zip(*columns, strict=True), *solved][: max(2, count)]


def _leak_in(job: Job, bench: Bench, operation: Operation) -> str | None:
    budget, rng = job.driver.board.budget, job.rng("ct", operation.name)
    count = min(budget.slow_traces if operation.is_slow else budget.traces, bench.room_for(operation))
    if job.driver.watcher is Watcher.TRACE:
        return leaks.by_traces(bench, operation, _structured_rows(bench, operation, count, rng))
    if job.driver.watcher is Watcher.VALGRIND:
        count = 1 if operation.level is Level.PROTOCOL else _VALGRIND_INPUTS
        return leaks.by_valgrind(bench, operation, _uniform_rows(bench, operation, count, rng))
    # Equal seeds give both classes the same public operands.
    fixed = _structured_rows(bench, operation, 3, job.rng("ct", operation.name))[1:]
    randoms = _uniform_rows(bench, operation, max(2, min(count, bench.room_for(operation) // 2)), rng)
    return leaks.by_timing(bench, operation, fixed, randoms, 0 if operation.is_slow else budget.timings, rng)


def _method(job: Job) -> str:
    budget = job.driver.board.budget
    return {
        Watcher.TRACE: f"equal executed addresses, data addresses and cycles over {budget.traces} inputs "
        f"({max(2, budget.slow_traces)} for inversions, roots and protocols)",
        Watcher.VALGRIND: "Valgrind, with the secrets marked undefined",
        Watcher.TIMING: f"fixed against random operands, {budget.timings} timings "
        f"(fewer for inversions, roots and protocols), |t| below {leaks.T_THRESHOLD}",
    }[job.driver.watcher]


def run(job: Job, operations: Sequence[Operation]) -> str:
    is_watched = job.driver.watcher is not Watcher.TIMING
    with (
        open_bench(job.driver, job.built, watched=True)
        if is_watched
        else contextlib.nullcontext(job.bench) as bench
    ):
        found = {
            operation.name: leak for operation in operations if (leak := _leak_in(job, bench, operation))
        }
    if found:
        first, *others = found
        lines = [f"{first}: {found[first]}", *[f"Also leaking: {', '.join(others)}"] * bool(others)]
        raise VariantFailure("\n".join([*lines, f"  replay: {job.command('--suite', 'ct', '--op', first)}"]))
    return f"{_method(job)}: {', '.join(operation.name for operation in operations)}"


def _why_not(job: Job, operation: Operation) -> str | None:
    if operation.name in job.built.composition.variable_time:
        return "declared not constant-time, or built on an operation that is"
    return None


SUITE = Suite(
    order=40,
    run=run,
    why_not=_why_not,
    is_routine=lambda contract, operation: not operation.is_protocol,
    needs_quiet=lambda driver: driver.watcher is Watcher.TIMING and not driver.is_exclusive,
)
