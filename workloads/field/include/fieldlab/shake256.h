/* SHAKE256, for any workload that lists "../field/shake256.c" among its sources. The prefix keeps it apart
 * from a wrapped library's own. Its time depends only on lengths. */
#ifndef FIELDLAB_SHAKE256_H
#define FIELDLAB_SHAKE256_H

#include <stddef.h>
#include <stdint.h>

/* Starts as all zeros. */
typedef struct {
    uint64_t lanes[25];
    size_t position;
    int is_squeezing;
} fieldlab_shake256;

/* Appends to the input. Not allowed after a squeeze. */
void fieldlab_shake256_absorb(fieldlab_shake256 *sponge, const uint8_t *bytes, size_t length);

/* Gives the next bytes of the output. */
void fieldlab_shake256_squeeze(fieldlab_shake256 *sponge, uint8_t *out, size_t length);

#endif
