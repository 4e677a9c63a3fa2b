"""How fast the Arm twins run with their timing models on: `python benchmarks/arm_twins.py`.

Rates are those of p434 square roots, by the twin's CPU time with its start-up, and by the clock.
"""

import contextlib
import resource
import time
from collections.abc import Iterator
from random import Random

from fieldlab.base.config import Config
from fieldlab.boards.link.protocol import Command, WatchMode, unpack_words
from fieldlab.model.workloads.contract import OPERATIONS
from fieldlab.run import steps
from fieldlab.run.plan import RunRequest, make_plan
from fieldlab.suites.common.bench import Bench, Cases, Staged, open_bench
from fieldlab.suites.common.job import Job
from fieldlab.suites.common.samples import sample_inputs

INSTRUCTIONS = {"checked": 200_000_000, "timed": 100_000_000, "traced": 30_000_000}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextlib.contextmanager
def staged_on(job: Job, name: str) -> Iterator[tuple[Bench, Staged]]:
    operation = OPERATIONS[name]
    with open_bench(job.driver, job.built, watched=True) as bench:
        yield bench, bench.stage(Cases.listed(operation, [sample_inputs(bench, operation, Random(0))]))


def report(job: Job, name: str) -> None:
    with staged_on(job, name) as (bench, staged):
        each = sum(unpack_words(bench.run(staged, Command.WATCH, 0, 1, [WatchMode.COUNT])[1])[2:])
    for mode, instructions in INSTRUCTIONS.items():
        calls, cpu, wall = instructions // each, children_seconds(), time.perf_counter()
        with staged_on(job, name) as (bench, staged):
            if mode == "checked":
                for _ in range(calls):
                    bench.run(staged, Command.LIST, 0, 1)
            elif mode == "timed":
                bench.run(staged, Command.TIME, 0, calls)
            else:
                for call in range(calls):
                    watch = WatchMode.COMPARE if call else WatchMode.REFERENCE
                    bench.run(staged, Command.WATCH, 0, 1, [watch])
        cpu, wall = children_seconds() - cpu, time.perf_counter() - wall
        millions = calls * each / 1e6
        print(f"{job} {mode}: {millions / cpu:.0f} M instructions/s by CPU, {millions / wall:.0f} by clock")


def main() -> None:
    boards = ["m4-virtual", "a8-virtual"]
    request = RunRequest(boards, ["c-ref", "arm-umaal"], ["p434"], ["kat"])
    for job in make_plan(request, Config()).jobs:
        job.driver.prepare()
        steps.build(job)
        report(job, "fp_sqrt")


if __name__ == "__main__":
    main()
