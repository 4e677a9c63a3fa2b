"""Finding the commit behind a finding."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from fieldlab.base.config import Config, load_config
from fieldlab.base.errors import FieldlabError, LabFault, UsageError, shorten
from fieldlab.base.git import commit_named, git
from fieldlab.record.model import Result, Run, as_text
from fieldlab.record.regressions import Policy
from fieldlab.record.series import is_noisy, suite_of
from fieldlab.record.wire import FindingRow
from fieldlab.report.figures import figure
from fieldlab.run.duel import rerun
from fieldlab.run.plan import RunRequest
from fieldlab.unattended.commits import added_cflags, files_at, harness_of
from fieldlab.unattended.nightly import checkout
from fieldlab.unattended.nightly.settings import NightlySettings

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
        self,
        finding: FindingRow,
        work_tree: Path,
        settings: NightlySettings,
        policy: Policy,
        config: Config | None = None,
    ) -> None:
        self._finding, self._work_tree, self._settings, self._policy = finding, work_tree, settings, policy
        self._config = config or load_config()
        self._run = cache(self._run_cell)

    def _run_cell(self, commit: str) -> Run | None:
        """The finding's cell at a commit, or None where the variant is unknown or the harness is broken."""
        finding = self._finding
        suite = finding.suite or suite_of(finding.metric or "")
        checkout.switch(self._work_tree, commit)
        request = RunRequest(
            boards=[finding.board],
            variants=[finding.variant],
            baseline=finding.variant,
            fields=[finding.prime],
            compilers=finding.compiler.split()[:1],
            opts=finding.flags.split()[:1],
            cflags=added_cflags(finding),
            profile=self._settings.profile,
            suites=["cycles" if suite == "build" else suite],
            ops=self._operations(),
            impls=checkout.added_variants(self._work_tree, self._settings),
        )
        try:
            with harness_of(self._work_tree, self._config) as harness:
                run = harness.run(request)
        except FieldlabError as error:
            print(f"{commit[:12]}: {as_text(str(error))}", file=sys.stderr)
            return None
        for check in run.checks:
            if check.verdict == "error":
                raise LabFault(f"at {commit[:12]}: {check.detail}")
        return run

    def _operations(self) -> list[str]:
        if self._finding.op not in (None, "image"):
            return [str(self._finding.op)]
        return self._settings.ops if self._finding.kind == "verdict" else ["fp_add"]

    def _result(self, run: Run | None) -> Result | None:
        wanted = self._finding.op, self._finding.metric
        return next((row for row in run.results if (row.op, row.metric) == wanted), None) if run else None

    def _loses_duel(self, commit: str) -> bool:
        op = str(self._finding.op)
        checkout.switch(self._work_tree, commit)
        with (
            harness_of(files_at(self._work_tree, str(self._finding.good_commit)), self._config) as old,
            harness_of(self._work_tree, self._config) as new,
        ):
            old.load(self._finding)
            new.load(self._finding)
            return rerun(old, new, [op], self._policy)[op].confirmed

    def _is_slower(self, commit: str) -> bool | None:
        good, result = (
            self._result(self._run(str(self._finding.good_commit))),
            self._result(self._run(commit)),
        )
        if good is None or result is None:
            return None
        if result.fingerprint == good.fingerprint:
            return False
        if is_noisy(result.metric, result.source):
            return self._loses_duel(commit)
        return self._policy.trend(good.value, result.value, noisy=False) == "higher"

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
        result = self._result(self._run(commit)) if is_timing else None
        print(f"{commit[:12]} {word}" + (f" ({figure(result.value)})" if result else ""), file=sys.stderr)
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
        ends = [self._is_bad(good), self._is_bad(bad)]
        if None in ends:
            raise LabFault(f"an end of finding {number} cannot be tested here, so it cannot be bisected")
        if ends != [False, True]:
            raise LabFault(f"finding {number} does not show on this machine, so it cannot be bisected here")
        return first_bad(commits, self._is_bad)
