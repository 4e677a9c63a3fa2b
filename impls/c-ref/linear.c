/* Operations that do not depend on the Montgomery radix. Elements lie below FP_BOUND, p or 2p.
 * In any other range they are first brought below p. */
#include "limbs.h"

#if !FP_RANGE_IS_REGULAR
#define FP_BOUND FP_P
#endif

void fp_add(fp *out, const fp *a, const fp *b) {
    FP_MAKE_REGULAR(a);
    FP_MAKE_REGULAR(b);
    fp_word sum[FP_WORDS];
    const fp_word carry = add_masked(sum, a->w, b->w, LIMB_MASK);
    reduce_once(out->w, sum, carry, FP_BOUND);
}

void fp_sub(fp *out, const fp *a, const fp *b) {
    FP_MAKE_REGULAR(a);
    FP_MAKE_REGULAR(b);
    fp_word difference[FP_WORDS];
    const fp_word borrow = subtract(difference, a->w, b->w);
    add_masked(out->w, difference, FP_BOUND, ct_mask(borrow));
}

void fp_neg(fp *out, const fp *a) {
    static const fp zero;
    fp_sub(out, &zero, a);
}

/* Adding p makes an odd value even, and (a + p) / 2 stays below the bound. */
void fp_half(fp *out, const fp *a) {
    fp_word even[FP_WORDS + 1];
    even[FP_WORDS] = add_masked(even, a->w, FP_P, ct_mask(a->w[0] & 1));
    UNROLL_CHAIN
    for (int i = 0; i < FP_WORDS; i++)
        out->w[i] = (even[i] >> 1) | ((even[i + 1] & 1) << (FP_LIMB_BITS - 1));
}
