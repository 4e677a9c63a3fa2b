/* Fp(i) on top of any variant's Fp. FP_DERIVE_<operation> is defined for each one needed. */
#include <fieldlab/exponents.h>
#include <fieldlab/helpers.h>

#ifdef FP_DERIVE_fp2_add
void fp2_add(fp2 *out, const fp2 *a, const fp2 *b) {
    fp_add(&out->re, &a->re, &b->re);
    fp_add(&out->im, &a->im, &b->im);
}
#endif

#ifdef FP_DERIVE_fp2_sub
void fp2_sub(fp2 *out, const fp2 *a, const fp2 *b) {
    fp_sub(&out->re, &a->re, &b->re);
    fp_sub(&out->im, &a->im, &b->im);
}
#endif

#ifdef FP_DERIVE_fp2_mul
/* Karatsuba: three products. */
void fp2_mul(fp2 *out, const fp2 *a, const fp2 *b) {
    fp cross, real, imaginary;
    fp_add(&cross, &a->re, &a->im);
    fp_add(&real, &b->re, &b->im);
    fp_mul(&cross, &cross, &real);
    fp_mul(&real, &a->re, &b->re);
    fp_mul(&imaginary, &a->im, &b->im);
    fp_sub(&out->re, &real, &imaginary);
    fp_sub(&cross, &cross, &real);
    fp_sub(&out->im, &cross, &imaginary);
}
#endif

#ifdef FP_DERIVE_fp2_sqr
/* (re + im)(re - im) + 2 re im i */
void fp2_sqr(fp2 *out, const fp2 *a) {
    fp sum, difference, doubled;
    fp_add(&sum, &a->re, &a->im);
    fp_sub(&difference, &a->re, &a->im);
    fp_add(&doubled, &a->re, &a->re);
    fp_mul(&out->im, &doubled, &a->im);
    fp_mul(&out->re, &sum, &difference);
}
#endif

#if defined(FP_DERIVE_fp2_inv) || defined(FP_DERIVE_fp2_sqrt)
static void fp2_norm(fp *out, const fp2 *a) {
    fp square;
    fp_sqr(out, &a->re);
    fp_sqr(&square, &a->im);
    fp_add(out, out, &square);
}
#endif

#ifdef FP_DERIVE_fp2_inv
/* The conjugate over the norm. */
void fp2_inv(fp2 *out, const fp2 *a) {
    fp scale;
    fp2_norm(&scale, a);
    fp_inv(&scale, &scale);
    fp_mul(&out->re, &a->re, &scale);
    fp_mul(&out->im, &a->im, &scale);
    fp_neg(&out->im, &out->im);
}
#endif

#ifdef FP_DERIVE_fp2_sqrt
/* Two exponentiations and no inversion. Let d = (re + sqrt(norm)) / 2 and t = d^((p - 3) / 4), so that
 * d t^2 = 1 or -1. With x = d t and y = im t / 2, the root is x + y i in the first case and y - x i in
 * the second. */
void fp2_sqrt(fp2 *out, const fp2 *a) {
    static const uint8_t exponent[FP_BYTES] = FP_INVERSE_SQRT_EXPONENT;
    fp d, t, x, y;
    fp2_norm(&d, a);
    fp_sqrt(&d, &d);
    fp_add(&d, &d, &a->re);
    fp_half(&d, &d);
    /* d = 0 happens only for im = 0, where the other root of the norm gives d = re. */
    fp_select(&d, &d, &a->re, fp_is_zero(&a->im));

    fp_pow_public(&t, &d, exponent);
    fp_mul(&x, &d, &t);
    fp_mul(&y, &a->im, &t);
    fp_half(&y, &y);

    fp_sqr(&t, &x);
    const uint32_t is_second_case = 1 ^ fp_equal(&t, &d);
    fp_neg(&t, &x);
    fp_cswap(&x, &t, is_second_case);
    fp_cswap(&x, &y, is_second_case);
    out->re = x;
    out->im = y;
}
#endif
