/* Key generation and agreement. FP_DERIVE_<operation> is defined for each one needed. */
#include "walk.h"
#include <fieldlab/helpers.h>
#include <fieldlab/sike.h>

#define START_CURVE_A 6

static void decode_basis(fp2 basis[3], const uint8_t in[SIDH_PUBLIC_KEY_BYTES]) {
    for (int i = 0; i < 3; i++, in += 2 * FP_BYTES) {
        fp_decode(&basis[i].re, in);
        fp_decode(&basis[i].im, in + FP_BYTES);
    }
}

static void fp2_encode(uint8_t out[2 * FP_BYTES], const fp2 *a) {
    fp_encode(out, &a->re);
    fp_encode(out + FP_BYTES, &a->im);
}

#if defined(FP_DERIVE_sidh_keygen_a) || defined(FP_DERIVE_sidh_keygen_b)
/* One inversion serves all three points. */
static void encode_affine(uint8_t out[SIDH_PUBLIC_KEY_BYTES], const point points[3]) {
    fp2 first_two, inverse, x;
    fp2_mul(&first_two, &points[0].z, &points[1].z);
    fp2_mul(&inverse, &first_two, &points[2].z);
    fp2_inv(&inverse, &inverse);
    fp2_mul(&x, &inverse, &first_two);
    fp2_mul(&x, &x, &points[2].x);
    fp2_encode(out + 4 * FP_BYTES, &x);
    fp2_mul(&inverse, &inverse, &points[2].z);
    for (int i = 0; i < 2; i++) {
        fp2_mul(&x, &inverse, &points[1 - i].z);
        fp2_mul(&x, &x, &points[i].x);
        fp2_encode(out + 2 * i * FP_BYTES, &x);
    }
}

static void keygen(uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], const uint8_t *secret, enum side side) {
    static const uint8_t bases[2][SIDH_PUBLIC_KEY_BYTES] = {SIDH_BASIS_A, SIDH_BASIS_B};
    fp2 basis[3], a;
    point images[3];
    curve codomain;
    decode_basis(basis, bases[side == SIDE_A ? SIDE_B : SIDE_A]);
    for (int i = 0; i < 3; i++) {
        images[i].x = basis[i];
        fp2_set_small(&images[i].z, 1);
    }
    decode_basis(basis, bases[side]);
    fp2_set_small(&a, START_CURVE_A);
    isogeny_walk(&codomain, images, 3, side, &a, basis, secret);
    encode_affine(public_key, images);
}
#endif

#if defined(FP_DERIVE_sidh_agree_a) || defined(FP_DERIVE_sidh_agree_b)
/* The curve through x(P), x(Q), x(P - Q) = p, q, r has a = (1 - pq - pr - qr)^2 / (4 pqr) - p - q - r. */
static void curve_through(fp2 *a, const fp2 x[3]) {
    fp2 sum, product, t;
    fp2_add(&sum, &x[0], &x[1]);
    fp2_mul(&product, &x[0], &x[1]);
    fp2_mul(a, &sum, &x[2]);
    fp2_add(a, a, &product);
    fp2_set_small(&t, 1);
    fp2_sub(a, a, &t);
    fp2_sqr(a, a);
    fp2_mul(&product, &product, &x[2]);
    fp2_add(&product, &product, &product);
    fp2_add(&product, &product, &product);
    fp2_inv(&product, &product);
    fp2_mul(a, a, &product);
    fp2_add(&sum, &sum, &x[2]);
    fp2_sub(a, a, &sum);
}

/* j = 256 (A^2 - 3 C^2)^3 / (C^4 (A^2 - 4 C^2)), from A + 2C and 4C. */
static void j_invariant(fp2 *j, const fp2 *a24_plus, const fp2 *c24) {
    fp2 c_squared, t;
    fp2_add(&t, a24_plus, a24_plus);
    fp2_sub(&t, &t, c24);
    fp2_add(&t, &t, &t); /* (t : c24) = (A : C) */
    fp2_sqr(&t, &t);
    fp2_sqr(&c_squared, c24);
    for (int i = 0; i < 3; i++)
        fp2_sub(&t, &t, &c_squared);
    fp2_sqr(j, &t);
    fp2_mul(j, j, &t);
    for (int i = 0; i < 8; i++)
        fp2_add(j, j, j);
    fp2_sub(&t, &t, &c_squared);
    fp2_sqr(&c_squared, &c_squared);
    fp2_mul(&t, &t, &c_squared);
    fp2_inv(&t, &t);
    fp2_mul(j, j, &t);
}

static void agree(uint8_t shared[SIDH_SHARED_BYTES], const uint8_t *secret,
                  const uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], enum side side) {
    fp2 basis[3], a, j;
    curve e;
    decode_basis(basis, public_key);
    curve_through(&a, basis);
    isogeny_walk(&e, NULL, 0, side, &a, basis, secret);
    if (side == SIDE_B)
        fp2_sub(&e.c24, &e.a24_plus, &e.a24_minus);
    j_invariant(&j, &e.a24_plus, &e.c24);
    fp2_encode(shared, &j);
}
#endif

#ifdef FP_DERIVE_sidh_keygen_a
void sidh_keygen_a(uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], const uint8_t secret[SIDH_SECRET_A_BYTES]) {
    keygen(public_key, secret, SIDE_A);
}
#endif

#ifdef FP_DERIVE_sidh_keygen_b
void sidh_keygen_b(uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], const uint8_t secret[SIDH_SECRET_B_BYTES]) {
    keygen(public_key, secret, SIDE_B);
}
#endif

#ifdef FP_DERIVE_sidh_agree_a
void sidh_agree_a(uint8_t shared[SIDH_SHARED_BYTES], const uint8_t secret[SIDH_SECRET_A_BYTES],
                  const uint8_t public_key[SIDH_PUBLIC_KEY_BYTES]) {
    agree(shared, secret, public_key, SIDE_A);
}
#endif

#ifdef FP_DERIVE_sidh_agree_b
void sidh_agree_b(uint8_t shared[SIDH_SHARED_BYTES], const uint8_t secret[SIDH_SECRET_B_BYTES],
                  const uint8_t public_key[SIDH_PUBLIC_KEY_BYTES]) {
    agree(shared, secret, public_key, SIDE_B);
}
#endif
