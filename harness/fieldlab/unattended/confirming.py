"""Settling the unconfirmed findings of noisy boards by a duel of their two commits."""

import contextlib
import itertools
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fieldlab.base import process
from fieldlab.base.config import Config
from fieldlab.base.errors import FieldlabError, LabFault, UsageError
from fieldlab.build.variants import MANIFEST, read_manifests
from fieldlab.record.regressions import Policy
from fieldlab.record.wire import FindingRow, Rerun
from fieldlab.run.duel import rerun
from fieldlab.run.rerun import checkout_side, has_harness
from fieldlab.store.client import Client


@contextlib.contextmanager
def _checkout(repository: Path, commit: str) -> Iterator[Path]:
    if not commit or commit.strip("0123456789abcdef"):
        raise LabFault("the run names no commit")
    with tempfile.TemporaryDirectory(prefix="fieldlab-rerun-") as folder:
        # An index of its own leaves the repository untouched, even a bare one.
        git = ["git", "-C", str(repository), f"--work-tree={folder}"]
        index = {"GIT_INDEX_FILE": f"{folder}/.index"}
        if process.run([*git, "read-tree", "--reset", "-u", commit], env=index).returncode:
            raise LabFault(f"{repository} does not have the commit {commit[:12]}")
        yield Path(folder)


def _added_folders(checkout: Path, variant: str) -> list[str]:
    """Those of a repository of variants that define this one and its bases."""
    if has_harness(checkout):
        return []
    homes: dict[str, tuple[Path, str | None]] = {}
    for path in sorted(checkout.rglob(MANIFEST)):
        with contextlib.suppress(UsageError):  # another variant's broken manifest is no obstacle
            homes |= {manifest.name: (path.parent, manifest.base) for manifest in read_manifests(path)}
    folders, name = [], variant
    while name in homes:
        folder, base = homes.pop(name)
        folders.append(str(folder))
        name = base or ""
    return folders


def _cell(finding: FindingRow, checkout: Path) -> dict[str, object]:
    return {
        "board": finding.board,
        "variant": finding.variant,
        "field": finding.prime,
        "compiler": finding.compiler.partition(" ")[0],
        "opt": finding.flags.partition(" ")[0],
        "impls": _added_folders(checkout, finding.variant),
    }


def _commits(finding: FindingRow) -> tuple[str, str]:
    return finding.good_commit or "", finding.bad_commit


def _build(finding: FindingRow) -> tuple[str, ...]:
    return finding.board, finding.variant, finding.prime, finding.compiler, finding.flags


def _left_unconfirmed(findings: Sequence[FindingRow], error: FieldlabError) -> None:
    numbers = ", ".join(str(finding.id) for finding in findings)
    print(f"fieldlab: could not rerun finding {numbers}: {error}", file=sys.stderr)


def _rerun_commits(
    findings: list[FindingRow], config: Config, repository: Path
) -> Iterator[tuple[FindingRow, Rerun]]:
    """Findings that share their two commits, sorted by build."""
    policy = config.section("regression", Policy)
    with contextlib.ExitStack() as stack:
        try:
            checkouts = [
                stack.enter_context(_checkout(repository, commit)) for commit in _commits(findings[0])
            ]
        except LabFault as error:
            _left_unconfirmed(findings, error)
            return
        old, new = (stack.enter_context(checkout_side(checkout, config)) for checkout in checkouts)
        for _, group in itertools.groupby(findings, _build):
            of_build = list(group)
            try:
                for side, checkout in zip((old, new), checkouts, strict=True):
                    side.load(_cell(of_build[0], checkout))
                outcomes = rerun(old, new, (finding.op or "" for finding in of_build), policy)
            except LabFault as error:
                _left_unconfirmed(of_build, error)
            else:
                yield from ((finding, outcomes[finding.op or ""]) for finding in of_build)


def confirm_findings(
    service: Client, config: Config, repository: Path, boards: Iterable[str]
) -> list[FindingRow]:
    """Reruns these boards' unconfirmed findings and returns those that it settled.
    One that cannot be rerun stays unconfirmed, with the reason on standard error."""
    waiting = [each for board in boards for each in service.findings(status="unconfirmed", board=board)]
    waiting.sort(key=lambda finding: (_commits(finding), _build(finding)))
    return [
        service.report_rerun(finding.id, outcome)
        for _, group in itertools.groupby(waiting, _commits)
        for finding, outcome in _rerun_commits(list(group), config, repository)
    ]
