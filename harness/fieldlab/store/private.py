"""The private PostgreSQL, which runs while any fieldlab command uses it and listens on no network."""

import contextlib
import fcntl
import os
import pwd
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psycopg

from fieldlab.base.errors import LabFault

_START_SECONDS = 300  # recovery after a crash replays up to a gigabyte of log


def postgres_binaries(major: str | None = None, program: str = "initdb") -> Path:
    """The folder of the newest PostgreSQL installed, or of the release that made a cluster."""
    installed = {path.parts[-3]: path.parent for path in Path("/usr/lib/postgresql").glob(f"*/bin/{program}")}
    if major in installed:
        return installed[major]
    # A cluster needs its own release, but a newer client can talk to an older server.
    if installed and (major is None or program != "initdb"):
        return installed[max(installed, key=float)]
    if on_path := shutil.which(program):
        return Path(on_path).resolve().parent
    package = f"postgresql-{major}" if major else "postgresql"
    raise LabFault(f"missing {package} (stores the results). Run `apt-get install {package}`")


def _server_account() -> list[int]:
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return []
    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return [account.pw_uid, account.pw_gid]


@contextlib.contextmanager
def _locked(path: Path, mode: int) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, mode)
        yield descriptor
    finally:
        os.close(descriptor)


def _can_lock(path: Path, mode: int) -> bool:
    try:
        with _locked(path, mode | fcntl.LOCK_NB):
            return True
    except BlockingIOError:
        return False


class _Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.keeper: subprocess.Popen[bytes] | None = None

    def has_keeper(self) -> bool:
        return not _can_lock(self.folder / "keeper.lock", fcntl.LOCK_EX)

    def start_keeper(self) -> None:
        cluster, account = self.folder / "cluster", _server_account()
        if account:
            os.chown(cluster, *account)
        version = cluster / "data" / "PG_VERSION"
        binaries = postgres_binaries(version.read_text().strip() if version.exists() else None)
        script = Path(__file__).with_name("keeper.py")
        with (
            _locked(self.folder / "keeper.lock", fcntl.LOCK_EX) as lock,
            (self.folder / "log").open("w") as log,
        ):
            # Not through fieldlab.process: it must outlive this command if another still needs the server.
            self.keeper = subprocess.Popen(
                [sys.executable, "-I", script, self.folder, binaries, *map(str, account)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                pass_fds=[lock],
                start_new_session=True,
            )

    def wait_until_ready(self, url: str) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            if not self.has_keeper():
                if self.keeper:
                    break
                self.start_keeper()
            with contextlib.suppress(psycopg.OperationalError):
                psycopg.connect(url).close()
                return
            time.sleep(0.05)
        log = self.folder / "log"
        last_words = "\n".join(log.read_text(errors="replace").splitlines()[-4:])
        raise LabFault(f"the private PostgreSQL did not start; {log} ends:\n{last_words}")

    def wait_if_stopping(self) -> None:
        """Users share their lock, and the keeper takes it alone once they have all gone."""
        users = self.folder / "users.lock"
        if _can_lock(users, fcntl.LOCK_EX) or not _can_lock(users, fcntl.LOCK_SH):
            with _locked(self.folder / "keeper.lock", fcntl.LOCK_EX):
                if self.keeper:
                    self.keeper.wait()


@contextlib.contextmanager
def private_database(folder: Path) -> Iterator[str]:
    """Yields an address that any process of this user can use until the block ends."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "cluster").mkdir(mode=0o700, exist_ok=True)
    cluster, gate = _Cluster(folder), folder / "gate.lock"
    descriptor = os.open(folder / "cluster", os.O_RDONLY)
    url = f"postgresql:///postgres?user=fieldlab&port=5432&host=/proc/{os.getpid()}/fd/{descriptor}"
    try:
        with contextlib.ExitStack() as use:
            with _locked(gate, fcntl.LOCK_EX):
                use.enter_context(_locked(folder / "users.lock", fcntl.LOCK_SH))
                cluster.wait_until_ready(url)
            yield url
    finally:
        os.close(descriptor)
        with _locked(gate, fcntl.LOCK_EX):
            cluster.wait_if_stopping()
