/* The field contract: what every variant implements, and all that the rest of the lab relies on.
 *
 * Unless an operation says otherwise:
 *   Representation  The one that the manifest declares. By default x is stored as x * R mod p with
 *                   R = 2^(FP_WORD_BITS * FP_WORDS), least significant word first.
 *   Range           Every input may be anywhere in the declared range, by default [0, p), and every
 *                   output must lie in it.
 *   Aliasing        Operands of one type may be the same object, inputs and outputs alike. They never
 *                   overlap in part. An input that is not also an output is left unchanged.
 *   Timing          No branch, address or variable-latency instruction depends on an operand's value,
 *                   unless the manifest lists the operation under `variable_time`.
 */
#ifndef FIELDLAB_FP_H
#define FIELDLAB_FP_H

/* Generated from the prime and the manifest; docs/variants.md lists its constants. */
#include <fieldlab/params.h>

#ifndef __ASSEMBLER__

typedef struct {
    fp_word w[FP_WORDS];
} fp;

/* An unreduced product, least significant word first. */
typedef struct {
    fp_word w[2 * FP_WORDS];
} fp_wide;

/* re + im * i with i^2 = -1. A field only where FP_HAS_FP2, that is p = 3 mod 4. */
typedef struct {
    fp re, im;
} fp2;

/* Optional: runs once before any other operation, for instance to load p into an accelerator. */
void fp_init(void);

/* out = a + b */
void fp_add(fp *out, const fp *a, const fp *b);

/* out = a - b */
void fp_sub(fp *out, const fp *a, const fp *b);

/* out = -a */
void fp_neg(fp *out, const fp *a);

/* out = a / 2 */
void fp_half(fp *out, const fp *a);

/* out = a * b */
void fp_mul(fp *out, const fp *a, const fp *b);

/* out = a^2 */
void fp_sqr(fp *out, const fp *a);

/* out = 1 / a, and 0 for a = 0. */
void fp_inv(fp *out, const fp *a);

/* out = either square root of a. For a non-square, out is any element in range. */
void fp_sqrt(fp *out, const fp *a);

/* Returns 1 if a is a square, 0 included, and otherwise 0. The result is as secret as a. */
uint32_t fp_is_square(const fp *a);

/* Exchanges a and b if swap is 1 and keeps them if it is 0. swap is secret and has no other value. */
void fp_cswap(fp *a, fp *b, uint32_t swap);

/* out = a as the little-endian integer in [0, p), out of the representation. No aliasing. */
void fp_encode(uint8_t out[FP_BYTES], const fp *a);

/* out = the little-endian integer `in`, which is below p. No aliasing. */
void fp_decode(fp *out, const uint8_t in[FP_BYTES]);

/* The two halves of fp_mul, where FP_IS_WORD_MONTGOMERY. Their operands never alias across types. */

/* out = a * b as integers. With a and b in range, out < p * R. */
void mp_mul(fp_wide *out, const fp *a, const fp *b);

/* out = a / R mod p, in range, for any a < p * R. */
void fp_redc(fp *out, const fp_wide *a);

/* out = a + b */
void fp2_add(fp2 *out, const fp2 *a, const fp2 *b);

/* out = a - b */
void fp2_sub(fp2 *out, const fp2 *a, const fp2 *b);

/* out = a * b */
void fp2_mul(fp2 *out, const fp2 *a, const fp2 *b);

/* out = a^2 */
void fp2_sqr(fp2 *out, const fp2 *a);

/* out = 1 / a, and 0 for a = 0. */
void fp2_inv(fp2 *out, const fp2 *a);

/* out = either square root of a. For a non-square, out is any element in range. */
void fp2_sqrt(fp2 *out, const fp2 *a);

#endif
#endif
