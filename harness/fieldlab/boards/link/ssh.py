"""Another machine, through the system's ssh: one shared connection, and no host that is not already known."""

import contextlib
import shlex
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

from pydantic import Field

from fieldlab.base import process
from fieldlab.base.cache import files_digest
from fieldlab.base.errors import LabFault
from fieldlab.base.tomlfile import Table
from fieldlab.boards.link.streams import LinkLost, Stream, open_log, open_pipe

_SSH_FAILED = 255
_COMMAND_SECONDS = 300
_KEPT_DAYS = 7

_FIXED_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "NoHostAuthenticationForLocalhost=no",
    "UpdateHostKeys=no",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "ConnectTimeout=20",
    # A pulled cable ends the connection in half a minute.
    "ServerAliveInterval=5",
    "ServerAliveCountMax=6",
    "ControlMaster=auto",
    # Bounds the shared connection's life if we are killed before we can close it.
    "ControlPersist=30",
    "LogLevel=ERROR",
)

# ssh splits its options at quotes, and expands % and ${} in these.
_LocalFile = Annotated[str, Field(pattern=r'^[^"\\%$\x00-\x1f]+$')]


class SshOptions(Table):
    """What is left out comes from the user's own ssh configuration."""

    address: str | None = Field(None, pattern=r"^[A-Za-z0-9_:][A-Za-z0-9._:-]*$")
    user: str | None = Field(None, pattern=r"^[A-Za-z0-9_][A-Za-z0-9._-]*$")
    port: int | None = Field(None, ge=1, le=65_535)
    identity_file: _LocalFile | None = None
    known_hosts: _LocalFile | None = None
    folder: str = Field(".cache/fieldlab-board", pattern=r"^[^-~\x00][^\x00]*$")  # from the remote home


def _hang_up(argv: Sequence[str], sockets: Path) -> None:
    """Not through fieldlab.process: the garbage collector may call this while that module holds its lock."""
    if (sockets / "master").exists():
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run([argv[0], "-O", "exit", *argv[1:]], capture_output=True, timeout=10, check=False)
    shutil.rmtree(sockets, ignore_errors=True)


class Remote:
    def __init__(self, address: str, options: SshOptions) -> None:
        self.address, self._folder = address, options.folder
        # A socket's path is limited to about 100 bytes, which the user's own TMPDIR may exceed.
        sockets = Path(tempfile.mkdtemp(prefix="fieldlab-ssh-", dir="/tmp"))
        settings = [*_FIXED_OPTIONS, f"ControlPath={sockets}/master"]
        if options.user:
            settings.append(f"User={options.user}")
        if options.port:
            settings.append(f"Port={options.port}")
        if options.identity_file:
            settings += [f'IdentityFile="{options.identity_file}"', "IdentitiesOnly=yes"]
        if options.known_hosts:
            settings += [f'UserKnownHostsFile="{options.known_hosts}"', "GlobalKnownHostsFile=none"]
        self._argv = ["ssh", "-T", *(f"-o{setting}" for setting in settings), "--", address]
        self.close = weakref.finalize(self, _hang_up, self._argv, sockets)

    def _command(self, script: str, arguments: Sequence[str]) -> list[str]:
        """Our scripts are fixed text for sh, whatever the login shell is; all else is an argument."""
        return [*self._argv, shlex.join(["sh", "-c", script, "sh", *arguments])]

    def run(self, script: str, *arguments: str, stdin: Path | None = None) -> str:
        """The script's output. Its failure is a lab fault."""
        with (
            open_log() as log,
            (stdin or Path("/dev/null")).open("rb") as source,
            process.spawn(self._command(script, arguments), stdin=source, stderr=log.file) as ssh,
        ):
            try:
                output, _ = ssh.communicate(timeout=_COMMAND_SECONDS)
            except subprocess.TimeoutExpired:
                raise LinkLost(f"{self.address} did not finish a command in {_COMMAND_SECONDS} s") from None
            process.check_cancelled()
            if ssh.returncode == _SSH_FAILED:
                raise self._unreachable(log.take())
            if ssh.returncode:
                raise LabFault(
                    f"a command on {self.address} ended with status {ssh.returncode}: {log.take()}"
                )
        return output.decode(errors="replace")

    def _unreachable(self, log: str) -> LinkLost:
        if "Host key verification failed" in log:
            log += "\nCheck the machine's host key by another route, then put it in the known_hosts file."
        return LinkLost(f"cannot reach {self.address} over SSH: {log}")

    def read(self, path: str) -> str:
        """A small text file, or nothing if it is not there."""
        return self.run('cat "$1" 2>/dev/null || true', path).strip()

    def remove_old_copies(self) -> None:
        self.run(
            'mkdir -p "$1" && find "$1" -mindepth 1 -maxdepth 1 -name "fieldlab-*" -mtime "$2" '
            "-exec rm -r {} +",
            self._folder,
            f"+{_KEPT_DAYS}",
        )

    def copy(self, files: Sequence[Path]) -> str:
        """Puts the files side by side, unless they are there, and returns the first one's remote path.
        A file appears under its name only when it is complete."""
        folder = f"{self._folder}/fieldlab-{files_digest(files)[:32]}"
        present = self.run('mkdir -p "$1" && touch "$1" && ls "$1"', folder).splitlines()
        for file in files:
            if file.name not in present:
                self.run(
                    'cat > "$1.$$" && [ "$(wc -c < "$1.$$")" -eq "$2" ] && chmod 755 "$1.$$" && '
                    'mv "$1.$$" "$1" || { rm -f "$1.$$"; echo "cannot write all of $1" >&2; exit 1; }',
                    f"{folder}/{file.name}",
                    str(file.stat().st_size),
                    stdin=file,
                )
        return f"{folder}/{files[0].name}"

    def open_agent(self, argv: Sequence[str]) -> AbstractContextManager[Stream]:
        # The shell stays to report a signal as 128 + N; ssh would report it as its own failure.
        return open_pipe(self._command('"$@"; exit $?', argv), lost_link_status=_SSH_FAILED)
