"""The command line that confines a program."""

import errno
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from fieldlab.base import paths
from fieldlab.base.sandbox import PRIVATE_CACHES, Sandbox

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--clearenv", "--hostname", "sandbox"),
)
# Never the whole root: that would offer the machine's Unix sockets, a database's among them.
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_OPEN_FILES = 512
# With a first process of its own, bubblewrap returns while stragglers can still write. With ours, it waits.
_FIRST_PROCESS = ("--as-pid-1", "/bin/sh", "-c", '"$@"; exit', "sandbox")


def _mounts(sandbox: Sandbox, writable: Path | None) -> list[str | Path]:
    cache = paths.cache_directory()
    (cache / PRIVATE_CACHES).mkdir(parents=True, exist_ok=True)
    words: list[str | Path] = ["--proc", "/proc", "--dev", "/dev"]
    words += ["--size", str(sandbox.limits.output_mb << 20), "--tmpfs", "/tmp"]
    lab = (
        sys.base_prefix,
        sys.prefix,
        paths.PACKAGE,
        paths.AGENT,
        paths.BOARDS,
        paths.IMPLS,
        paths.WORKLOADS,
        cache,
    )
    for path in dict.fromkeys(map(str, (*_SYSTEM, *sandbox.limits.readable, *lab, *sandbox.trees))):
        words += ["--ro-bind-try", path, path]
    covered = [cache / PRIVATE_CACHES, *(path for path in sandbox.masked if path.is_dir())]
    words += [word for path in covered for word in ("--tmpfs", path)]
    words += [word for path in sandbox.masked if path.is_file() for word in ("--ro-bind", os.devnull, path)]
    if sandbox.cache:
        words += ["--ro-bind-try", sandbox.cache, sandbox.cache]
    if writable:
        words += ["--bind", writable, writable]
    return [*words, *(word for path in (*map(str, covered), "/dev", "/") for word in ("--remount-ro", path))]


def confined(
    sandbox: Sandbox,
    argv: Sequence[str | Path],
    cwd: Path | None,
    env: Mapping[str, str],
    writable: Path | None,
) -> list[str | Path]:
    """Of the caller's environment, only PATH gets in."""
    environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": "/tmp", "LANG": "C.UTF-8", **env}
    # Looked up out here, so that a toolchain which is not mounted cannot quietly give way to another.
    program = str(argv[0]) if "/" in str(argv[0]) else shutil.which(argv[0], path=environment["PATH"])
    if program is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    limits = sandbox.limits
    return [
        "bwrap",
        *_ISOLATION,
        *_mounts(sandbox, writable),
        *(word for name, value in environment.items() for word in ("--setenv", name, value)),
        *("--chdir", cwd or "/tmp"),
        *_FIRST_PROCESS,
        # The kernel's backstops lie above the limits, so that the watchdog gets to say which was broken.
        *("prlimit", "--core=0", f"--nofile={_OPEN_FILES}", f"--nproc={2 * limits.processes}"),
        *(f"--fsize={2 * limits.output_mb << 20}", "--", program, *argv[1:]),
    ]
