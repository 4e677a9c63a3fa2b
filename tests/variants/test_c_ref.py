import pytest

from fieldlab.model.fields import named_fields
from support import run

ARITHMETIC = ["fp", "wide", "fp2", "curve"]


@pytest.mark.parametrize(
    ("board", "field", "ops"),
    [
        ("host", "p434", ARITHMETIC),
        ("host", "2^128-173", ["fp", "wide"]),  # the smallest size, with a full top word
        pytest.param("host", "2^128-173", ARITHMETIC, marks=pytest.mark.full),
        ("host-x86-32", "csidh512", ["fp", "wide", "fp2"]),  # no zero words
        ("host-x86-32", "2^2048-1557", ["fp_add", "fp_half", "fp_mul", "fp_sqr", "fp_encode"]),
        ("m4-virtual", "2^127+45", ARITHMETIC),
        ("a8-virtual", "2^127+45", ARITHMETIC),
        ("soc-virtual", "p434", ["fp_add", "fp_mul"]),
    ],
)
def test_c_ref_is_right(board, field, ops):
    outcome = run(board=board, variant="c-ref", field=field, suite="kat", op=ops)
    outcome.assert_all_passed()


def test_where_p_is_1_mod_4_roots_work_and_fp2_skips():
    outcome = run(
        board="host-x86-32", variant="c-ref", field="2^224-2^96+1", suite="kat", op=["fp", "fp2_mul"]
    )
    outcome.assert_all_passed()
    assert "fp_sqrt" in outcome.check()["detail"]
    assert "p = 1 mod 4" in outcome.check(op="fp2_mul", verdict="skip")["detail"]


@pytest.mark.full
def test_compilers_and_levels_are_a_dimension():
    boards = ["host-x86-32", "m4-virtual", "a8-virtual", "soc-virtual"]
    common = {"variant": "c-ref", "field": "2^127+45", "suite": "cycles", "op": "fp_mul"}
    cross = run(board=boards, compiler="clang", **common)
    cross.assert_all_passed()
    assert {row["compiler"].split()[0] for row in cross.results()} == {"clang"}
    levels = run(board="a8-virtual", opt=["O0", "2"], **common)
    slow, fast = levels.results()
    assert (slow["flags"][:3], fast["flags"][:3]) == ("-O0", "-O2") and slow["value"] > 2 * fast["value"]


@pytest.mark.full
@pytest.mark.parametrize("field", named_fields())
def test_c_ref_on_every_named_field(field):
    """What c-ref itself defines, in both widths of word. The nightly profile has the derived operations."""
    operations = ["fp_add", "fp_sub", "fp_half", "fp_mul", "fp_sqr", "fp_decode"]
    boards = ["host", "host-x86-32"]
    run(board=boards, variant="c-ref", field=field, suite="kat", op=operations).assert_all_passed()
