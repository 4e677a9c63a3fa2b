"""x86-adx and gmp, through the lab."""

import shutil
import subprocess
import sys

import pytest

from support import ROOT, environment, run, write_variant
from x86.cpu import needs_adx, needs_x86

KERNELS = [
    "fp_add",
    "fp_sub",
    "fp_mul",
    "fp_sqr",
    "fp_inv",
    "fp_cswap",
    "wide",
    "fp2_add",
    "fp2_sub",
    "fp2_mul",
    "fp2_sqr",
]
NAMED_SHAPES = ["p765z", "p771", "p752", "sqisign251", "sqisign383", "csidh512"]
ODD_PRIMES = ["2^255-19", "2^128-173", "2^128+51", "2^254-245", "2^768-825", "2^2048-1557"]


@needs_adx
def test_x86_adx_passes_every_check_and_ct_really_follows_it():
    outcome = run(board="host", variant="x86-adx", field="p434", op="all", suite=["kat", "ct", "kem"])
    outcome.assert_all_passed()
    assert all("is defined" in row["detail"] for row in outcome.checks(suite="ct", verdict="skip"))
    detail = outcome.check(suite="ct")["detail"]
    assert all(word in detail for word in ("followed through", "fp_mul", "fp2_mul", "fp_inv", "sike_decaps"))


@needs_adx
def test_ct_follows_a_secret_through_the_adx_code(tmp_path):
    leak = """void fp_neg(fp *out, const fp *a) {
        static const fp zero;
        fp square;
        fp_sqr(&square, a);
        if (square.w[1] & 1)
            __asm__ volatile("nop");
        fp_sub(out, &zero, a);
    }"""
    manifest = write_variant(tmp_path, "leaky", leak, ["fp_neg"]) / "variant.toml"
    manifest.write_text(manifest.read_text().replace("c-ref", "x86-adx"))
    outcome = run(board="host", impls=manifest.parent, field="p434", op="fp_neg", suite="ct")
    assert outcome.check(variant="leaky", suite="ct")["verdict"] == "fail"


@needs_x86
def test_a_cpu_without_adx_skips():
    haswell = """
import sys
from fieldlab import cli
from fieldlab.boards import host
host.cpu_facts = lambda cpuinfo: ("Haswell", frozenset({"bmi2", "avx2"}))
sys.exit(cli.main("run --no-store --board host --variant x86-adx --field p434 --suite kat".split()))
"""
    done = subprocess.run(
        [sys.executable, "-c", haswell], env=environment(), capture_output=True, text=True, check=False
    )
    assert "skip" in done.stdout, done.stdout + done.stderr
    assert "this CPU lacks adx" in done.stdout


@pytest.mark.full
def test_gmp_is_right_and_constant_time_where_it_says_so():
    outcome = run(board="host", variant="gmp", field="sqisign251", op=KERNELS, suite=["kat", "ct"])
    outcome.assert_all_passed()
    skipped = {row["op"] for row in outcome.checks(suite="ct", verdict="skip")}
    assert {"fp_mul", "fp_sqr", "fp2_mul"} <= skipped
    assert not {"fp_add", "fp_sub", "fp_inv", "fp_redc"} & skipped


@pytest.mark.full
def test_gmp_needs_its_declaration_of_variable_time(tmp_path):
    manifest = shutil.copytree(ROOT / "impls/gmp", tmp_path / "copy") / "variant.toml"
    manifest.write_text(
        manifest.read_text().replace('name = "gmp"', 'name = "copy"').split("variable_time")[0]
    )
    outcome = run(board="host", impls=manifest.parent, field="2^2048-1557", op="fp_mul", suite="ct")
    assert outcome.check(variant="copy", suite="ct")["verdict"] == "fail"


@pytest.mark.full
@pytest.mark.parametrize(
    ("variant", "field"),
    [
        *(pytest.param("x86-adx", field, marks=needs_adx) for field in [*NAMED_SHAPES, *ODD_PRIMES]),
        # gmp's code depends only on the spare bits of the top word: none, one, two and many.
        *(("gmp", field) for field in ["2^128-173", "2^255-19", "2^254-245", "2^128+51"]),
    ],
)
def test_a_prime_of_each_shape(variant, field):
    """The nightly profile has every named prime."""
    run(board="host", variant=variant, field=field, op=KERNELS, suite=["kat", "ct"]).assert_all_passed()
