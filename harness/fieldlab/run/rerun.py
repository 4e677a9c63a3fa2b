"""One side of a confirming rerun: an image that is started afresh and timed one batch at a time.

`python -m fieldlab.run.rerun` serves one over a pipe, so that each commit is timed by its own harness.
Later releases talk to earlier ones this way: a request is a JSON list on one line, and so is its answer.
"""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from fieldlab.base import paths, process, tools
from fieldlab.base.config import Config, load_config
from fieldlab.base.errors import FieldlabError, LabFault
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
        if op not in self._chains:
            self._chains[op] = TimedChain(job.bench, operation, job.rng("sample", op))
        cycles, empty = self._chains[op].batch()
        return (cycles - empty) / self._chains[op].batch_length

    def stop(self) -> None:
        self._chains.clear()
        self._job.disconnect()


def built_job(cell: dict[str, Any], config: Config) -> Job:
    """`cell` has board, variant, field, compiler, opt and impls."""
    request = RunRequest(
        boards=[cell["board"]],
        variants=[cell["variant"]],
        baseline=cell["variant"],
        fields=[cell["field"]],
        compilers=[cell["compiler"]],
        opts=[cell["opt"]],
        impls=[Path(folder) for folder in cell["impls"]],
        suites=["cycles"],
    )
    job = make_plan(request, config).jobs[0]
    tools.require(job.driver.packages)
    job.driver.prepare()
    steps.build(job)
    if job.image is None:
        raise LabFault(f"{job}: {job.checks[0].detail}")
    return job


class CheckoutSide:
    """A side in another process. `load` chooses its image."""

    def __init__(self, child: Any) -> None:
        self._child = child
        self.can_interleave = True

    def _ask(self, *request: object) -> Any:
        with contextlib.suppress(BrokenPipeError):
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
            self._child.stdin.flush()
        if not (line := self._child.stdout.readline()):
            raise LabFault("that commit's harness could not take part in a rerun")
        problem, answer = json.loads(line)
        if problem:
            raise LabFault(problem)
        return answer

    def load(self, cell: dict[str, Any]) -> None:
        self.can_interleave = self._ask("load", cell)

    def batch(self, op: str) -> float:
        return float(self._ask("batch", op))

    def stop(self) -> None:
        self._ask("stop")


def has_harness(checkout: Path) -> bool:
    return (checkout / "harness/fieldlab/cli.py").is_file()


@contextlib.contextmanager
def checkout_side(checkout: Path, config: Config) -> Iterator[CheckoutSide]:
    """A checkout of fieldlab brings its own harness; one that holds only variants uses this one."""
    environment = {"PYTHONPATH": str(checkout / "harness" if has_harness(checkout) else paths.PACKAGE.parent)}
    environment |= {
        "FIELDLAB_CONFIG": str(config.path.absolute()) if config.document else "",
        "FIELDLAB_TOKEN": "",
    }
    command = [sys.executable, "-P", "-m", "fieldlab.run.rerun"]
    with process.spawn(command, stdin=subprocess.PIPE, stderr=None, env=environment) as child:
        try:
            yield CheckoutSide(child)
        finally:
            # At the end of its input it stops its agent, which killing its process group would miss.
            with contextlib.suppress(subprocess.TimeoutExpired, OSError):
                child.communicate(timeout=10)


def _serve() -> None:
    config, side = load_config(), None
    try:
        for line in sys.stdin:
            name, *arguments = json.loads(line)
            try:
                if name == "load":
                    side = JobSide(built_job(arguments[0], config))
                    answer: list[object] = [None, side.can_interleave]
                elif side and name == "batch":
                    answer = [None, side.batch(*arguments)]
                elif side:
                    side.stop()
                    answer = [None, None]
            except FieldlabError as error:
                answer = [str(error), None]
            print(json.dumps(answer), flush=True)
    finally:
        if side:
            side.stop()


if __name__ == "__main__":
    _serve()
