"""Monte's variants in the SoC, through the ordinary suites."""

import shutil

import pytest

import support
from fieldlab.base import paths
from fieldlab.model.workloads.contract import OPERATIONS

COPROCESSORS = ["monte32", "monte64", "monte32-skip", "monte64-skip"]
# Five 32-bit words, so the 64-bit datapath pads it; p + 1 ends in two zero words of 64 bits.
SMALL = "115*2^129-1"
INVERTS_OVER_A_CACHED_WORD = """
uint32_t fp_is_square(const fp *a) {
    fp inverse = {{77}};
    (void)*(volatile fp_word *)inverse.w;
    fp_inv(&inverse, a);
    return inverse.w[0];
}"""


@pytest.mark.full
def test_every_operation_is_right_and_constant_time():
    ops = [
        "fp_add",
        "fp_sub",
        "fp_neg",
        "fp_mul",
        "fp_sqr",
        "wide",
        "fp2_add",
        "fp2_sub",
        "fp2_mul",
        "fp2_sqr",
    ]
    variants = ["monte-ise", "monte32", "monte64-skip"]
    support.run(
        board="soc-virtual", variant=variants, field=SMALL, op=ops, suite=["kat", "ct"]
    ).assert_all_passed()


def test_a_prime_with_no_zero_word_and_a_full_top_word():
    ops = ["fp_add", "fp_sub", "fp_mul", "fp_sqr", "fp_redc"]
    options = {"board": "soc-virtual", "field": "2^128-159", "suite": "kat"}
    support.run(**options, variant="monte-ise", op=ops).assert_all_passed()
    support.run(**options, variant="monte64", op=[*ops, "fp_inv"]).assert_all_passed()


@pytest.mark.full
def test_p751_meets_its_targets():
    outcome = support.run(
        board="soc-virtual", variant=["monte-ise", *COPROCESSORS], field="p751", op="fp_mul", suite="cycles"
    )
    outcome.assert_all_passed()
    assert outcome.value(variant="c-ref") >= 1.8 * outcome.value(variant="monte-ise")
    for variant, thesis in (("monte32", 1378), ("monte64", 406)):
        interval = outcome.value("unit_interval", variant=variant)
        assert 1.2 * outcome.value("unit_interval", variant=f"{variant}-skip") <= interval <= thesis
        assert interval <= outcome.value("unit_latency", variant=variant) < outcome.value(variant=variant)


@pytest.mark.parametrize(
    ("variant", "field", "reason"),
    [("monte64", "2^1279-1", "hold 1,024 bits"), ("monte64-skip", "2^255-19", "none to skip")],
)
def test_a_prime_of_the_wrong_shape_skips(variant, field, reason):
    outcome = support.run(board="soc-virtual", variant=variant, field=field, op="fp_mul", suite="kat")
    assert outcome.check(suite="kat")["verdict"] == "skip"
    assert reason in outcome.check(suite="kat")["detail"]


@pytest.mark.parametrize("dropped", ["", "accelerator_invalidate_cache();"])
def test_the_result_of_a_dma_store_is_stale_without_the_invalidation(soc, tmp_path, dropped):
    folder = shutil.copytree(paths.IMPLS / "monte", tmp_path / "copy")
    manifest, driver = folder / "variant.toml", folder / "coprocessor.c"
    manifest.write_text(manifest.read_text().replace('name = "monte', 'name = "copy'))
    driver.write_text(driver.read_text().replace(dropped, ""))
    caller = support.write_variant(tmp_path, "caller", INVERTS_OVER_A_CACHED_WORD, ["fp_is_square"])
    (caller / "variant.toml").write_text((caller / "variant.toml").read_text().replace("c-ref", "copy64"))
    with soc.bench("caller", folder, caller, field="2^128-159") as bench:
        two, half = (bench.representation.forms(value)[0] for value in (2, pow(2, -1, bench.field.p)))
        _, ((seen,),) = bench.call(OPERATIONS["fp_is_square"], [(two,)])
    assert seen == (77 if dropped else half % 2**32)


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_sike_on_the_coprocessor():
    support.run(board="soc-virtual", variant="monte64", field="p434", suite="kem").assert_all_passed()
