"""The few things that the lab asks of git."""

import tempfile
from pathlib import Path

from fieldlab.base import process
from fieldlab.base.cache import cached, digest
from fieldlab.base.errors import LabFault

_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0"}


def git(folder: Path, *arguments: str | Path, index: Path | None = None) -> str:
    environment = _UNATTENDED | ({"GIT_INDEX_FILE": str(index)} if index else {})
    return process.run_tool([*_GIT, "-C", folder, *arguments], env=environment).strip()


def ask(folder: Path, *arguments: str) -> str | None:
    """None where git has no answer: outside a repository, or for an unknown name."""
    try:
        return git(folder, *arguments).splitlines()[-1]
    except (LabFault, IndexError):
        return None


def commit_named(folder: Path, revision: str) -> str | None:
    return ask(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")


def top_level(folder: Path) -> Path | None:
    answer = ask(folder, "rev-parse", "--show-toplevel")
    return Path(answer) if answer else None


def folder_at(folder: Path, commit: str) -> Path | None:
    """A copy of a work tree's folder as it was at a commit, or None if it was not there."""
    root, tree = top_level(folder), ask(folder, "rev-parse", "--verify", "--quiet", f"{commit}:./")
    return export(root, tree, folder.resolve().name) if root and tree else None


def export(repository: Path, revision: str, name: str = "tree") -> Path | None:
    """A folder of this name with the files of a tree, such as `commit:`, or None if the repository lacks it.
    An index of its own leaves the repository untouched, even a bare one."""
    tree = ask(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
    if tree is None or ask(repository, "cat-file", "-t", tree) != "tree":
        return None

    def write(out: Path) -> None:
        (out / name).mkdir()
        with tempfile.TemporaryDirectory() as scratch:
            git(
                repository,
                f"--work-tree={out / name}",
                "read-tree",
                "--reset",
                "-u",
                tree,
                index=Path(scratch, "index"),
            )

    return cached("revision", digest(tree, name), write) / name
