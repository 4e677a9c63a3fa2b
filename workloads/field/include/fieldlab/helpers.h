/* Small tools built on the contract alone, so they hold for any representation. */
#ifndef FIELDLAB_DERIVED_HELPERS_H
#define FIELDLAB_DERIVED_HELPERS_H

#include <fieldlab/ct.h>
#include <fieldlab/fp_extra.h>

static inline void fp_set_small(fp *out, uint8_t value) {
    const uint8_t bytes[FP_BYTES] = {value};
    fp_decode(out, bytes);
}

static inline void fp2_set_small(fp2 *out, uint8_t value) {
    fp_set_small(&out->re, value);
    fp_sub(&out->im, &out->re, &out->re);
}

static inline uint32_t fp_is_zero(const fp *a) {
    fp zero;
    fp_sub(&zero, a, a);
    return fp_equal(a, &zero);
}

/* out = a^exponent for a public, non-zero, little-endian exponent. */
void fp_pow_public(fp *out, const fp *a, const uint8_t exponent[FP_BYTES]);

#endif
