import re

import pytest

from fieldlab.base.config import Config
from fieldlab.boards.driver import Watcher
from fieldlab.run.plan import RunRequest, make_plan
from fieldlab.run.recording import run_plan
from fieldlab.suites.common.leaks import welch_t
from support import run, write_variant

BOARDS = ["host", "host-x86-32", "m4-virtual", "a8-virtual", "soc-virtual"]

# Right answers, one with a secret branch and one with a secret index.
LEAKY = """
static volatile uint8_t table[256];
__attribute__((noinline)) static void dawdle(const fp *a) {
    if (a->w[0] == 0)
        for (int i = 0; i < 200; i++) table[i] = 0;
}
void fp_neg(fp *out, const fp *a) { static const fp zero; dawdle(a); fp_sub(out, &zero, a); }
void fp_sqr(fp *out, const fp *a) { table[a->w[1] & 0xff] = 1; fp_mul(out, a, a); }
"""


@pytest.fixture
def leaky(tmp_path):
    return write_variant(tmp_path, "leaky", LEAKY, ["fp_neg", "fp_sqr"])


@pytest.mark.parametrize("board", BOARDS)
def test_leaky_controls_fail_with_their_place_and_c_ref_passes(board, leaky):
    common = {"impls": leaky, "board": board, "field": "p434", "suite": "ct"}
    branch = run(**common, variant=["leaky", "c-ref"], op=["fp_add", "fp_neg", "fp_mul", "fp_cswap"])
    assert branch.check(variant="c-ref")["verdict"] == "pass"
    detail = branch.check(variant="leaky", verdict="fail")["detail"]
    assert re.match(r"fp_neg: a branch depends on a secret at 0x[0-9a-f]+ \(dawdle\S*\+0x", detail), detail
    assert "Also leaking" not in detail

    detail = run(**common, op="fp_sqr").check(verdict="fail")["detail"]
    assert re.match(r"fp_sqr: a memory address depends on a secret at 0x[0-9a-f]+ \(fp_sqr\+0x", detail), (
        detail
    )


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_whole_ladder_is_constant_time_on_the_host(compiler):
    outcome = run(board="host", variant="c-ref", field="2^91*3^57-1", suite="ct", op="all", compiler=compiler)
    outcome.assert_all_passed()
    assert "sike_decaps" in outcome.check()["detail"]


def test_the_timing_test_for_silicon_tells_leaky_from_clean(leaky):
    """On the twin, whose counter is read as silicon's is."""
    request = RunRequest(["m4-virtual"], ["leaky", "c-ref"], ["p434"], ["ct"], ["fp_neg"], impls=[leaky])
    plan = make_plan(request, Config())
    plan.drivers[0].watcher = Watcher.TIMING
    failed, passed = run_plan(plan, quiet=True).checks
    assert (failed.verdict, passed.verdict) == ("fail", "pass")
    assert re.search(r"0x[0-9a-f]+ \(fp_neg\+0x\w+\): Welch's t", failed.detail)


def test_welch_t_ignores_a_few_interrupts_and_sees_a_small_shift():
    steady = [100 + i % 3 for i in range(200)]
    assert abs(welch_t(steady, [*steady[:-5], *[9000] * 5])) < 1
    assert welch_t([each + 2 for each in steady], steady) > 10


def test_a_declared_leak_is_skipped_and_labelled_with_all_that_is_built_on_it(tmp_path):
    folder = write_variant(
        tmp_path, "frank", LEAKY, ["fp_neg", "fp_sqr"], 'variable_time = ["fp_neg", "fp_sqr"]'
    )
    outcome = run(
        impls=folder, board="host", field="p434", suite=["ct", "cycles"], op=["fp_add", "fp_sqr", "fp_inv"]
    )
    outcome.assert_all_passed()
    assert [check["op"] for check in outcome.checks(variant="frank", verdict="skip")] == ["fp_sqr", "fp_inv"]
    assert [row["constant_time"] for row in outcome.results(variant="frank")] == [True, False, False]
    assert "frank (not constant-time)" in outcome.output
