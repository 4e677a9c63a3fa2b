/* Reads a key and a signature, recovers the commitment curve and compares the hash. */
#include "steps.h"
#include <fieldlab/shake256.h>

struct public_key {
    uint8_t a[2 * FP_BYTES], hint;
};

struct signature {
    uint8_t auxiliary_a[2 * FP_BYTES], matrix[4 * SQISIGN_ENTRY_BYTES], challenge[SQISIGN_CHALLENGE_BYTES];
    uint8_t auxiliary_hint, challenge_hint;
};

_Static_assert(sizeof(struct signature) == SQISIGN_SIGNATURE_BYTES, "the structs are the encodings");

static bool has_bit_among(const uint8_t *number, int start, int end) {
    for (int i = start; i < end; i++)
        if (bit_of(number, i))
            return true;
    return false;
}

/* Entries are below the order. A matrix and its negative give one kernel, and only one is allowed: the first
 * entry that differs from its own negative must be below half the order. */
static bool is_canonical(const uint8_t *matrix) {
    bool has_sign = false;
    for (int i = 0; i < 4; i++) {
        const uint8_t *const entry = matrix + i * SQISIGN_ENTRY_BYTES;
        if (has_bit_among(entry, RESPONSE_ORDER_BITS, 8 * SQISIGN_ENTRY_BYTES))
            return false;
        if (!has_sign && has_bit_among(entry, 0, RESPONSE_ORDER_BITS - 1)) {
            if (bit_of(entry, RESPONSE_ORDER_BITS - 1))
                return false;
            has_sign = true;
        }
    }
    return true;
}

static bool read_curve(affine_curve *e, const uint8_t bytes[2 * FP_BYTES]) {
    fp2 a;
    return sqisign_decode(&a, bytes) && sqisign_set_curve(e, &a);
}

static bool recover_commitment(fp2 *a, const struct public_key *key, const struct signature *signature) {
    affine_curve curves[2];
    edwards halves[2][2];
    return is_canonical(signature->matrix) && read_curve(&curves[0], key->a) &&
           read_curve(&curves[1], signature->auxiliary_a) &&
           sqisign_challenge(&curves[0], key->hint, signature->challenge) &&
           sqisign_generators(halves[0], &curves[0], signature->challenge_hint, signature->matrix) &&
           sqisign_generators(halves[1], &curves[1], signature->auxiliary_hint, NULL) &&
           sqisign_commitment(a, halves, curves);
}

uint32_t sqisign_verify(const uint8_t *public_key, uint32_t key_length, const uint8_t *signed_message,
                        uint32_t signed_length) {
    if (key_length != SQISIGN_PUBLIC_KEY_BYTES || signed_length < SQISIGN_SIGNATURE_BYTES)
        return 0;
    const struct signature *const signature = (const struct signature *)signed_message;
    fp2 a;
    if (!recover_commitment(&a, (const struct public_key *)public_key, signature))
        return 0;

    uint8_t commitment[2 * FP_BYTES], challenge[SQISIGN_CHALLENGE_BYTES];
    fp_encode(commitment, &a.re);
    fp_encode(commitment + FP_BYTES, &a.im);
    fieldlab_shake256 hash = {0};
    fieldlab_shake256_absorb(&hash, (const uint8_t *)"SQI", 3);
    fieldlab_shake256_absorb(&hash, public_key, key_length);
    fieldlab_shake256_absorb(&hash, commitment, sizeof commitment);
    fieldlab_shake256_absorb(&hash, signed_message + SQISIGN_SIGNATURE_BYTES,
                             signed_length - SQISIGN_SIGNATURE_BYTES);
    fieldlab_shake256_squeeze(&hash, challenge, sizeof challenge);
    return ct_bytes_equal(challenge, signature->challenge, sizeof challenge);
}
