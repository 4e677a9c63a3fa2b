/* Small tools built on the contract alone, so they hold for any representation. */
#ifndef FIELDLAB_DERIVED_HELPERS_H
#define FIELDLAB_DERIVED_HELPERS_H

#include <fieldlab/ct.h>

static inline void fp_set_small(fp *out, uint8_t value) {
    const uint8_t bytes[FP_BYTES] = {value};
    fp_decode(out, bytes);
}

static inline void fp2_set_small(fp2 *out, uint8_t value) {
    fp_set_small(&out->re, value);
    fp_sub(&out->im, &out->re, &out->re);
}

/* Compares encodings, because a representation may hold one value in several ways. */
static inline uint32_t fp_equal(const fp *a, const fp *b) {
    uint8_t a_bytes[FP_BYTES], b_bytes[FP_BYTES];
    fp_encode(a_bytes, a);
    fp_encode(b_bytes, b);
    return ct_bytes_equal(a_bytes, b_bytes, FP_BYTES);
}

static inline uint32_t fp_is_zero(const fp *a) {
    static const uint8_t zero[FP_BYTES];
    uint8_t bytes[FP_BYTES];
    fp_encode(bytes, a);
    return ct_bytes_equal(bytes, zero, FP_BYTES);
}

/* out = a if take is 1; unchanged if it is 0. */
static inline void fp_take_if(fp *out, const fp *a, uint32_t take) {
    fp copy = *a;
    fp_cswap(out, &copy, take);
}

/* out = a^exponent for a public, non-zero, little-endian exponent. */
void fp_pow_public(fp *out, const fp *a, const uint8_t exponent[FP_BYTES]);

#endif
