/* SIDH and SIKE, as in round 3 of NIST's process, for p = 2^a 3^b - 1.
 *
 * Both were broken in 2022 and are here only as a workload. They do not validate their inputs: every
 * coordinate in a public key must be below p. Operands never alias. Secrets are handled in constant time,
 * and the caller supplies all randomness. */
#ifndef FIELDLAB_SIKE_H
#define FIELDLAB_SIKE_H

#include <fieldlab/fp.h>
#include <fieldlab/sike_params.h>

#define SIDH_SECRET_A_BYTES ((SIDH_SECRET_A_BITS + 7) / 8)
#define SIDH_SECRET_B_BYTES ((SIDH_SECRET_B_BITS + 7) / 8)
#define SIDH_SHARED_BYTES (2 * FP_BYTES)
#define SIDH_PUBLIC_KEY_BYTES (6 * FP_BYTES)
#define SIKE_SECRET_KEY_BYTES (SIKE_MESSAGE_BYTES + SIDH_SECRET_B_BYTES + SIDH_PUBLIC_KEY_BYTES)
#define SIKE_CIPHERTEXT_BYTES (SIDH_PUBLIC_KEY_BYTES + SIKE_MESSAGE_BYTES)

/* Side A walks the 2-power isogeny and side B the 3-power one. A secret is little-endian, and its bits
 * beyond SIDH_SECRET_A_BITS or SIDH_SECRET_B_BITS are ignored. */
void sidh_keygen_a(uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], const uint8_t secret[SIDH_SECRET_A_BYTES]);
void sidh_keygen_b(uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], const uint8_t secret[SIDH_SECRET_B_BYTES]);

/* shared = the j-invariant that both sides reach, given the other side's public key. */
void sidh_agree_a(uint8_t shared[SIDH_SHARED_BYTES], const uint8_t secret[SIDH_SECRET_A_BYTES],
                  const uint8_t public_key[SIDH_PUBLIC_KEY_BYTES]);
void sidh_agree_b(uint8_t shared[SIDH_SHARED_BYTES], const uint8_t secret[SIDH_SECRET_B_BYTES],
                  const uint8_t public_key[SIDH_PUBLIC_KEY_BYTES]);

/* coins = the rejection secret s, then side B's secret. */
void sike_keygen(uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], uint8_t secret_key[SIKE_SECRET_KEY_BYTES],
                 const uint8_t coins[SIKE_MESSAGE_BYTES + SIDH_SECRET_B_BYTES]);

void sike_encaps(uint8_t ciphertext[SIKE_CIPHERTEXT_BYTES], uint8_t shared[SIKE_MESSAGE_BYTES],
                 const uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], const uint8_t coins[SIKE_MESSAGE_BYTES]);

/* A ciphertext that does not re-encrypt to itself gives SHAKE256(s, ciphertext): implicit rejection. */
void sike_decaps(uint8_t shared[SIKE_MESSAGE_BYTES], const uint8_t ciphertext[SIKE_CIPHERTEXT_BYTES],
                 const uint8_t secret_key[SIKE_SECRET_KEY_BYTES]);

#endif
