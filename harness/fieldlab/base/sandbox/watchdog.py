"""Holding a confined program to its limits, and clearing up what it leaves.

Resource limits alone will not do: ASan and the emulators reserve far more address space than they use, and
the kernel does not count root's processes.
"""

import contextlib
import os
import signal
import stat
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from fieldlab.base.sandbox import Limits

_POLL_SECONDS = 0.1
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_MOST_FILES = 20_000


def _entries(folder: Path | None) -> Iterator[tuple[Path, os.stat_result]]:
    for parent, folders, files in os.walk(folder) if folder else ():
        for name in (*folders, *files):
            with contextlib.suppress(OSError):
                yield Path(parent, name), Path(parent, name).lstat()


def special_files(folder: Path | None) -> set[tuple[Path, int]]:
    """Links, pipes and sockets, through which a program could make the harness read something else."""
    return {
        (path, status.st_ctime_ns)
        for path, status in _entries(folder)
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode))
    }


def remove_special_files(folder: Path, keep: set[tuple[Path, int]]) -> None:
    # Opening up each folder first leaves nowhere to hide one.
    folder.chmod(0o700)
    for path, status in _entries(folder):
        if stat.S_ISDIR(status.st_mode):
            path.chmod(0o700)
    for path, _ in special_files(folder) - keep:
        path.unlink()


def kill_sandbox(bubblewrap: int) -> None:
    """The kernel ends a whole sandbox along with its first process."""
    with contextlib.suppress(OSError):
        for first in Path(f"/proc/{bubblewrap}/task/{bubblewrap}/children").read_text().split():
            os.kill(int(first), signal.SIGKILL)
    with contextlib.suppress(OSError):
        os.killpg(bubblewrap, signal.SIGKILL)


class Watchdog(threading.Thread):
    """Kills the sandbox that `pid` leads once it breaks a limit, and says so in its `log`."""

    def __init__(self, pid: int, limits: Limits, writable: Path | None, log: int | None) -> None:
        super().__init__(daemon=True)
        self._pid, self._limits, self._writable, self._log = pid, limits, writable, log
        self._start, self._ended = time.monotonic(), threading.Event()

    def run(self) -> None:
        while not self._ended.wait(_POLL_SECONDS):
            if breach := self._breach():
                if self._log is not None:
                    os.write(self._log, f"\nThe sandbox stopped it at the limit of {breach}.\n".encode())
                kill_sandbox(self._pid)
                return

    def stop(self) -> None:
        self._ended.set()
        self.join()

    def _breach(self) -> str | None:
        limits = self._limits
        if time.monotonic() - self._start > limits.seconds:
            return f"{limits.seconds} s"
        pending, tasks, resident = [str(self._pid)], 0, 0
        while pending:
            folder = Path("/proc", pending.pop())
            with contextlib.suppress(OSError):  # it has just ended
                threads = list((folder / "task").iterdir())
                tasks += len(threads)
                if tasks > limits.processes:
                    return f"{limits.processes} processes and threads"
                # A main thread that has exited shows no memory.
                resident += max(int((each / "statm").read_text().split()[1]) for each in threads or [folder])
                pending += [pid for each in threads for pid in (each / "children").read_text().split()]
        if resident * _PAGE_BYTES > limits.memory_mb << 20:
            return f"{limits.memory_mb} MB of memory"
        written = 0 if self._log is None else os.fstat(self._log).st_size
        for count, (_, status) in enumerate(_entries(self._writable)):
            written += status.st_size
            if count >= _MOST_FILES:
                return f"{_MOST_FILES:,} files"
        return f"{limits.output_mb} MB of output" if written > limits.output_mb << 20 else None
