"""Work trees of the watched repository."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from fieldlab.base import paths
from fieldlab.base.cache import digest, locked
from fieldlab.base.errors import LabFault, UsageError
from fieldlab.base.git import ask, git
from fieldlab.unattended.commits import is_the_lab
from fieldlab.unattended.nightly.settings import NightlySettings

BRANCH_TIP = "refs/remotes/watched/tip"


def _git_remote(folder: Path, *arguments: str) -> str:
    """An address can hold a password, and an error goes into the summary."""
    try:
        return git(folder, *arguments)
    except LabFault as error:
        raise LabFault(re.sub(r"://[^/@\s]*@", "://", str(error))) from None


def tip_of_branch(settings: NightlySettings) -> str:
    reference = f"refs/heads/{settings.branch}"
    listing = _git_remote(Path("/"), "ls-remote", settings.repository, reference)
    if match := re.search(rf"^([0-9a-f]+)\t{re.escape(reference)}$", listing, re.MULTILINE):
        return match[1]
    raise UsageError(f"[nightly]: the repository has no branch '{settings.branch}'")


def fetch(folder: Path, repository: str, *what: str) -> None:
    git(folder, "init", "--quiet")
    _git_remote(folder, "fetch", "--quiet", "--no-tags", "--no-auto-gc", repository, *what)


def switch(folder: Path, commit: str) -> None:
    git(folder, "checkout", "--quiet", "--force", "--detach", commit, "--")
    git(folder, "clean", "--quiet", "-ffdx", "--exclude=__pycache__")


@contextlib.contextmanager
def work_tree(settings: NightlySettings, purpose: str) -> Iterator[Path]:
    """Up to date with the branch. It keeps its place from night to night, as the build cache needs."""
    folder = paths.data_directory() / "checkouts" / digest(purpose, settings.repository)[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        # A git that was killed leaves these behind, and nobody else works here.
        for stale in [*folder.glob(".git/*.lock"), *folder.glob(".git/refs/**/*.lock")]:
            stale.unlink()
        fetch(folder, settings.repository, f"+refs/heads/{settings.branch}:{BRANCH_TIP}")
        yield folder


def require_on_branch(folder: Path, commit: str, settings: NightlySettings) -> None:
    """Only the branch is trusted to run outside the sandbox."""
    if ask(folder, "merge-base", commit, BRANCH_TIP) != commit:
        raise UsageError(f"the commit {commit[:12]} is not on the branch '{settings.branch}'")


def added_variants(folder: Path, settings: NightlySettings) -> list[Path]:
    return [] if is_the_lab(folder) else [folder / settings.folder]
