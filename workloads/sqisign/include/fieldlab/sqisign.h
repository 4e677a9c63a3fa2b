/* Verification of SQIsign 3.0 signatures at levels I, III and V.
 *
 * This is benchmark code, not an audited library. Every input is public, and the time depends on it. */
#ifndef FIELDLAB_SQISIGN_H
#define FIELDLAB_SQISIGN_H

#include <fieldlab/fp.h>
#include <fieldlab/sqisign_params.h>

#define SQISIGN_PUBLIC_KEY_BYTES (2 * FP_BYTES + 1)
#define SQISIGN_SIGNATURE_BYTES (2 * FP_BYTES + 4 * SQISIGN_ENTRY_BYTES + SQISIGN_CHALLENGE_BYTES + 2)

/* Returns 1 if signed_message is a valid signature followed by its message, and otherwise 0. Any bytes and
 * any lengths are allowed. */
uint32_t sqisign_verify(const uint8_t *public_key, uint32_t key_length, const uint8_t *signed_message,
                        uint32_t signed_length);

#endif
