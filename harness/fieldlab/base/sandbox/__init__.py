"""Confinement of submitted code. docs/pull-requests.md says what it does and does not promise.

While a thread is inside `entered(sandbox)`, `fieldlab.process` starts its children under bubblewrap. A child
can write only to the cache entry that is being built, and that entry goes to the sandbox's own cache.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from fieldlab.base.tomlfile import Table

# Below the build cache: one cache for each submitted variant, hidden from all the others.
PRIVATE_CACHES = "sandboxed"


class Limits(Table):
    """[sandbox] of fieldlab.toml. Each limit holds for one program and all that it starts."""

    seconds: Annotated[int, Field(ge=1)] = 3600
    memory_mb: Annotated[int, Field(ge=64)] = 4096
    processes: Annotated[int, Field(ge=8)] = 64
    output_mb: Annotated[int, Field(ge=1)] = 512
    readable: list[Annotated[str, Field(pattern=r"^/")]] = []  # toolchains outside /usr


@dataclass(frozen=True)
class Sandbox:
    limits: Limits
    trees: tuple[Path, ...] = ()  # of submitted files, read-only
    masked: tuple[Path, ...] = ()  # within the trees
    cache: Path | None = None  # None for the lab's own code, which may fill the shared cache
    # For a physical board, whose flashing and SSH commands need the devices and the network.
    builds_only: bool = False


_sandbox: ContextVar[Sandbox | None] = ContextVar("sandbox", default=None)
_scratch: ContextVar[Path | None] = ContextVar("scratch", default=None)


@contextlib.contextmanager
def entered(sandbox: Sandbox | None) -> Iterator[None]:
    """A thread that is started inside the block must run in a copy of this one's context."""
    token = _sandbox.set(sandbox)
    try:
        yield
    finally:
        _sandbox.reset(token)


@contextlib.contextmanager
def building_in(scratch: Path) -> Iterator[None]:
    token = _scratch.set(scratch)
    try:
        yield
    finally:
        _scratch.reset(token)


def writable_folder() -> Path | None:
    return _scratch.get()


def for_next_child() -> Sandbox | None:
    sandbox = _sandbox.get()
    return None if sandbox and sandbox.builds_only and not _scratch.get() else sandbox


def private_cache() -> Path | None:
    sandbox = _sandbox.get()
    return sandbox.cache if sandbox else None
