/* The key encapsulation on top of SIDH. FP_DERIVE_<operation> is defined for each one needed. */
#include <fieldlab/ct.h>
#include <fieldlab/shake256.h>
#include <fieldlab/sike.h>
#include <string.h>

#ifdef FP_DERIVE_sike_keygen
void sike_keygen(uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], uint8_t secret_key[SIKE_SECRET_KEY_BYTES],
                 const uint8_t coins[SIKE_MESSAGE_BYTES + SIDH_SECRET_B_BYTES]) {
    uint8_t *const secret = secret_key + SIKE_MESSAGE_BYTES;
    memcpy(secret_key, coins, SIKE_MESSAGE_BYTES + SIDH_SECRET_B_BYTES);
    secret[SIDH_SECRET_B_BYTES - 1] &= 0xFF >> (8 * SIDH_SECRET_B_BYTES - SIDH_SECRET_B_BITS);
    sidh_keygen_b(public_key, secret);
    memcpy(secret + SIDH_SECRET_B_BYTES, public_key, SIDH_PUBLIC_KEY_BYTES);
}
#endif

/* SHAKE256 of `head` followed by `tail`. */
static inline void hash(uint8_t *out, size_t out_length, const uint8_t *head, size_t head_length,
                        const uint8_t *tail, size_t tail_length) {
    fieldlab_shake256 sponge = {0};
    fieldlab_shake256_absorb(&sponge, head, head_length);
    fieldlab_shake256_absorb(&sponge, tail, tail_length);
    fieldlab_shake256_squeeze(&sponge, out, out_length);
}

/* out = in xor SHAKE256(j) */
static inline void mask_message(uint8_t *out, const uint8_t *in, const uint8_t j[SIDH_SHARED_BYTES]) {
    hash(out, SIKE_MESSAGE_BYTES, j, SIDH_SHARED_BYTES, NULL, 0);
    for (int i = 0; i < SIKE_MESSAGE_BYTES; i++)
        out[i] ^= in[i];
}

#ifdef FP_DERIVE_sike_encaps
void sike_encaps(uint8_t ciphertext[SIKE_CIPHERTEXT_BYTES], uint8_t shared[SIKE_MESSAGE_BYTES],
                 const uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], const uint8_t coins[SIKE_MESSAGE_BYTES]) {
    uint8_t ephemeral[SIDH_SECRET_A_BYTES], j[SIDH_SHARED_BYTES];
    hash(ephemeral, sizeof ephemeral, coins, SIKE_MESSAGE_BYTES, public_key, SIDH_PUBLIC_KEY_BYTES);
    sidh_keygen_a(ciphertext, ephemeral);
    sidh_agree_a(j, ephemeral, public_key);
    mask_message(ciphertext + SIDH_PUBLIC_KEY_BYTES, coins, j);
    hash(shared, SIKE_MESSAGE_BYTES, coins, SIKE_MESSAGE_BYTES, ciphertext, SIKE_CIPHERTEXT_BYTES);
}
#endif

#ifdef FP_DERIVE_sike_decaps
void sike_decaps(uint8_t shared[SIKE_MESSAGE_BYTES], const uint8_t ciphertext[SIKE_CIPHERTEXT_BYTES],
                 const uint8_t secret_key[SIKE_SECRET_KEY_BYTES]) {
    const uint8_t *const secret = secret_key + SIKE_MESSAGE_BYTES;
    const uint8_t *const public_key = secret + SIDH_SECRET_B_BYTES;
    uint8_t j[SIDH_SHARED_BYTES], message[SIKE_MESSAGE_BYTES];
    sidh_agree_b(j, secret, ciphertext);
    mask_message(message, ciphertext + SIDH_PUBLIC_KEY_BYTES, j);

    uint8_t ephemeral[SIDH_SECRET_A_BYTES], reencrypted[SIDH_PUBLIC_KEY_BYTES];
    hash(ephemeral, sizeof ephemeral, message, sizeof message, public_key, SIDH_PUBLIC_KEY_BYTES);
    sidh_keygen_a(reencrypted, ephemeral);
    const uint8_t reject = (uint8_t)ct_mask(1 ^ ct_bytes_equal(reencrypted, ciphertext, sizeof reencrypted));
    for (int i = 0; i < SIKE_MESSAGE_BYTES; i++)
        message[i] ^= reject & (message[i] ^ secret_key[i]);
    hash(shared, SIKE_MESSAGE_BYTES, message, sizeof message, ciphertext, SIKE_CIPHERTEXT_BYTES);
}
#endif
