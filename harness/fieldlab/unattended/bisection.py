"""Finding the commit behind a finding."""

import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from fieldlab.base import process
from fieldlab.base.errors import LabFault, UsageError, shorten
from fieldlab.base.git import commit_named, git
from fieldlab.record.model import Result, Run
from fieldlab.record.regressions import Policy, screening_figure
from fieldlab.record.series import is_noisy
from fieldlab.record.wire import FindingRow
from fieldlab.unattended.nightly import checkout
from fieldlab.unattended.nightly.settings import NightlySettings

_RUN_SECONDS = 6 * 3600
_NOISY_REPEATS = 3

# Whether a commit shows the finding, or None if it cannot tell.
Judge = Callable[[str], bool | None]


def first_bad(commits: Sequence[str], is_bad: Judge) -> list[str]:
    """The parent of the first commit is good and the last is bad. More than one is left only where the
    commits before the first bad one cannot be tested."""
    good, bad, untestable = -1, len(commits) - 1, set()
    while candidates := [index for index in range(good + 1, bad) if index not in untestable]:
        middle = candidates[len(candidates) // 2]
        verdict = is_bad(commits[middle])
        if verdict is None:
            untestable.add(middle)
        elif verdict:
            bad = middle
        else:
            good = middle
    return list(commits[good + 1 : bad + 1])


class Bisection:
    def __init__(
        self, finding: FindingRow, work_tree: Path, settings: NightlySettings, policy: Policy
    ) -> None:
        self._finding, self._work_tree, self._settings, self._policy = finding, work_tree, settings, policy
        self._is_noisy = is_noisy(finding.metric or "", finding.source or "")
        self._figures: dict[str, float] = {}  # by fingerprint, so that noise cannot part equal binaries
        self._figure = cache(self._measure)

    def _run(self, commit: str) -> Run | None:
        """The finding's cell at a commit, or None where the variant is unknown or the harness is broken."""
        finding = self._finding
        suite = finding.suite or ("memory" if (finding.metric or "").endswith("_bytes") else "cycles")
        options = {
            "board": [finding.board],
            "variant": [finding.variant],
            "baseline": [finding.variant],
            "field": [finding.prime],
            "compiler": finding.compiler.split()[:1],
            "opt": [finding.flags.split()[0].removeprefix("-")],
            "profile": [self._settings.profile],
            "suite": ["cycles" if suite == "build" else suite],
            "op": self._operations(suite),
            "impls": list(map(str, checkout.added_variants(self._work_tree, self._settings))),
        }
        words = [f"--{name}={value}" for name, values in options.items() for value in values]
        checkout.switch(self._work_tree, commit)
        with tempfile.TemporaryDirectory() as folder:
            record = Path(folder, "run.json")
            command = [
                sys.executable,
                "-P",
                "-m",
                "fieldlab",
                "run",
                "--no-store",
                f"--json={record}",
                *words,
            ]
            process.run(command, timeout=_RUN_SECONDS, env=checkout.harness_environment(self._work_tree))
            run = Run.model_validate_json(record.read_bytes()) if record.exists() else None
        for check in run.checks if run else []:
            if check.verdict == "error":
                raise LabFault(f"at {commit[:12]}: {check.detail}")
        return run

    def _operations(self, suite: str) -> list[str]:
        if self._finding.op not in (None, "image"):
            return [str(self._finding.op)]
        return self._settings.ops if self._finding.kind == "verdict" else ["fp_add"]

    def _result(self, run: Run | None) -> Result | None:
        wanted = self._finding.op, self._finding.metric
        return next((row for row in run.results if (row.op, row.metric) == wanted), None) if run else None

    def _measure(self, commit: str) -> float | None:
        first = self._result(self._run(commit))
        if first is None:
            return None
        if first.fingerprint not in self._figures:
            repeats = [self._result(self._run(commit)) for _ in range(self._is_noisy * (_NOISY_REPEATS - 1))]
            self._figures[first.fingerprint] = min(map(screening_figure, filter(None, [first, *repeats])))
        return self._figures[first.fingerprint]

    def _is_slower(self, commit: str) -> bool | None:
        good, figure = self._figure(str(self._finding.good_commit)), self._figure(commit)
        if good is None or figure is None:
            return None
        limit = good * self._policy.tolerance(self._is_noisy)
        if self._is_noisy:
            limit = max(limit, (good + (self._figure(self._finding.bad_commit) or 0)) / 2)
        return figure > limit

    def _is_broken(self, commit: str) -> bool | None:
        finding, run = self._finding, self._run(commit)
        verdicts = {check.suite: check.verdict for check in run.checks if check.op is None} if run else {}
        if finding.kind == "missing":
            if "build" in verdicts:
                return None
            return self._result(run) is None if finding.op else run is None or not run.checks[0].image
        if run is None:
            return None
        if finding.kind == "build":
            return "build" in verdicts
        return None if "build" in verdicts else verdicts.get(str(finding.suite)) != "pass"

    def _is_bad(self, commit: str) -> bool | None:
        is_timing = self._finding.kind in ("slowdown", "drift")
        verdict = self._is_slower(commit) if is_timing else self._is_broken(commit)
        word = {None: "cannot be tested", True: "bad", False: "good"}[verdict]
        figure = f" ({self._figure(commit):,.1f})" if is_timing and verdict is not None else ""
        print(f"{commit[:12]} {word}{figure}", file=sys.stderr)
        return verdict

    def culprits(self) -> list[str]:
        """Along the branch's first parents, so a merged pull request counts as one commit."""
        number, good, bad = self._finding.id, self._finding.good_commit, self._finding.bad_commit
        if not good or not bad:
            raise UsageError(f"finding {number} has no earlier commit to start from")
        for commit in (good, bad):
            if commit_named(self._work_tree, commit) != commit:
                raise UsageError(f"the branch '{self._settings.branch}' lacks the commit {shorten(commit)}")
            checkout.require_on_branch(self._work_tree, commit, self._settings)
        commits = git(self._work_tree, "rev-list", "--first-parent", "--reverse", f"{good}..{bad}").split()
        if not commits:
            raise UsageError(f"no commit lies between the two runs of finding {number}: the lab has changed")
        if self._is_bad(good) is not False or self._is_bad(bad) is not True:
            raise LabFault(f"finding {number} does not show on this machine, so it cannot be bisected here")
        return first_bad(commits, self._is_bad)
