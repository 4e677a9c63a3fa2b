"""The operations of fp_extra.h: derived for every representation, and caught when wrong."""

import pytest

from support import run, write_variant

PRIME = "2^255-19"
OPERATIONS = ["fp_sop2", "fp_select", "fp_equal", "fp_decode_checked"]

SOURCE = """\
#include <fieldlab/fp_extra.h>
#include <string.h>

void fp_sop2(fp *out, const fp *a, const fp *b, const fp *c, const fp *d) {{
    fp x, y;
    {sop2}
    fp_mul(&y, c, d);
    fp_add(out, &x, &y);
}}

void fp_select(fp *out, const fp *a, const fp *b, uint32_t take_b) {{
    for (int i = 0; i < FP_WORDS; i++)
        out->w[i] = {select} ? b->w[i] : a->w[i];
}}

uint32_t fp_equal(const fp *a, const fp *b) {{
    uint8_t x[FP_BYTES], y[FP_BYTES];
    fp_encode(x, a);
    fp_encode(y, b);
    {equal}
}}

uint32_t fp_decode_checked(fp *out, const uint8_t in[FP_BYTES]) {{
    static const uint8_t p[FP_BYTES] = FP_P_BYTES, zero[FP_BYTES];
    int i = FP_BYTES - 1;
    while (i > 0 && in[i] == p[i])
        i--;
    {decode}
}}
"""
REFUSE = "fp_decode(out, zero); return 0;"
RIGHT = {
    "sop2": "fp_mul(&x, a, b);",
    "select": "take_b",
    "equal": "return !memcmp(x, y, FP_BYTES);",
    "decode": "fp_decode(out, in[i] < p[i] ? in : zero); return in[i] < p[i];",
}
WRONG = {
    "plain": {
        "sop2": "fp_mul(out, a, b); x = *out;",  # spoils c or d where it is also the output
        "select": "1",
        "equal": "return !memcmp(a, b, sizeof *a);",
        "decode": "fp_decode(out, in[i] < p[i] ? in : zero); return in[i] <= p[i];",
    },
    "one-word": {
        "sop2": "fp_mul(&x, a, b); x.w[0] ^= x.w[1] == (fp_word)-1;",
        "select": "take_b && i != 2",
        "equal": "memcpy(x + 12, y + 12, 4); return !memcmp(x, y, FP_BYTES);",
        "decode": f"if (i / 4 == 3) {{ {REFUSE} }} {RIGHT['decode']}",
    },
}


def test_wrong_ones_are_caught_and_right_ones_pass(tmp_path):
    for name, bodies in {"right": RIGHT, **WRONG}.items():
        write_variant(tmp_path / "all", name, SOURCE.format(**bodies), OPERATIONS, 'range = "2p"')
    outcome = run(impls=tmp_path / "all", board="m4-virtual", field=PRIME, suite="kat", op=OPERATIONS)
    assert outcome.check(variant="right")["verdict"] == "pass", outcome.output
    for name in WRONG:
        assert [example["op"] for example in outcome.check(variant=name)["counterexamples"]] == OPERATIONS


OWN_HELPERS = """\
static int fp_equal(fp_word a, fp_word b) { return a == b; }
const fp *fp_select(const fp *only) { return only; }

void fp_sqr(fp *out, const fp *a) {
    if (fp_equal(1, 1))
        fp_mul(out, fp_select(a), a);
}
"""


@pytest.mark.full
def test_they_are_derived_for_a_variant_that_uses_their_names_for_its_own_helpers(tmp_path):
    folder = write_variant(tmp_path, "mine", OWN_HELPERS, ["fp_sqr"], 'range = "2p"')
    suites, operations = ["kat", "ct"], [*OPERATIONS, "fp_sqr"]
    run(impls=folder, board="m4-virtual", field=PRIME, suite=suites, op=operations).assert_all_passed()


@pytest.mark.full
@pytest.mark.parametrize("variant", ["c-ref", "g-iffm", "rns-sim"])
def test_they_are_derived_for_each_kind_of_representation(variant):
    run(board="host", variant=variant, field="p503", suite=["kat", "ct"], op=OPERATIONS).assert_all_passed()
