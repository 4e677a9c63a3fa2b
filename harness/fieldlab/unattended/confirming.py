"""Settling the unconfirmed findings of noisy boards by a duel of their two commits."""

import contextlib
import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fieldlab.base.config import Config
from fieldlab.base.errors import FieldlabError, LabFault
from fieldlab.record.regressions import Policy
from fieldlab.record.wire import FindingRow, Rerun
from fieldlab.run.duel import rerun
from fieldlab.store.client import Client
from fieldlab.unattended.commits import files_at, harness_of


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
            checkouts = [files_at(repository, commit) for commit in _commits(findings[0])]
        except LabFault as error:
            _left_unconfirmed(findings, error)
            return
        old, new = (stack.enter_context(harness_of(checkout, config)) for checkout in checkouts)
        for _, group in itertools.groupby(findings, _build):
            of_build = list(group)
            try:
                old.load(of_build[0])
                new.load(of_build[0])
                outcomes = rerun(old, new, (finding.op or "" for finding in of_build), policy)
            except FieldlabError as error:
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
