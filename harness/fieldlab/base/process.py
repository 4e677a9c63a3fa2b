"""Child processes. All start here, so that an interrupted run can end every one of them."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from fieldlab.base import sandbox
from fieldlab.base.errors import LabFault
from fieldlab.base.sandbox import bubblewrap, watchdog

Argv = Sequence[str | Path]
Redirection = int | IO[Any] | None

_CONFINED_OUTPUT_BYTES = 32 << 20

_children: set[subprocess.Popen[bytes]] = set()
_children_lock = threading.Lock()
_stopping = threading.Event()


class Cancelled(BaseException):
    """Unwinds a worker thread once the run is being stopped. Nothing it saw since then is a result."""


class TimedOut(LabFault):
    pass


def check_cancelled() -> None:
    if _stopping.is_set():
        raise Cancelled


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    if child.returncode is None and isinstance(child.args, list) and child.args[0] == "bwrap":
        watchdog.kill_sandbox(child.pid)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


@contextlib.contextmanager
def stopping() -> Iterator[None]:
    """Kills all children and refuses new ones for the length of the block."""
    with _children_lock:
        _stopping.set()
        for child in _children:
            _kill_group(child)
    try:
        yield
    finally:
        _stopping.clear()


@contextlib.contextmanager
def spawn(
    argv: Argv,
    *,
    stdin: Redirection = subprocess.DEVNULL,
    stdout: Redirection = subprocess.PIPE,
    stderr: Redirection = subprocess.STDOUT,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    pass_fds: Sequence[int] = (),
) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a program in its own process group, and kills the group on leaving. `env` adds variables.
    Inside `sandbox.entered`, the program is confined."""
    confinement, writable = sandbox.for_next_child(), sandbox.writable_folder()
    special_before = watchdog.special_files(writable) if confinement else set()
    with _children_lock:
        check_cancelled()
        try:
            child = subprocess.Popen(
                bubblewrap.confined(confinement, argv, cwd, env or {}, writable) if confinement else argv,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=cwd,
                # The program could read bubblewrap's own environment in /proc.
                env={"PATH": os.environ.get("PATH", os.defpath)}
                if confinement
                else {**os.environ, **(env or {})},
                pass_fds=pass_fds,
                start_new_session=True,
            )
        except OSError as error:
            raise LabFault(
                f"cannot run {error.filename or argv[0]}: {error.strerror}. "
                "`fieldlab doctor` says what to install"
            ) from error
        _children.add(child)
    with contextlib.ExitStack() as stack:
        if confinement and writable:
            stack.callback(watchdog.remove_special_files, writable, special_before)
        stack.callback(_end, child)
        if confinement:
            log = stdout if stderr == subprocess.STDOUT else stderr
            descriptor = None if log is None or isinstance(log, int) else log.fileno()
            dog = watchdog.Watchdog(child.pid, confinement.limits, writable, descriptor)
            dog.start()
            stack.callback(dog.stop)
        yield child


def _end(child: subprocess.Popen[bytes]) -> None:
    with _children_lock:
        _children.discard(child)
    _kill_group(child)
    child.wait()
    for pipe in (child.stdin, child.stdout, child.stderr):
        if pipe is not None:
            with contextlib.suppress(BrokenPipeError):
                pipe.close()


def _run_confined(
    argv: Argv, timeout: float, cwd: Path | None, env: Mapping[str, str] | None
) -> tuple[int, bytes]:
    """The output goes to a file, whose size the sandbox limits. A failure's is cut down to its two ends."""
    with tempfile.TemporaryFile() as log:
        with spawn(argv, stdout=log, cwd=cwd, env=env) as child:
            status = child.wait(timeout)
        size, end = os.fstat(log.fileno()).st_size, 8000
        if (status and size > 2 * end) or size > _CONFINED_OUTPUT_BYTES:
            ends = [os.pread(log.fileno(), end, offset) for offset in (0, size - end)]
            return status or 1, f"\n[... {size:,} bytes of output in all ...]\n".encode().join(ends)
        return status, os.pread(log.fileno(), size, 0)


def run(
    argv: Argv, *, timeout: float = 600, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a program to its end. `stdout` of the result holds both of its output streams."""
    try:
        if sandbox.for_next_child():
            status, output = _run_confined(argv, timeout, cwd, env)
        else:
            with spawn(argv, cwd=cwd, env=env) as child:
                output, _ = child.communicate(timeout=timeout)
            status = child.returncode
    except subprocess.TimeoutExpired:
        raise TimedOut(f"{Path(argv[0]).name} did not finish within {timeout:g} s") from None
    check_cancelled()
    return subprocess.CompletedProcess(argv, status, output.decode(errors="replace"))


def run_tool(
    argv: Argv, *, timeout: float = 600, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> str:
    """Runs one of the lab's own steps, whose failure is a lab fault, and returns its output."""
    done = run(argv, timeout=timeout, cwd=cwd, env=env)
    if done.returncode:
        raise LabFault(f"{Path(argv[0]).name} ended with status {done.returncode}:\n{done.stdout[-4000:]}")
    return done.stdout
