/* An element x is stored as x * R mod p, with R = 2^(FP_WORD_BITS * FP_WORDS), least significant word
 * first and always in [0, p). No branch or address may depend on an operand. */
#include <fieldlab/ct.h>
#include <fieldlab/fp.h>

/* Returns the low word of a * b + c + carry, and leaves the high word in carry. It cannot overflow. */
static inline fp_word multiply_add(fp_word a, fp_word b, fp_word c, fp_word *carry) {
    const fp_dword sum = (fp_dword)a * b + c + *carry;
    *carry = (fp_word)(sum >> FP_WORD_BITS);
    return (fp_word)sum;
}

/* out = a * b / R mod p. out may be a or b. */
void fp_mul(fp *out, const fp *a, const fp *b) {
    /* (top, t) stays below 2p. */
    fp_word t[FP_WORDS] = {0}, top = 0;
    for (int i = 0; i < FP_WORDS; i++) {
        /* Adding q * p clears the lowest word of t + a * b[i], which is then dropped. */
        fp_word product_carry = 0, reduction_carry = 0;
        const fp_word lowest = multiply_add(a->w[0], b->w[i], t[0], &product_carry);
        const fp_word q = lowest * FP_MU;
        multiply_add(q, FP_P[0], lowest, &reduction_carry);
        for (int j = 1; j < FP_WORDS; j++) {
            const fp_word word = multiply_add(a->w[j], b->w[i], t[j], &product_carry);
            t[j - 1] = multiply_add(q, FP_P[j], word, &reduction_carry);
        }
        const fp_dword highest = (fp_dword)top + product_carry + reduction_carry;
        t[FP_WORDS - 1] = (fp_word)highest;
        top = (fp_word)(highest >> FP_WORD_BITS);
    }

    /* Subtracts p, and keeps t if the difference is negative. */
    fp_word reduced[FP_WORDS], borrow = 0;
    for (int j = 0; j < FP_WORDS; j++) {
        const fp_dword difference = (fp_dword)t[j] - FP_P[j] - borrow;
        reduced[j] = (fp_word)difference;
        borrow = (fp_word)(difference >> FP_WORD_BITS) & 1;
    }
    const fp_word keep = ct_mask(borrow & ~top);
    for (int j = 0; j < FP_WORDS; j++)
        out->w[j] = reduced[j] ^ (keep & (reduced[j] ^ t[j]));
}
