/* Compiles only while the released headers keep their names, types and values. */
#include <fieldlab/ct.h>
#include <fieldlab/curve.h>
#include <fieldlab/fp.h>
#include <fieldlab/sike.h>
#include <has_type.h>

_Static_assert(FP_BITS == 434 && FP_BYTES == 55 && FP_HAS_FP2, "the prime");
_Static_assert(FP_IS_MONTGOMERY &&FP_IS_WORD_MONTGOMERY &&FP_RANGE == 2 && FP_MU == 1, "the form");
_Static_assert(FP_RADIX_BITS == 448 && FP_LIMB_BITS == FP_WORD_BITS, "the radix");
_Static_assert(FP_ZERO_WORDS == 216 / FP_WORD_BITS && FP_WORDS * sizeof(RELEASED_WORD) == 56, "the words");
_Static_assert(sizeof(fp) == 56 && sizeof(fp_wide) == 112 && sizeof(fp_dword) == 2 * sizeof(fp_word), "fp");
_Static_assert(sizeof FP_P == 56 && sizeof FP_BOUND == 56 && sizeof FP_P_PLUS_ONE == 56, "the arrays");
_Static_assert(offsetof(fp2, re) == 0 && offsetof(fp2, im) == 56, "fp2");
_Static_assert(offsetof(point, x) == 0 && offsetof(point, z) == 112, "point");
_Static_assert(offsetof(curve, a24_plus) == 0 && offsetof(curve, c24) == offsetof(curve, a24_minus), "curve");
_Static_assert(offsetof(isogeny3, difference) == 0 && offsetof(isogeny3, sum) == 112, "isogeny3");
_Static_assert(offsetof(isogeny4, scale) == 0 && offsetof(isogeny4, sum) == 224, "isogeny4");
_Static_assert(SIDH_SECRET_A_BYTES == 27 && SIDH_SECRET_B_BYTES == 28 && SIDH_SHARED_BYTES == 110, "SIDH");
_Static_assert(SIDH_PUBLIC_KEY_BYTES == 330 && SIKE_SECRET_KEY_BYTES == 374, "keys");
_Static_assert(SIKE_CIPHERTEXT_BYTES == 346 && SIKE_MESSAGE_BYTES == 16, "SIKE");

const fp released_constants[] = {{FP_P_LIMBS}, {FP_R_LIMBS}, {FP_R_SQUARED_LIMBS}};
const uint8_t released_bytes[FP_BYTES] = FP_P_BYTES;

HAS_TYPE(fp_init, void (*)(void));
HAS_TYPE(fp_add, void (*)(fp *, const fp *, const fp *));
HAS_TYPE(fp_sub, void (*)(fp *, const fp *, const fp *));
HAS_TYPE(fp_neg, void (*)(fp *, const fp *));
HAS_TYPE(fp_half, void (*)(fp *, const fp *));
HAS_TYPE(fp_mul, void (*)(fp *, const fp *, const fp *));
HAS_TYPE(fp_sqr, void (*)(fp *, const fp *));
HAS_TYPE(fp_inv, void (*)(fp *, const fp *));
HAS_TYPE(fp_sqrt, void (*)(fp *, const fp *));
HAS_TYPE(fp_is_square, uint32_t (*)(const fp *));
HAS_TYPE(fp_cswap, void (*)(fp *, fp *, uint32_t));
HAS_TYPE(fp_encode, void (*)(uint8_t *, const fp *));
HAS_TYPE(fp_decode, void (*)(fp *, const uint8_t *));
HAS_TYPE(mp_mul, void (*)(fp_wide *, const fp *, const fp *));
HAS_TYPE(fp_redc, void (*)(fp *, const fp_wide *));
HAS_TYPE(fp2_add, void (*)(fp2 *, const fp2 *, const fp2 *));
HAS_TYPE(fp2_sub, void (*)(fp2 *, const fp2 *, const fp2 *));
HAS_TYPE(fp2_mul, void (*)(fp2 *, const fp2 *, const fp2 *));
HAS_TYPE(fp2_sqr, void (*)(fp2 *, const fp2 *));
HAS_TYPE(fp2_inv, void (*)(fp2 *, const fp2 *));
HAS_TYPE(fp2_sqrt, void (*)(fp2 *, const fp2 *));
HAS_TYPE(xdbl, void (*)(point *, const point *, const curve *));
HAS_TYPE(xtpl, void (*)(point *, const point *, const curve *));
HAS_TYPE(get_3_isog, void (*)(curve *, isogeny3 *, const point *));
HAS_TYPE(eval_3_isog, void (*)(point *, const point *, const isogeny3 *));
HAS_TYPE(get_4_isog, void (*)(curve *, isogeny4 *, const point *));
HAS_TYPE(eval_4_isog, void (*)(point *, const point *, const isogeny4 *));
HAS_TYPE(sidh_keygen_a, void (*)(uint8_t *, const uint8_t *));
HAS_TYPE(sidh_keygen_b, void (*)(uint8_t *, const uint8_t *));
HAS_TYPE(sidh_agree_a, void (*)(uint8_t *, const uint8_t *, const uint8_t *));
HAS_TYPE(sidh_agree_b, void (*)(uint8_t *, const uint8_t *, const uint8_t *));
HAS_TYPE(sike_keygen, void (*)(uint8_t *, uint8_t *, const uint8_t *));
HAS_TYPE(sike_encaps, void (*)(uint8_t *, uint8_t *, const uint8_t *, const uint8_t *));
HAS_TYPE(sike_decaps, void (*)(uint8_t *, const uint8_t *, const uint8_t *));

uint32_t released_figure(void) {
    const uint32_t is_equal = ct_bytes_equal(released_bytes, released_bytes, FP_BYTES);
    return (uint32_t)(ct_mask(is_equal) & ct_barrier(6 * RELEASED_NUMBER));
}
