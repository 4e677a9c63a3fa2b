import re
import sys

import pytest

from fieldlab import suites
from fieldlab.base.config import Config
from fieldlab.run.plan import RunRequest, make_plan
from fieldlab.run.recording import run_plan
from fieldlab.suites.common import job
from fieldlab.suites.common.suite import all_suites
from support import ROOT


@pytest.fixture
def guides_suite(tmp_path, monkeypatch):
    guide = (ROOT / "docs/suites.md").read_text().partition("## Adding a suite")[2]
    (tmp_path / "small.py").write_text(re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1])
    monkeypatch.setattr(suites, "__path__", [*suites.__path__, str(tmp_path)])
    all_suites.cache_clear()
    yield
    all_suites.cache_clear()
    sys.modules.pop("fieldlab.suites.small")


@pytest.mark.parametrize(("op", "verdict"), [("fp_add", "pass"), ("sike_decaps", "fail")])
def test_one_module_adds_a_suite_in_its_place(guides_suite, op, verdict):
    request = RunRequest(["host"], ["c-ref"], ["p434"], ["small", "memory"], [op])
    run = run_plan(make_plan(request, Config()), quiet=True)
    assert [(check.suite, check.verdict) for check in run.checks] == [("memory", "pass"), ("small", verdict)]


def test_the_suite_version_follows_the_vectors(tmp_path, monkeypatch):
    assert any((folder / "common/vectors.py").is_file() for folder in job._METHOD)
    monkeypatch.setattr(job, "_METHOD", [tmp_path])
    versions = set()
    for text in ("a = 1", "a = 22"):
        (tmp_path / "vectors.py").write_text(text)
        versions.add(job.suite_version.__wrapped__())
    assert len(versions) == 2
