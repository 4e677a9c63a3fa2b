"""The C variants under the ordinary suites."""

import shutil

import pytest

import support

FULL = pytest.mark.full
PRODUCT = ["fp_add", "fp_sub", "fp_neg", "fp_mul", "fp_encode", "fp_decode"]
GENERAL = [*PRODUCT, "fp_half", "fp_sqr", "fp2_mul", "fp2_sqr"]
HOME = {
    "p771": ["iffm-minus", "iffm-minus-mp", "effm", "ffm1", "ffm2", "barrett"],
    "p768": ["iffm-o-plus", "iffm-o-plus-mp"],
    "p752": ["iffm-e-plus", "iffm-e-plus-mp"],
}


def passes(**selection):
    support.run(**selection).assert_all_passed()


# Between them these take whole digits, limbs and split products, in both widths of word.
@pytest.mark.parametrize(
    ("board", "variant", "field"),
    [
        pytest.param("host", "g-iffm", "p751", marks=FULL),
        ("host-x86-32", "g-iffm", "p434"),
        pytest.param("host", "g-iffm-split32", ["p434", "p751"], marks=FULL),
    ],
)
def test_g_iffm(board, variant, field):
    passes(board=board, variant=variant, field=field, op=GENERAL, suite=["kat", "ct"])


@pytest.mark.parametrize(
    ("board", "variant"), [("host", "g-iffm"), ("host", "mont-split32"), ("m4-virtual", "g-iffm")]
)
@FULL
def test_the_reduction_is_timed_alone(board, variant):
    outcome = support.run(
        board=board, variant=variant, baseline=variant, field="p503", op="fp_mul", suite="cycles"
    )
    reduction = outcome.value("reduction_cycles")
    assert reduction > 0
    if board != "host":  # the one that is deterministic
        assert 0.1 < reduction / outcome.value(op="fp_mul") < 0.6


@pytest.mark.full
def test_the_split_baseline():
    passes(board="host", variant="mont-split32", field="p434", op=[*GENERAL, "wide"], suite="kat")


@pytest.mark.parametrize(
    ("variant", "field"),
    [
        ("iffm-minus-mp", "p771"),
        ("iffm-o-plus", "p768"),
        pytest.param("iffm-e-plus", "p752", marks=FULL),
        pytest.param("ffm2", "p752", marks=FULL),
    ],
)
def test_iffm_and_its_baselines(variant, field):
    passes(board="host-x86-32", variant=variant, field=field, op=PRODUCT, suite="kat")


@pytest.mark.parametrize(
    ("variant", "reason"),
    [
        ("g-iffm", "F*(p+1) = R^n"),
        ("iffm-minus", "p = 2*R^2-1"),
        ("iffm-e-plus-mp", "p = R^2+1"),
        ("ffm2", "f*2^x*b^y"),
        ("mont-split32", "p = -1 mod 2^64"),
    ],
)
def test_a_prime_of_the_wrong_shape_skips_with_the_reason(variant, reason):
    check = support.run(board="host", variant=variant, field="csidh512", suite="kat").check(variant=variant)
    assert check["verdict"] == "skip"
    assert reason in check["detail"]


@pytest.mark.parametrize(
    ("operation", "problem", "sound", "faulty"),
    [
        # As published: one chain of carries, which is right for all but a lazy digit.
        (
            "fp_add",
            "right value, but outside the range",
            "second = carry_digit(digit(out, j), sum, second, j);",
            "copy(digit(out, j), sum);",
        ),
        pytest.param(
            "fp_neg",
            "wrong value",
            "borrow = borrow_digit(digit(out, j), difference, borrow, j);",
            "copy(digit(out, j), difference);",
            marks=FULL,
        ),
    ],
)
def test_leaving_the_lazy_range_is_caught(tmp_path, operation, problem, sound, faulty):
    folder = shutil.copytree(support.ROOT / "impls/iffm", tmp_path / "faulty")
    source = folder / "general/linear.c"
    source.write_text(source.read_text().replace(sound, faulty))
    (folder / "variant.toml").write_text(
        '[[variant]]\nname = "faulty"\ngenerator = "generate.py"\noptions = { method = "general" }\n'
        'provides = ["fp_add", "fp_sub", "fp_neg", "fp_half"]\nsources = ["general/linear.c"]\n'
    )
    outcome = support.run(
        board="host-x86-32", impls=folder, variant="faulty", field="p503", op=operation, suite="kat"
    )
    assert outcome.status == 1
    assert f"{operation}: {problem}" in outcome.check(variant="faulty")["detail"]


@FULL
@pytest.mark.parametrize(
    ("board", "compiler", "fields"),
    [
        ("host", "gcc", ["p434", "p964"]),
        ("host", "clang", ["p610", "p771"]),
        ("host-x86-32", "gcc", ["p751", "sqisign505"]),
        ("host-x86-32", "clang", ["p503", "p765"]),
    ],
)
def test_g_iffm_on_every_prime_that_fits(board, compiler, fields):
    passes(board=board, compiler=compiler, variant="g-iffm", field=fields, op=GENERAL, suite=["kat", "ct"])


@FULL
@pytest.mark.parametrize(
    ("variant", "field"), [("g-iffm", "p610"), ("g-iffm-split32", "p503"), ("mont-split32", "p434")]
)
def test_sike(variant, field):
    passes(board="host", variant=variant, field=field, suite="kem")


@FULL
@pytest.mark.parametrize(
    ("field", "board", "compiler"),
    [
        ("p771", "host", "clang"),
        ("p768", "m4-virtual", "gcc"),
        ("p752", "a8-virtual", "clang"),
        ("p752", "soc-virtual", "gcc"),
    ],
)
def test_iffm_on_every_board(field, board, compiler):
    passes(board=board, compiler=compiler, variant=HOME[field], field=field, op=PRODUCT, suite=["kat", "ct"])


@FULL
@pytest.mark.parametrize(
    ("board", "field"), [("m4-virtual", "p751"), ("a8-virtual", "p503"), ("soc-virtual", "p434")]
)
def test_g_iffm_on_every_twin(board, field):
    passes(board=board, variant="g-iffm", field=field, op=GENERAL, suite=["kat", "ct"])


@FULL
@pytest.mark.parametrize(
    ("variant", "field"),
    [
        (["iffm-minus", "iffm-minus-mp", "effm"], ["2^521-1", "2*(2^36*3^19)^2-1"]),
        (["iffm-o-plus", "iffm-o-plus-mp"], "2*(2^30*3^21)^2+1"),
    ],
)
def test_iffm_on_other_primes_of_the_shape(variant, field):
    passes(board=["host", "host-x86-32"], variant=variant, field=field, op=PRODUCT, suite="kat")
