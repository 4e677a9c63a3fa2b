/* The rest of the field contract, under the rules of fp.h.
 *
 * These stand apart so that a variant which includes fp.h may have helpers of its own by the same names. */
#ifndef FIELDLAB_FP_EXTRA_H
#define FIELDLAB_FP_EXTRA_H

#include <fieldlab/fp.h>

#ifndef __ASSEMBLER__

/* out = a * b + c * d */
void fp_sop2(fp *out, const fp *a, const fp *b, const fp *c, const fp *d);

/* out = b if take_b is 1, and a if it is 0. take_b is secret and has no other value. */
void fp_select(fp *out, const fp *a, const fp *b, uint32_t take_b);

/* Returns 1 if a and b have the same value, whatever their stored forms, and otherwise 0. */
uint32_t fp_equal(const fp *a, const fp *b);

/* For a little-endian integer below p, decodes it and returns 1. For any other, sets out to 0 and returns 0.
 * The result is as secret as the input. No aliasing. */
uint32_t fp_decode_checked(fp *out, const uint8_t in[FP_BYTES]);

#endif
#endif
