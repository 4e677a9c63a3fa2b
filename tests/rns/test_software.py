"""rns-sim and rns-avx2. Most of these run below the level of a run, whose host budgets take minutes."""

import contextlib
import shutil
from pathlib import Path
from random import Random

import pytest

import support
from fieldlab.base import paths
from fieldlab.base.config import load_config
from fieldlab.boards.driver import driver_for
from fieldlab.boards.facts import load_boards
from fieldlab.build.image import build_image
from fieldlab.build.layers import compose
from fieldlab.build.toolchain import Toolchain
from fieldlab.build.variants import load_variants
from fieldlab.model.fields import parse_field
from fieldlab.model.workloads.contract import OPERATIONS, operations_named
from fieldlab.suites.common.bench import Cases, open_bench
from fieldlab.suites.common.judge import Judge
from fieldlab.suites.common.vectors import operand_pool

BUILDS = [("host", "rns-sim"), ("host", "rns-avx2"), ("host-x86-32", "rns-sim")]
QUICK_OPERATIONS = [each for each in operations_named(["fp", "fp2", "curve"]) if not each.is_slow]


@contextlib.contextmanager
def bench_for(board, variant, field="p503", impls=()):
    driver = driver_for(load_boards(load_config())[board])
    target = driver.board.instruction_set
    if variant == "rns-avx2" and (target.name != "x86-64" or "avx2" not in Path("/proc/cpuinfo").read_text()):
        pytest.skip("this processor has no AVX2")
    composition = compose(load_variants(impls)[variant], parse_field(field), target)
    with open_bench(driver, build_image(composition, Toolchain(target), driver)) as bench:
        yield bench


def first_problem(bench, operation, count=120):
    rng = Random(operation.name)
    columns = [operand_pool(bench.shape(each.kind), count, rng) for each in operation.inputs]
    finding = Judge(bench, Cases.listed(operation, list(zip(*columns, strict=True))), 1).first_finding()
    return finding and finding.problem


@pytest.mark.parametrize(("board", "variant"), BUILDS)
def test_operations_are_right_and_in_range(board, variant):
    with bench_for(board, variant) as bench:
        problems = {operation.name: first_problem(bench, operation) for operation in QUICK_OPERATIONS}
    assert problems == dict.fromkeys(problems)


@pytest.mark.parametrize(("board", "variant"), BUILDS)
def test_reduction_matches_the_model_bit_for_bit(base_of, board, variant):
    """A product with 1 reduces any integer, so this reaches every k and the limits of either sign."""
    base, rng = base_of("p503"), Random(0)
    limit = base.product * 499 // 1000
    integers = [limit, -limit, 0, -1, *(rng.randrange(-limit, limit) for _ in range(100))]
    for k in range(base.channels + 1):
        full = rng.sample(base.moduli, k)
        integers.append(
            sum(-base.product // modulus for modulus in full)
            + rng.randrange(2) * base.product // base.moduli[0]
        )
    with bench_for(board, variant) as bench:
        stored = bench.representation.to_stored
        rows = [[(stored(integer),), (stored(1),)] for integer in integers]
        _, results = bench.outputs(bench.stage(Cases.listed(OPERATIONS["fp_mul"], rows)), 0, len(rows))
    assert results == [[(stored(base.reduce(integer)),)] for integer in integers]


def test_figures_are_those_of_the_model(base_of):
    base = base_of("p503")
    outcome = support.run(
        board="host", variant="rns-sim", baseline="rns-sim", field="p503", op="fp_mul", suite="cycles"
    )
    outcome.assert_all_passed()
    # The paper's n^2 + 4n, then n for the product itself, n for k Q and three for the reciprocal.
    assert outcome.value("unit_multiplications") == 22**2 + 4 * 22 + 22 + 22 + 3
    x, incomplete = 3, []
    for _ in range(10_016):
        x = base.reduce(x * (x + 1))
        incomplete.append(not 0 <= x < base.p)
    assert outcome.value("incomplete_reductions_percent") == pytest.approx(sum(incomplete[16:]) / 100)


def test_the_oracle_catches_a_sum_that_stays_lazy(tmp_path):
    folder = shutil.copytree(paths.IMPLS / "rns-sim", tmp_path / "lazy")
    for name, old, new in (("variant.toml", '"rns-', '"lazy-'), ("linear.c", "    rns_correct(out);\n", "")):
        (folder / name).write_text((folder / name).read_text().replace(old, new))
    with bench_for("host", "lazy-sim", "2^130-5", [folder]) as bench:
        assert "outside the range (-2p, 2p)" in first_problem(bench, OPERATIONS["fp_add"])
        assert first_problem(bench, OPERATIONS["fp_mul"]) is None


@pytest.mark.parametrize("field", ["p752", pytest.param("2^2048-1557", marks=pytest.mark.full)])
def test_other_primes_follow_the_size_rule(field):
    with bench_for("host", "rns-sim", field) as bench:
        for operation in operations_named(["fp"]):
            assert first_problem(bench, operation, 2 if operation.is_slow else 60) is None, operation.name


@pytest.mark.full
@pytest.mark.parametrize(
    ("board", "variant"), [*BUILDS, ("m4-virtual", "rns-sim"), ("a8-virtual", "rns-sim")]
)
def test_the_ordinary_suites_pass(board, variant):
    suites, operations = ["kat", "ct", "kem"], ["fp_sqr", "fp_half", "fp2_add", "curve"]
    support.run(
        board=board, variant=variant, baseline=variant, field="p503", suite=suites, op=operations
    ).assert_all_passed()
