/* Keys as bytes. FP_DERIVE_<operation> is defined for each operation needed. */
#include "internal.h"
#include <string.h>

/* Keys carry this factor whatever the variant's own representation is. */
static const uint8_t key_factor[FP_BYTES] = CSIDH_KEY_FACTOR_BYTES;

/* Returns 0 for a key of p or more, and for the singular curves A = 2 and A = -2. */
static inline uint32_t decode_curve(fp_curve *e, const uint8_t key[CSIDH_KEY_BYTES]) {
    const uint32_t is_reduced = fp_decode_checked(&e->a, key);
    fp_decode(&e->c, key_factor);
    fp_add(&e->c, &e->c, &e->c);
    fp_add(&e->a, &e->a, &e->c);
    fp_add(&e->c, &e->c, &e->c);
    return made_public(is_reduced & (1 ^ fp_is_zero(&e->a)) & (1 ^ fp_equal(&e->a, &e->c)));
}

#ifdef FP_DERIVE_csidh_validate
uint32_t csidh_validate(const uint8_t public_key[CSIDH_KEY_BYTES]) {
    fp_curve e;
    return decode_curve(&e, public_key) && csidh_is_supersingular(&e);
}
#endif

#if defined(FP_DERIVE_csidh_keygen) || defined(FP_DERIVE_csidh_agree)
/* For a valid key. `out` stays as it is if the secret is refused. */
static uint32_t apply_secret(uint8_t *out, const uint8_t *secret, const uint8_t *key, const uint8_t *seed) {
    fp_curve e;
    decode_curve(&e, key);
    if (!csidh_act(&e, secret, seed))
        return 0;
    fp a, t;
    montgomery_coefficient(&a, &e);
    fp_inv(&t, &e.c);
    fp_mul(&a, &a, &t);
    fp_decode(&t, key_factor);
    fp_mul(&a, &a, &t);
    fp_encode(out, &a);
    return 1;
}
#endif

#ifdef FP_DERIVE_csidh_keygen
uint32_t csidh_keygen(uint8_t public_key[CSIDH_KEY_BYTES], const uint8_t secret[CSIDH_SECRET_BYTES],
                      const uint8_t seed[CSIDH_SEED_BYTES]) {
    static const uint8_t start[CSIDH_KEY_BYTES];
    memset(public_key, 0, CSIDH_KEY_BYTES);
    return apply_secret(public_key, secret, start, seed);
}
#endif

#ifdef FP_DERIVE_csidh_agree
uint32_t csidh_agree(uint8_t shared[CSIDH_KEY_BYTES], const uint8_t secret[CSIDH_SECRET_BYTES],
                     const uint8_t public_key[CSIDH_KEY_BYTES], const uint8_t seed[CSIDH_SEED_BYTES]) {
    memset(shared, 0, CSIDH_KEY_BYTES);
    return csidh_validate(public_key) && apply_secret(shared, secret, public_key, seed);
}
#endif
