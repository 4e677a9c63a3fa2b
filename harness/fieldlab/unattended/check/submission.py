"""Admitting a tree of submitted files, and giving each of its variants a sandbox."""

import contextlib
import itertools
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from fieldlab.base import paths, process, sandbox
from fieldlab.base.cache import digest, file_digest
from fieldlab.base.errors import LabFault, UsageError
from fieldlab.base.sandbox import PRIVATE_CACHES, Limits, Sandbox
from fieldlab.build.variants import Variant

MAX_FILES = 5_000
MAX_BYTES = 64 << 20
MAX_HIDDEN = 200
_CACHE_SECONDS = 2 * 86_400


def require_sandbox(limits: Limits) -> None:
    """Raises LabFault, with the reason, unless programs can really be confined here."""
    try:
        with sandbox.entered(Sandbox(limits)):
            done = process.run(["test", "-e", "/proc/thread-self/children"], timeout=60)
        problem = done.returncode and (done.stdout.strip() or "this kernel lacks CONFIG_PROC_CHILDREN")
    except LabFault as fault:
        problem = str(fault)
    if problem:
        raise LabFault(
            f"there is no working sandbox here, so submitted code is refused: {problem}\n"
            "It needs bubblewrap 0.8 or later, and unprivileged user namespaces, which Docker and Ubuntu's "
            "AppArmor policy deny by default"
        )


@dataclass(frozen=True)
class Tree:
    root: Path
    hidden: tuple[Path, ...]  # .git, .env and the like, which the sandbox covers up
    content: str = ""  # a hash of all that can be read in it
    beside: tuple[Path, ...] = ()  # folders of workloads that came with it

    def require_inside(self, path: Path, where: str) -> None:
        real = Path(os.path.realpath(path))
        root = next((each for each in (self.root, *self.beside) if real.is_relative_to(each)), None)
        if root is None:
            raise UsageError(f"{where} leads outside {self.root}; what is checked must bring all its files")
        if any(part.startswith(".") for part in real.relative_to(root).parts):
            raise UsageError(f"{where} leads to a hidden file, and a check cannot see those")

    def sandbox(self, limits: Limits, cache: Path | None = None, builds_only: bool = False) -> Sandbox:
        return Sandbox(limits, (self.root, *self.beside), self.hidden, cache, builds_only)

    def require_own_files(self, variant: Variant) -> None:
        self.require_inside(variant.folder, f"the folder of {variant.name}")
        for name in variant.manifest.files:
            self.require_inside(variant.folder / name, f"{variant.folder}/variant.toml: {name!r}")


def admit(root: Path, *beside: Path) -> Tree:
    """Before anything in it is read: refuses links that leave the tree, special files and great size."""
    root, beside = root.resolve(), tuple(folder.resolve() for folder in beside)
    bare, hidden, count, size = Tree(root, (), beside=beside), [], 0, 0
    readable = []
    for parent, folders, files in itertools.chain.from_iterable(map(os.walk, (root, *beside))):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if path.is_symlink():
                bare.require_inside(path, f"the link {path}")
                readable.append(path)
            elif path.name.startswith((".", "__pycache__")):
                hidden.append(path)
            elif path.is_file():
                size += path.stat().st_size
                readable.append(path)
            elif not path.is_dir():
                raise UsageError(f"{path} is neither a file nor a folder")
            count += 1
            if count > MAX_FILES or size > MAX_BYTES or len(hidden) > MAX_HIDDEN:
                raise UsageError(
                    f"{root} is beyond the limits of a check: {MAX_FILES:,} files, {MAX_BYTES >> 20} MB "
                    f"and {MAX_HIDDEN} hidden files"
                )
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
    content = [
        (path, path.readlink() if path.is_symlink() else file_digest(path)) for path in sorted(readable)
    ]
    return Tree(root, tuple(hidden), digest(content), beside)


def forget_old_caches() -> None:
    """Every edit of a submission starts a new one."""
    for cache in (paths.cache_directory() / PRIVATE_CACHES).glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - cache.stat().st_mtime > _CACHE_SECONDS:
                shutil.rmtree(cache, ignore_errors=True)


def sandbox_for(variant: Variant, tree: Tree | None, limits: Limits, builds_only: bool = False) -> Sandbox:
    """`tree` is None for a variant of the lab's own."""
    if tree is None:
        return Sandbox(limits, builds_only=builds_only)
    cache = paths.cache_directory() / PRIVATE_CACHES / digest(tree.content, variant.name)[:32]
    cache.mkdir(parents=True, exist_ok=True)
    os.utime(cache)
    return tree.sandbox(limits, cache, builds_only)
