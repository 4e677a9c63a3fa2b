"""Timing the variants of one comparison batch by batch in turn, so that drift hits them all alike."""

from collections.abc import Sequence

from fieldlab.run.steps import has_verdict, judged, runnable_operations
from fieldlab.suites.common.job import Job
from fieldlab.suites.common.suite import all_suites

_FINISHED = object()


def time_together(jobs: Sequence[Job], suite: str = "cycles") -> None:
    take_turns = all_suites()[suite].take_turns
    assert take_turns is not None
    wanted = {
        job: {operation.name: operation for operation in runnable_operations(job, suite)}
        for job in jobs
        if not has_verdict(job, suite)
    }
    try:
        for name in dict.fromkeys(name for operations in wanted.values() for name in operations):
            turns = {
                job: take_turns(job, operations[name])
                for job, operations in wanted.items()
                if name in operations and not has_verdict(job, suite)
            }
            while turns:
                for job, steps in list(turns.items()):
                    goes_on = False
                    with judged(job, suite):
                        goes_on = next(steps, _FINISHED) is not _FINISHED
                    if not goes_on:
                        del turns[job]
        for job in wanted:
            if not has_verdict(job, suite):
                job.add_check(suite, "pass")
    finally:
        for job in jobs:
            job.disconnect()
