"""A workload's operation given as a formula."""

import pytest

from support import run

MANIFEST = """\
[[operation]]
name = "dot_cube"
outputs = { out = "fp" }
inputs = { a = "fp", b = "fp" }
meaning = "meanings.py:meaning"
formula = "formulas.py:steps"
"""
FORMULAS = """\
from fieldlab.kernels.formulas import Fp, Fp2, formula

@formula
def steps(a: Fp, b: Fp) -> Fp:
    return -(a**2 * a + b * b**2)
"""


def run_workload(tmp_path, old="", new=""):
    files = {
        "workload.toml": MANIFEST,
        "formulas.py": FORMULAS,
        "meanings.py": "def meaning(a, b):\n    return 0 - a**3 - b**3\n",
    }
    (folder := tmp_path / "mine").mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text.replace(old, new))
    return run(
        workloads=folder, board="m4-virtual", variant="c-ref", field="2^255-19", op="dot_cube", suite="kat"
    )


def test_it_is_built_and_judged_by_its_meaning(tmp_path):
    run_workload(tmp_path).assert_all_passed()
    assert "dot_cube: wrong value" in run_workload(tmp_path, "return -", "return ").output


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("@formula\n", "", "formulas.py:steps is not marked with @formula"),
        (
            "b: Fp)",
            "b: Fp, c: Fp2)",
            "input fp2, but the operation dot_cube has output fp, input fp, input fp",
        ),
        ("formula =", 'sources = ["a.c"]\nformula =', "either `formula` or `sources`"),
    ],
)
def test_a_formula_that_does_not_fit_is_refused_with_the_cause(tmp_path, old, new, cause):
    outcome = run_workload(tmp_path, old, new)
    assert outcome.status != 0
    assert cause in " ".join(outcome.output.split())
