"""What boards on a bench share: one user at a time, stable device names, and reset and power commands."""

import contextlib
import fcntl
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from fieldlab.base import process
from fieldlab.base.errors import LabFault, UsageError
from fieldlab.base.tomlfile import Table
from fieldlab.boards.facts import Board

# A program and its arguments; no shell reads them.
Command = Annotated[list[str], Field(min_length=1)]
Seconds = Annotated[int, Field(ge=0, le=86_400)]

_COMMAND_SECONDS = 120
_POLL_SECONDS = 0.1


class PhysicalOptions(Table):
    """Keys of [[board]] that every physical board takes. A driver's own options derive from this."""

    reset_command: Command | None = None  # with each load, before the handshake
    power_command: Command | None = None  # switches the board off and on, when it does not come up
    lock_seconds: Seconds = 3600  # how long to wait while another process has the board
    boot_seconds: Seconds = 60  # how long the board may take to come back after a power cycle


def require_port(board: Board, port: str | None) -> str:
    """A built-in physical board is a template until fieldlab.toml says where it is."""
    if port is None:
        raise unconfigured(board, 'port = "/dev/serial/by-id/..."')
    if re.fullmatch(r"/dev/tty(USB|ACM)\d+", port):
        stable = [link for link in Path("/dev/serial/by-id").glob("*") if link.resolve() == Path(port)]
        raise UsageError(
            f"{board.origin}: key 'port': {port} can name another device after a replug; use "
            f"{stable[0] if stable else 'its link in /dev/serial/by-id or /dev/serial/by-path'}"
        )
    return port


def unconfigured(board: Board, example: str) -> UsageError:
    return UsageError(
        f"{board.origin}: key '{example.split()[0]}' is required. Say in fieldlab.toml where the board is:\n"
        f'  [[board]]\n  name = "{board.name}"\n  {example}'
    )


def _open_lock(identity: str) -> int:
    """One file for all users of this machine, whatever their own folders are."""
    default = "/run/lock" if os.access("/run/lock", os.W_OK) else tempfile.gettempdir()
    folder = Path(os.environ.get("FIELDLAB_LOCKS") or default)
    path = folder / f"fieldlab-{re.sub(r'[^A-Za-z0-9.@-]', '_', identity)[-200:]}.lock"
    try:
        with contextlib.suppress(FileExistsError):
            created = os.open(path, os.O_CREAT | os.O_EXCL)
            os.fchmod(created, 0o444)
            os.close(created)
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    except OSError as error:
        raise LabFault(f"cannot use the lock {path}: {error.strerror}") from error


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        process.check_cancelled()
        if time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


class Fixture:
    """A board's place on the bench. `identity` is its port or address, so two names for it share a lock."""

    def __init__(self, board: Board, identity: str, options: PhysicalOptions) -> None:
        self._name, self._identity, self._options = board.name, identity, options

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other threads and processes out. The kernel frees the lock if its holder dies."""
        descriptor = _open_lock(self._identity)
        try:
            if not _try_lock(descriptor):
                print(f"{self._name} is in use; waiting for it", file=sys.stderr)
                if not wait_until(lambda: _try_lock(descriptor), self._options.lock_seconds):
                    raise LabFault(f"{self._name} is still in use after {self._options.lock_seconds} s")
            yield
        finally:
            os.close(descriptor)

    def reset(self) -> None:
        if self._options.reset_command:
            self._run("reset_command", self._options.reset_command)

    def bring_up(self, attempt: Callable[[], object]) -> None:
        """Calls `attempt`, which loads or probes the board. If that raises LabFault and the board has a
        power command, cycles the power once and keeps trying while the board boots."""
        try:
            attempt()
            return
        except LabFault:
            if not self._options.power_command:
                raise
        self._run("power_command", self._options.power_command)
        faults: list[LabFault] = []

        def succeeds() -> bool:
            try:
                attempt()
            except LabFault as fault:
                faults.append(fault)
                return False
            return True

        if not wait_until(succeeds, self._options.boot_seconds):
            raise LabFault(f"even after a power cycle: {faults[-1]}") from faults[-1]

    def _run(self, key: str, command: list[str]) -> None:
        try:
            process.run_tool(command, timeout=_COMMAND_SECONDS)
        except LabFault as fault:
            raise LabFault(f"the {key} of {self._name} failed: {fault}") from fault


def check_plugged_in(port: str) -> None:
    if not Path(port).exists():
        raise LabFault(f"{port} is not there: is the board's serial cable plugged in?")
