/* For code that must follow any `range` that a manifest declares. */
#ifndef FIELDLAB_RANGE_H
#define FIELDLAB_RANGE_H

#include <fieldlab/ct.h>

/* Defined where the range is neither p nor 2p. */
#ifdef FP_P_DOUBLINGS_LIMBS

/* The form of a that lies below p. Subtracts 2^k p where it can, from the largest k in the range down. */
static inline fp fp_least_form(const fp *a) {
    static const fp_word doublings[][FP_WORDS] = FP_P_DOUBLINGS_LIMBS;
    const fp_word limb_mask = (fp_word)-1 >> (FP_WORD_BITS - FP_LIMB_BITS);
    fp least = *a;
    for (unsigned k = 0; k < sizeof doublings / sizeof doublings[0]; k++) {
        fp_word less[FP_WORDS], borrow = 0;
        for (int i = 0; i < FP_WORDS; i++) {
            const fp_dword difference = (fp_dword)least.w[i] - doublings[k][i] - borrow;
            less[i] = (fp_word)difference & limb_mask;
            borrow = (fp_word)(difference >> FP_WORD_BITS) & 1;
        }
        const fp_word keep = ct_mask(borrow);
        for (int i = 0; i < FP_WORDS; i++)
            least.w[i] = less[i] ^ (keep & (less[i] ^ least.w[i]));
    }
    return least;
}

#define FP_RANGE_IS_REGULAR 0

/* Points `operand`, a `const fp *`, at a copy that lies below p. */
#define FP_MAKE_REGULAR(operand)                                                                             \
    const fp least_##operand = fp_least_form(operand);                                                       \
    operand = &least_##operand

#else

#define FP_RANGE_IS_REGULAR 1
#define FP_MAKE_REGULAR(operand) (void)0

#endif
#endif
