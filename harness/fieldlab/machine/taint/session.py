"""Following calls from the lab's process: building the engine, and talking to worker.py."""

import atexit
import contextlib
import dataclasses
import json
import platform
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from fieldlab.base import paths, process, sandbox, tools
from fieldlab.base.cache import cached, digest, tree_digest
from fieldlab.base.errors import LabFault
from fieldlab.machine.taint.calls import Board, Call, Outcome
from fieldlab.machine.taint.steps import numbers_header

TARGETS = ("x86-64", "x86-32", "cortex-m4", "cortex-a8", "rv32im")

_ENGINE_SOURCES = Path(__file__).parent / "engine"
_COMPILE = ("gcc", "-O2", "-flto", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-fno-semantic-interposition")
_QUESTIONS = ("read", "thread_pointer", "cpuid", "xgetbv", "declassified")


def _engine_library() -> Path:
    def build(folder: Path) -> None:
        tools.require(["gcc", "libc6-dev"])
        (folder / "numbers.h").write_text(numbers_header())
        sources = sorted(_ENGINE_SOURCES.glob("*.c"))
        process.run_tool([*_COMPILE, f"-I{folder}", *sources, "-o", folder / "engine.so"])

    key = digest(_COMPILE, tree_digest(_ENGINE_SOURCES), numbers_header(), platform.machine())
    return cached("taint", key, build) / "engine.so"


class _Worker:
    def __init__(self) -> None:
        self._resources = contextlib.ExitStack()
        self._log = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 (closed by `close`)
        command = [sys.executable, "-P", "-m", "fieldlab.machine.taint.worker"]
        environment = {"PYTHONPATH": str(paths.PACKAGE.parent)}
        self._child = self._resources.enter_context(
            process.spawn(command, stdin=subprocess.PIPE, stderr=self._log, env=environment)
        )

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def close(self) -> None:
        self._resources.close()

    def exchange(self, message: Mapping[str, object]) -> dict[str, Any]:
        assert self._child.stdin
        assert self._child.stdout
        with contextlib.suppress(BrokenPipeError):
            self._child.stdin.write(json.dumps(message).encode() + b"\n")
            self._child.stdin.flush()
        if line := self._child.stdout.readline():
            return dict(json.loads(line))
        process.check_cancelled()
        self._log.seek(0)
        log = self._log.read().decode(errors="replace")[-2000:]
        raise LabFault(f"the follower of secrets ended with status {self._child.wait()}\n{log}".strip())


# Starting a worker and lifting the common instructions costs more than most images do, so workers are reused.
_idle: list[_Worker] = []


@atexit.register
def _close_idle_workers() -> None:
    while _idle:
        _idle.pop().close()


@contextlib.contextmanager
def _worker() -> Iterator[_Worker]:
    """Submitted code gets a confined one of its own."""
    is_shared, worker = sandbox.for_next_child() is None, None
    with contextlib.suppress(IndexError):
        while is_shared and not (worker := _idle.pop()).is_alive:
            worker.close()
    if worker is None or not worker.is_alive:
        worker = _Worker()
    with contextlib.ExitStack() as unless_kept:
        unless_kept.callback(worker.close)
        yield worker
        if is_shared:
            unless_kept.pop_all()
            _idle.append(worker)


class Session:
    def __init__(self, worker: _Worker, image: Mapping[str, object]) -> None:
        self._worker, self._image = worker, image
        self.restart()

    def restart(self) -> None:
        """The next call starts from the board's static data."""
        self._opening = {"open": self._image}

    def follow(self, call: Call, board: Board) -> Outcome:
        """Static data stays as the calls before left it."""
        message = self._worker.exchange({**self._opening, "follow": dataclasses.asdict(call)})
        self._opening = {}
        while "ask" in message:
            question, *arguments = message["ask"]
            if question not in _QUESTIONS:
                raise LabFault(f"the follower of secrets asked for {question!r}")
            answer = getattr(board, question)(*arguments)
            message = self._worker.exchange({"answer": answer.hex() if isinstance(answer, bytes) else answer})
        return Outcome(**message["outcome"])


@contextlib.contextmanager
def open_session(
    image: Path, target: str, operations: Mapping[str, int], trusted: Collection[str]
) -> Iterator[Session]:
    """`operations` has each one's number of arguments. Those in `trusted` may declassify."""
    opening = {"path": str(image), "target": target, "operations": operations, "trusted": list(trusted)}
    opening["library"] = str(_engine_library())
    with _worker() as worker:
        yield Session(worker, opening)
