"""An added workload's Python in a process of its own, as a generator is, and sandboxed if submitted.

Messages are CBOR lists. The parent asks [question, *arguments], and the child ends its turn with
["answer", value] or with an error's name and text. On the way it may say ["board", operation, inputs].
"""

import contextlib
import os
import socket
import sys
import tempfile
import threading
import types
import weakref
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cbor2

from fieldlab.base import paths, process, sandbox
from fieldlab.base.errors import FieldlabError, Unsupported, UsageError, VariantFailure
from fieldlab.model.workloads.definitions import Definitions
from fieldlab.model.workloads.manifest import read_manifest

ANSWER_SECONDS = 300
MAX_MESSAGE_BYTES = 64 << 20

_ERRORS = {kind.__name__: kind for kind in (VariantFailure, Unsupported, UsageError)}
_PACKAGE = "added_workload"


def _send(line: Connection, *message: Any) -> None:
    line.send_bytes(cbor2.dumps(message, default=lambda encoder, number: encoder.encode(int(number))))


def _receive(line: Connection) -> Any:
    return cbor2.loads(line.recv_bytes(MAX_MESSAGE_BYTES))


class _Child:
    def __init__(self, folder: Path, confinement: sandbox.Sandbox | None) -> None:
        resources = contextlib.ExitStack()
        self.close = weakref.finalize(self, resources.close)
        self.log = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        ours, theirs = socket.socketpair()
        self.line = resources.enter_context(Connection(ours.detach()))
        argv = [sys.executable, "-B", "-P", "-m", __name__, str(folder)]
        environment = {"PYTHONPATH": str(paths.PACKAGE.parent), "PYTHONHASHSEED": "0"}
        with theirs, sandbox.entered(confinement):
            resources.enter_context(
                process.spawn(argv, stdin=theirs.fileno(), stdout=self.log, env=environment)
            )


class DefinitionsApart:
    """Each thread has a child of its own, since a sandbox dies with the thread that started it."""

    def __init__(self, folder: Path, confinement: sandbox.Sandbox | None) -> None:
        self._folder, self._confinement, self._threads = folder, confinement, threading.local()

    def ask(self, question: str, *arguments: Any) -> Any:
        """As Definitions.ask. An argument that can be called is the board, and stays on this side."""
        child = vars(self._threads).pop("child", None) or _Child(self._folder, self._confinement)
        try:
            answer = self._exchange(child, question, arguments)
        except BaseException:
            child.close()  # it may be in mid-answer
            raise
        self._threads.child = child
        return answer

    def _exchange(self, child: _Child, question: str, arguments: tuple[Any, ...]) -> Any:
        board: Any = next(filter(callable, arguments), None)
        message = [question, *(each for each in arguments if each is not board or each is None)]
        while True:
            match self._reply(child, message):
                case ["answer", answer]:
                    return answer
                case ["board", operation, inputs] if board:
                    message = list(board(operation, inputs))
                case [str(kind), str(text)] if kind in _ERRORS:
                    raise _ERRORS[kind](text)
                case _:
                    raise UsageError(f"the workload in {self._folder} sent something other than an answer")

    def _reply(self, child: _Child, message: list[Any]) -> Any:
        try:
            _send(child.line, *message)
            if not child.line.poll(ANSWER_SECONDS):
                raise UsageError(f"the workload in {self._folder} did not answer within {ANSWER_SECONDS} s")
            return _receive(child.line)
        except (EOFError, OSError, cbor2.CBORError) as error:
            process.check_cancelled()
            size = os.fstat(child.log.fileno()).st_size
            output = os.pread(child.log.fileno(), 4000, max(0, size - 4000)).decode(errors="replace")
            raise UsageError(f"the workload in {self._folder} gave no answer. {output}".strip()) from error


def _serve(folder: Path) -> None:
    sys.modules[_PACKAGE] = types.ModuleType(_PACKAGE)
    sys.modules[_PACKAGE].__path__ = [str(folder)]
    sys.path.insert(0, str(folder))
    definitions, line = Definitions(folder, read_manifest(folder), _PACKAGE), Connection(0)

    def on_board(operation: str, inputs: Any) -> Any:
        _send(line, "board", operation, inputs)
        return _receive(line)

    while True:
        question, *arguments = _receive(line)
        if question == "check":
            arguments.append(on_board)
        try:
            _send(line, "answer", definitions.ask(question, *arguments))
        except FieldlabError as error:
            kind = next((name for name, kind in _ERRORS.items() if isinstance(error, kind)), "UsageError")
            _send(line, kind, str(error))


if __name__ == "__main__":
    with contextlib.suppress(EOFError):
        _serve(Path(sys.argv[1]))
