"""Timing the variants of one comparison batch by batch in turn, so that drift hits them all alike."""

from collections.abc import Sequence

from fieldlab.model.operations import OPERATIONS
from fieldlab.run.steps import has_verdict, judged, runnable_operations
from fieldlab.suites import cycles
from fieldlab.suites.common.job import Job

_FINISHED = object()


def time_together(jobs: Sequence[Job]) -> None:
    wanted = {job: runnable_operations(job, "cycles") for job in jobs if not has_verdict(job, "cycles")}
    try:
        for operation in OPERATIONS.values():
            turns = {
                job: cycles.steps(job, operation)
                for job, operations in wanted.items()
                if operation in operations and not has_verdict(job, "cycles")
            }
            while turns:
                for job, steps in list(turns.items()):
                    goes_on = False
                    with judged(job, "cycles"):
                        goes_on = next(steps, _FINISHED) is not _FINISHED
                    if not goes_on:
                        del turns[job]
        for job in wanted:
            if not has_verdict(job, "cycles"):
                job.add_check("cycles", "pass")
    finally:
        for job in jobs:
            job.disconnect()
