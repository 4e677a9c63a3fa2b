"""`bisect` over a history that starts in the release and ends in today's code, from an empty data folder."""

import shutil
import subprocess

import pytest

from git_support import NEGATION, commit, copy_of_checkout, git
from release_support import RELEASE
from service_records import check, nightly, result
from service_support import cluster, database, service  # noqa: F401
from support import ROOT, fieldlab, write_variant

QUICK, SLOW = NEGATION % 0, NEGATION % 200
WRONG = QUICK.replace("&zero, a", "a, &zero")


class History:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def start_at_the_release(self):
        tree = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True, check=False)
        if tree.returncode:
            pytest.skip(f"needs the commit {RELEASE}, which a shallow clone lacks")
        subprocess.run(["tar", "-x", "-C", self.folder], input=tree.stdout, check=True)

    def move_to_today(self):
        git(self.folder, "rm", "-r", "--quiet", ".")
        copy_of_checkout(self.folder)

    def commit(self, negation):
        shutil.rmtree(self.folder / "impls/neg", ignore_errors=True)
        write_variant(self.folder / "impls", "neg", negation, ["fp_neg"])
        return commit(self.folder)


@pytest.fixture
def history(tmp_path):
    made = History(tmp_path / "lab")
    made.start_at_the_release()
    return made


def bisect(service, history, *nights):  # noqa: F811
    """The nights are invented, to raise the finding. Bisection measures every commit for itself."""
    for day, (name, row) in enumerate(nights):
        service.client.submit(nightly(day, row, commit=name))
    (finding,) = service.client.findings()
    done = fieldlab("bisect", finding.id, "--repository", history.folder, env=service.env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_fault_made_after_the_release(service, history, tmp_path):  # noqa: F811
    (tmp_path / "fieldlab.toml").write_text('[nightly]\nprofile = "quick"\nops = ["fp_neg"]\n')
    good = history.commit(QUICK)
    history.move_to_today()
    history.commit(QUICK)
    bad = history.commit(WRONG)
    cell = {"board": "host", "variant": "neg"}
    assert f"is:\n{bad}" in bisect(service, history, (good, check(**cell)), (bad, check("fail", **cell)))


@pytest.mark.full
def test_a_slowdown_made_within_the_release(service, history):  # noqa: F811
    good, culprit = history.commit(QUICK), history.commit(SLOW)
    history.move_to_today()
    bad = history.commit(SLOW)
    cell = {"board": "m4-virtual", "variant": "neg", "op": "fp_neg"}
    nights = (good, result(300, **cell)), (bad, result(500, **cell))
    assert f"is:\n{culprit}" in bisect(service, history, *nights)
