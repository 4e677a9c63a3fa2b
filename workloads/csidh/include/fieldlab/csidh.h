/* CSIDH-512 in CTIDH's key space. This is benchmark code, not an audited library.
 *
 * A key or a shared secret is A * 2^512 mod p, little-endian, for the curve y^2 = x^3 + A x^2 + x. A secret
 * is a signed byte for each degree. The seed, as secret as the key, gives the random points; it changes the
 * time taken and never the result. Operands never alias.
 *
 * The time depends on public keys, on whether the secret is in the key space, and on coin flips whose odds
 * are the same for every secret. */
#ifndef FIELDLAB_CSIDH_H
#define FIELDLAB_CSIDH_H

#include <fieldlab/fp.h>

#define CSIDH_KEY_BYTES 64
#define CSIDH_SECRET_BYTES 74
#define CSIDH_SEED_BYTES 32

/* Returns 1 if the key is below p and its curve is supersingular, and otherwise 0. */
uint32_t csidh_validate(const uint8_t public_key[CSIDH_KEY_BYTES]);

/* Applies the secret to A = 0 and returns 1. For a secret outside the key space, gives zeros and 0. */
uint32_t csidh_keygen(uint8_t public_key[CSIDH_KEY_BYTES], const uint8_t secret[CSIDH_SECRET_BYTES],
                      const uint8_t seed[CSIDH_SEED_BYTES]);

/* Validates the other side's key, applies the secret to it and returns 1. For an invalid key, or a secret
 * outside the key space, gives zeros and 0. */
uint32_t csidh_agree(uint8_t shared[CSIDH_KEY_BYTES], const uint8_t secret[CSIDH_SECRET_BYTES],
                     const uint8_t public_key[CSIDH_KEY_BYTES], const uint8_t seed[CSIDH_SEED_BYTES]);

#endif
