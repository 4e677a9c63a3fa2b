"""An inversion with too few steps, and the search for the operands that show it."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calls_support import lab, write_files
from fieldlab.model.oracle import inversions
from fieldlab.model.oracle.representations.montgomery import Montgomery
from fieldlab.model.workloads.contract import OPERATIONS

P = 2**255 - 19

INVERSE = """#include <fieldlab/fp.h>
#define N (FP_WORDS + 1)
void fp_inv(fp *out, const fp *a) {
    fp_word f[N] = {0}, g[N] = {0};
    fp d = {{0}}, e = {FP_R_SQUARED_LIMBS};
    for (int i = 0; i < FP_WORDS; i++) f[i] = FP_P[i], g[i] = a->w[i];
    for (int step = 0, delta = 1; step < STEPS; step++, delta++) {
        if (g[0] & 1) {
            const int swap = delta > 0;
            fp_dword sum = swap;
            for (int i = 0; i < N; i++, sum >>= FP_WORD_BITS) {
                sum += (fp_dword)g[i] + (swap ? ~f[i] : f[i]);
                if (swap) f[i] = g[i];
                g[i] = sum;
            }
            const fp old = e;
            (swap ? fp_sub : fp_add)(&e, &e, &d);
            if (swap) d = old, delta = -delta;
        }
        for (int i = 0; i < N; i++) g[i] = g[i] >> 1 | (i + 1 < N ? g[i + 1] : g[i] >> 63) << 63;
        fp_half(&e, &e);
    }
    if (f[N - 1] >> 63) fp_neg(out, &d); else *out = d;
}"""


def one_by_one(f, g, delta):
    steps = 0
    while g:
        if delta > 0 and g % 2:
            f, g, delta = g, -f, -delta
        g, delta, steps = (g + g % 2 * f) // 2, delta + 2, steps + 1
    return steps


@given(st.integers(0, P - 1), st.sampled_from([1, 2]))
def test_steps_are_counted_as_the_paper_defines_them(g, delta):
    assert inversions.divsteps(P, g, delta) == one_by_one(P, g, delta)


@pytest.mark.parametrize(("delta", "more"), [(2, 45), (1, 20)])
def test_the_search_finds_what_random_operands_never_reach(delta, more):
    rng = Random(0)
    best_random = max(one_by_one(P, rng.randrange(P), delta) for _ in range(200))
    assert one_by_one(P, inversions.most_divsteps(P, delta), delta) >= best_random + more


@pytest.mark.full
def test_an_inversion_in_fp2_gets_them_as_its_norm():
    p = 2**91 * 3**57 - 1
    form = Montgomery(p, 64)
    norms = [
        (re * re + im * im) % p for re, im in inversions.hard_operands(OPERATIONS["fp2_inv"], form, Random(0))
    ]
    assert (
        form.forms(norms[0]) == [inversions.most_divsteps(p, 2)] and inversions.most_divsteps(p, 2) in norms
    )


@pytest.mark.parametrize(("steps", "verdict"), [(590, "fail"), (738, "pass")])
def test_the_bound_for_the_other_delta_is_too_few(tmp_path, steps, verdict):
    folder = write_files(
        tmp_path / "mine", {"inv.c": INVERSE}, ["fp_inv"], f"defines = {{ STEPS = {steps} }}"
    )
    outcome = lab(folder, ["fp_inv"], field="2^255-19")
    assert outcome.check(suite="kat")["verdict"] == verdict, outcome.output
