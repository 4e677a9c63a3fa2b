"""One side of a duel: an image that is started afresh and timed one batch at a time."""

from pathlib import Path
from typing import Any, Protocol

from fieldlab.base import sandbox, tools
from fieldlab.base.config import Config
from fieldlab.base.errors import LabFault
from fieldlab.run import steps
from fieldlab.run.plan import RunRequest, make_plan
from fieldlab.suites.common.chains import TimedChain
from fieldlab.suites.common.job import Job


class Side(Protocol):
    can_interleave: bool  # whether another image can be running on the board meanwhile

    def batch(self, op: str) -> float:
        """Cycles a call. The first batch after `stop` starts a fresh process, or loads the board again."""

    def stop(self) -> None: ...


class JobSide:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._chains: dict[str, TimedChain] = {}
        self.can_interleave = job.driver.can_interleave

    def batch(self, op: str) -> float:
        job, operation = self._job, self._job.variant.contract.operations[op]
        with sandbox.entered(job.sandbox):
            if op not in self._chains:
                self._chains[op] = TimedChain(job.bench, operation, job.rng("sample", op))
            cycles, empty = self._chains[op].batch()
        return (cycles - empty) / self._chains[op].batch_length

    def stop(self) -> None:
        self._chains.clear()
        self._job.disconnect()


def built_job(cell: dict[str, Any], config: Config) -> Job:
    """`cell` has board, variant, field, compiler, opt, impls, and perhaps cflags and workloads."""
    request = RunRequest(
        boards=[cell["board"]],
        variants=[cell["variant"]],
        baseline=cell["variant"],
        fields=[cell["field"]],
        compilers=[cell["compiler"]],
        opts=[cell["opt"]],
        cflags=cell.get("cflags", []),
        impls=[Path(folder) for folder in cell["impls"]],
        workloads=[Path(folder) for folder in cell.get("workloads", [])],
        suites=["cycles"],
    )
    job = make_plan(request, config).jobs[0]
    tools.require(job.driver.packages)
    job.driver.prepare()
    steps.build(job)
    if job.image is None:
        raise LabFault(f"{job}: {job.checks[0].detail}")
    return job
