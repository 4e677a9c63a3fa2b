"""What a variant defines and does not list is its own, in the lab's images and in emitted code."""

import pytest

from calls_support import FIELD, lab, write_files
from support import fieldlab

HEADER = "#include <fieldlab/fp.h>\n"
# Each helper would give wrong answers if it stood in for the contract's operation, or the other way round.
BASE = {
    "own.h": HEADER + "int fp_half(int);\nextern const int xdbl;\nint offset(void);\n",
    "helpers.c": """#include "own.h"
    const int xdbl = 3;
    int fp_half(int x) { return x / 2; }
    int offset(void) { return 4; }
    int get_3_isog(void) { return 7; }
    int shared_helper(void) { return 9; }
    void fp_cswap(fp *a, fp *b, uint32_t swap) { *a = *b; }
    int write(void) { return 5; }
    __attribute__((weak)) int hook(void) { return 1; }""",
    "sqr.c": """#include "own.h"
    static int fp2_add(void) { return 6; }
    int write(void), hook(void), fp2_sub(void);
    void fp_sqr(fp *out, const fp *a) {
        fp copy;
        fp_cswap(&copy, (fp *)a, 0);
        fp_mul(out, a, &copy);
        out->w[0] += fp_half(8) + xdbl + offset() + write() + fp2_add() + hook() + fp2_sub() - 32;
    }""",
    "eight.s": ".text\n.globl fp2_sub\nfp2_sub: mov $8, %eax\nret\n",
}
TOP = {
    "neg.c": HEADER
    + """int offset(void) { return 40; }
    int hook(void) { return 2; }
    int shared_helper(void), get_3_isog(void);
    static int is_ready;
    void fp_init(void) { is_ready = 1; }
    uint32_t xtpl(void) { return 77; }
    void fp_neg(fp *out, const fp *a) {
        fp half;
        fp_half(&half, a);
        fp_add(&half, &half, &half);
        fp_sub(out, &(fp){{0}}, &half);
        out->w[0] += offset() + shared_helper() + get_3_isog() + is_ready - 57;
    }"""
}


@pytest.fixture
def variants(tmp_path):
    write_files(tmp_path / "all" / "below", BASE, ["fp_sqr"])
    figure = 'figures = [{ op = "fp_neg", metric = "mine", function = "xtpl" }]'
    write_files(tmp_path / "all" / "above", TOP, ["fp_neg"], figure, base="below")
    return tmp_path / "all"


def test_helpers_keep_their_names_whatever_the_contract_has(variants):
    ops = ["fp_neg", "fp_sqr", "fp_half", "fp_cswap", "fp2_add", "fp2_sub", "xdbl", "xtpl", "get_3_isog"]
    lab(variants, ops, variants=["above"]).assert_all_passed()
    outcome = lab(variants, ["fp_neg", "fp_half"], ["cycles"], variants=["above"], baseline="above")
    assert outcome.value("mine") == 77
    assert outcome.results(op="fp_half", inherited=True)


@pytest.mark.full
def test_the_emitted_code_keeps_them_apart_too(variants, tmp_path):
    done = fieldlab("emit", "above", "--impls", variants, "--field", FIELD, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "self-test" in done.stdout + done.stderr


def test_a_provided_operation_must_have_the_contracts_signature(tmp_path):
    folder = write_files(tmp_path / "mine", {"neg.c": HEADER + "int fp_neg(int x) { return x; }"}, ["fp_neg"])
    assert "conflicting types for 'fp_neg'" in lab(folder, ["fp_neg"]).check(suite="build")["detail"]
