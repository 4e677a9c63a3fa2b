/* fp_extra.h for variants that leave it out. FP_DERIVE_<operation> is defined for each one needed. */
#include <fieldlab/ct.h>
#include <fieldlab/fp_extra.h>

#ifdef FP_DERIVE_fp_sop2
void fp_sop2(fp *out, const fp *a, const fp *b, const fp *c, const fp *d) {
    fp product;
    fp_mul(&product, a, b);
    fp_mul(out, c, d);
    fp_add(out, out, &product);
}
#endif

#ifdef FP_DERIVE_fp_select
void fp_select(fp *out, const fp *a, const fp *b, uint32_t take_b) {
    const fp_word mask = ct_mask(take_b);
    for (int i = 0; i < FP_WORDS; i++)
        out->w[i] = a->w[i] ^ (mask & (a->w[i] ^ b->w[i]));
}
#endif

#if defined(FP_DERIVE_fp_equal) && FP_IS_MONTGOMERY && FP_RANGE <= 2
static uint32_t is_nonzero(fp_word word) {
    return (uint32_t)(ct_barrier(word | (0 - word)) >> (FP_WORD_BITS - 1));
}

/* Zero is stored as 0 or as p. */
uint32_t fp_equal(const fp *a, const fp *b) {
    fp difference;
    fp_sub(&difference, a, b);
    fp_word from_zero = 0, from_p = 0;
    for (int i = 0; i < FP_WORDS; i++) {
        from_zero |= difference.w[i];
        from_p |= difference.w[i] ^ FP_P[i];
    }
    return 1 ^ (is_nonzero(from_zero) & (FP_RANGE == 1 || is_nonzero(from_p)));
}
#elif defined(FP_DERIVE_fp_equal)
/* Of all the forms of a value, only its encoding is sure to be unique. */
uint32_t fp_equal(const fp *a, const fp *b) {
    static const uint8_t zero[FP_BYTES];
    uint8_t bytes[FP_BYTES];
    fp difference;
    fp_sub(&difference, a, b);
    fp_encode(bytes, &difference);
    return ct_bytes_equal(bytes, zero, FP_BYTES);
}
#endif

#ifdef FP_DERIVE_fp_decode_checked
uint32_t fp_decode_checked(fp *out, const uint8_t in[FP_BYTES]) {
    static const uint8_t p[FP_BYTES] = FP_P_BYTES;
    uint32_t borrow = 0;
    for (int i = 0; i < FP_BYTES; i++)
        borrow = ((uint32_t)in[i] - p[i] - borrow) >> 31;
    const uint8_t mask = (uint8_t)ct_mask(borrow);
    uint8_t reduced[FP_BYTES];
    for (int i = 0; i < FP_BYTES; i++)
        reduced[i] = in[i] & mask;
    fp_decode(out, reduced);
    return borrow;
}
#endif
