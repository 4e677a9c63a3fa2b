"""Build products, each in a folder named by a hash of all that went into it."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from fieldlab.base import paths, sandbox


def digest(*parts: object) -> str:
    """A hash of anything that JSON can hold; paths count by name."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


@lru_cache(maxsize=8192)
def _content_digest(path: Path, _version: tuple[int, int, int]) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def file_digest(path: Path) -> str:
    status = path.stat()
    return _content_digest(path, (status.st_ctime_ns, status.st_size, status.st_ino))


def files_digest(files: Iterable[Path]) -> str:
    """By base name and content, so that moving a folder changes nothing."""
    return digest([(path.name, file_digest(path)) for path in files])


def visible_files(folder: Path) -> list[Path]:
    """Every file below a folder, apart from hidden ones and Python's bytecode."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith((".", "__pycache__")) for part in path.relative_to(folder).parts)
    ]


def tree_digest(folder: Path) -> str:
    return files_digest(visible_files(folder))


def entry_path(kind: str, key: str) -> Path:
    """Submitted code may use what the shared cache holds, and adds only to a cache of its own."""
    entry = shared = paths.cache_directory() / kind / key[:32]
    if (private := sandbox.private_cache()) and not shared.is_dir():
        entry = private / kind / shared.name
    entry.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(OSError):
        os.utime(entry)  # pruning goes by this
    if entry != shared and shared.is_file() and not entry.exists():
        with scratch_beside(entry) as scratch:
            Path(shutil.copy(shared, scratch)).rename(entry)
    return entry


@contextlib.contextmanager
def locked(entry: Path) -> Iterator[None]:
    """Makes other threads and processes wait for one build in place of repeating it."""
    with entry.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def scratch_beside(entry: Path) -> Iterator[Path]:
    """A folder to build in and rename to the entry, so that an entry is complete or absent."""
    scratch = Path(tempfile.mkdtemp(prefix="building-", dir=entry.parent))
    try:
        with sandbox.building_in(scratch):
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def cached(kind: str, key: str, produce: Callable[[Path], object]) -> Path:
    """The folder for `key`; `produce` fills it if it is not there yet."""
    entry = entry_path(kind, key)
    if not entry.is_dir():
        with locked(entry):
            if not entry.is_dir():
                with scratch_beside(entry) as scratch:
                    produce(scratch)
                    scratch.rename(entry)
    return entry


def folder_of(files: Mapping[str, str]) -> Path:
    """A folder that holds exactly these texts."""

    def write(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    return cached("text", digest(files), write)
