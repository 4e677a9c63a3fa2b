import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from fieldlab.base.config import Config
from fieldlab.base.errors import UsageError
from fieldlab.base.sandbox import Limits
from fieldlab.record.regressions import Policy
from fieldlab.run.recording import run_plan
from fieldlab.unattended.check.change import examine
from fieldlab.unattended.check.planning import CheckRequest, plan_check
from fieldlab.unattended.check.report import report_of
from git_support import NEGATION, commit, copy_of_checkout, git, lend_environment, set_negation
from support import ROOT, environment, fieldlab, run, write_variant


def affected(folder, base=None):
    return sorted(variant.name for variant in examine(folder, base).affected)


def append(path, text="\n/* more */\n"):
    path.write_text(path.read_text() + text)


@pytest.fixture
def checkout(tmp_path):
    """The variants' side of a clone of the lab, on a branch."""
    root = tmp_path / "checkout"
    for name in ("workloads", "impls/c-ref"):
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    write_variant(root / "impls", "parent", NEGATION % 0, ["fp_neg"])
    write_variant(root / "impls", "other", NEGATION % 0, ["fp_neg"])
    child = write_variant(root / "impls", "child", "", ["fp_add"]) / "variant.toml"
    child.write_text(child.read_text().replace("c-ref", "parent"))
    commit(root)
    git(root, "switch", "-c", "topic")
    return root


def test_a_change_affects_its_variant_and_those_built_on_it(checkout):
    assert affected(checkout) == []
    assert affected(checkout / "impls/other") == ["other"]
    (checkout / "impls/other/README.md").write_text("Words")
    append(checkout / "impls/other/variant.toml", 'description = "Words"')
    assert affected(checkout) == []
    append(checkout / "impls/parent/code.c")
    assert affected(checkout) == ["child", "parent"]
    commit(checkout)
    write_variant(checkout / "impls", "untracked", "")
    assert affected(checkout) == ["child", "parent", "untracked"]
    assert affected(checkout, "HEAD") == ["untracked"]


def test_the_comparison_is_with_the_merge_base_and_not_with_either_tip(checkout):
    merge_base = git(checkout, "rev-parse", "HEAD")
    for idle in (10, 20):
        set_negation(checkout / "impls/other", idle)
        commit(checkout)
    git(checkout, "switch", "main")
    append(checkout / "impls/parent/code.c")
    commit(checkout)
    git(checkout, "switch", "topic")
    change = examine(checkout)
    assert (change.merge_base, [variant.name for variant in change.affected]) == (merge_base, ["other"])
    assert ".rept 0" in (change.before.variants["other"].folder / "code.c").read_text()
    with pytest.raises(UsageError, match="knows no commit 'nowhere'"):
        examine(checkout, "nowhere")


def test_each_side_is_built_with_its_own_shared_code(checkout):
    append(checkout / "workloads/field/fp2.c")
    _, (subject,) = plan_check(examine(checkout), CheckRequest(["host"]), Config(), Limits())
    assert subject.job.variant.common == checkout / "workloads/field"
    assert "/* more */" not in (subject.before.variant.common / "fp2.c").read_text()
    assert subject.baseline is subject.before
    assert "kem" in subject.job.suites


def test_shared_code_cannot_be_drawn_from_outside(checkout):
    (checkout / "x.c").touch()
    manifest = checkout / "workloads/field/workload.toml"
    manifest.write_text(manifest.read_text().replace('"pow.c"', '"../../x.c"'))
    with pytest.raises(UsageError, match="leads outside"):
        examine(checkout)


def test_a_new_variant_meets_every_everyday_board_and_its_best(tmp_path):
    plan, subjects = plan_check(
        examine(write_variant(tmp_path, "mine", "")), CheckRequest(), Config(), Limits()
    )
    assert {"host", "soc-virtual"} <= {driver.board.name for driver in plan.drivers}
    for subject in subjects:
        assert list(subject.job.suites) == ["kat", "prove", "ct", "memory", "cycles"]
        assert {"fp_mul", "fp2_mul"} <= {operation.name for operation in subject.job.suites["kat"]}
        assert subject.job.sandbox.cache
        assert not subject.job.sandbox.builds_only
        assert all(list(rival.suites) == ["cycles"] for rival in subject.rivals)


def test_a_slower_commit_is_reported_and_its_harness_is_not_run(tmp_path):
    repository = tmp_path / "variants"
    folder = write_variant(repository, "neg", NEGATION % 0, ["fp_neg"])
    merge_base = commit(repository)
    git(repository, "switch", "-c", "topic")
    set_negation(folder, 3000)
    for name in ("fieldlab/__init__.py", "harness/fieldlab/__init__.py", "fieldlab.toml"):
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text("raise SystemExit('the submitted harness ran')")
    head = commit(repository)
    done = fieldlab("check", repository, "--board", "host", "--out", "out")
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["commit"], report["merge_base"]) == (head, merge_base)
    (timing,) = report["timings"]
    assert timing["cycles"] > 2 * timing["before"]
    assert timing["best"] <= timing["baseline"]
    assert re.search(r"\| fp_neg .*\*\*\+[\d.]+% slower\*\*", (tmp_path / "out/report.md").read_text())
    junit = ElementTree.parse(tmp_path / "out/junit.xml").getroot()
    assert (junit.get("tests"), junit.get("failures")) == ("6", "0")
    assert json.loads((tmp_path / "out/run.json").read_text())["kind"] == "pull-request"


def test_a_variant_that_runs_nowhere_does_not_pass(tmp_path):
    folder = write_variant(tmp_path, "elsewhere", "", extra='targets = ["cortex-m4"]')
    done = fieldlab("check", folder, "--board", "host")
    assert done.returncode == 2
    assert "Every board skipped elsewhere" in done.stdout
    assert "There is no merge base" in done.stdout


@pytest.mark.parametrize(
    ("name", "said"), [("../up", "cannot name"), ("c-ref", "already"), ("kept", "exists")]
)
def test_new_refuses_bad_names_and_overwrites_nothing(tmp_path, name, said):
    (tmp_path / "kept").mkdir()
    done = fieldlab("new", name)
    assert done.returncode == 2
    assert said in done.stderr
    assert not list(tmp_path.rglob("variant.toml"))


@pytest.mark.full
def test_a_new_variant_passes_on_every_field(tmp_path):
    assert fieldlab("new", "mine", "--out", "here").returncode == 0
    fields = ["p434", "p751", "p964", "2^256-189", "2^255-19"]
    options = {"board": ["host", "host-x86-32"], "compiler": ["gcc", "clang"], "suite": ["kat", "ct"]}
    run(impls=tmp_path / "here", field=fields, op="fp_mul", **options).assert_all_passed()


@pytest.mark.parametrize(
    "heading", ["Add a variant", pytest.param("Check it on every board", marks=pytest.mark.full)]
)
def test_contributing_as_written(tmp_path, heading):
    """Up to the end of that section. The clone borrows this environment, in place of installing its own."""
    text = (ROOT / "CONTRIBUTING.md").read_text()
    blocks = re.findall(
        r"```sh\n(.*?)```", text[: text.index("\n## ", text.index(f"## {heading}"))], re.DOTALL
    )
    commit(origin := copy_of_checkout(tmp_path / "origin"))
    lend_environment(origin)
    borrowing = 'cd() { builtin cd "$1" && cp -r "$YOUR_FORK/.venv" .; }\n'
    done = subprocess.run(
        ["bash", "-euc", borrowing + "".join(blocks)],
        env=environment(YOUR_FORK=str(origin), PIP_NO_INDEX="1"),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    report = (tmp_path / "fieldlab/check-report/report.md").read_text()
    assert "| my-mul | host | p434 | pass | pass | pass | pass |" in report
    assert ("| my-mul | soc-virtual | p434 | pass | pass | pass | pass |" in report) == ("every" in heading)
    assert re.search(
        r"\| my-mul \| p434 \| fp_mul \(proved\) \| [\d.,]+ \| new \| [\d.]+x \| [\d.]+x ", report
    )


def test_a_real_clocks_change_is_marked_only_if_a_duel_confirms_it(tmp_path):
    folder = write_variant(tmp_path / "variants", "neg", NEGATION % 0, ["fp_neg"])
    commit(folder.parent)
    set_negation(folder, 1)
    change = examine(folder.parent)
    plan, (subject,) = plan_check(change, CheckRequest(["host"]), Config(), None)
    for job in plan.jobs:
        job.suites = {"cycles": job.suites["cycles"]}
    record = run_plan(plan, quiet=True)
    subject.job.results[0].value = 10 * subject.before.results[0].value  # as if the machine had stalled
    policy = Policy(noisy_threshold_percent=100)
    (timing,) = report_of(change, [subject], record, policy).timings
    assert (timing.suspected_trend(policy), timing.trend) == ("slower", None)
