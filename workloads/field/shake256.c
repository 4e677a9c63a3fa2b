/* FIPS 202, written for brevity: a scheme permutes a few dozen times. Lane (x, y) is lanes[x + 5 y]. */
#include <fieldlab/shake256.h>

#define RATE_BYTES 136

static inline uint64_t rotate(uint64_t lane, unsigned bits) {
    return lane << (bits & 63) | lane >> (-bits & 63);
}

static void theta(uint64_t lanes[25]) {
    uint64_t parity[5];
    for (int x = 0; x < 5; x++)
        parity[x] = lanes[x] ^ lanes[x + 5] ^ lanes[x + 10] ^ lanes[x + 15] ^ lanes[x + 20];
#pragma GCC unroll 5
    for (int x = 0; x < 5; x++) {
        const uint64_t effect = parity[(x + 4) % 5] ^ rotate(parity[(x + 1) % 5], 1);
        for (int y = 0; y < 25; y += 5)
            lanes[x + y] ^= effect;
    }
}

/* Pi moves the 24 outer lanes in one cycle, and rho's offsets along it are the triangular numbers. */
static void rho_and_pi(uint64_t lanes[25]) {
    unsigned x = 1, y = 0;
    uint64_t moving = lanes[1];
#pragma GCC unroll 24
    for (unsigned t = 0; t < 24; t++) {
        const unsigned next_y = (2 * x + 3 * y) % 5;
        x = y;
        y = next_y;
        const uint64_t displaced = lanes[x + 5 * y];
        lanes[x + 5 * y] = rotate(moving, (t + 1) * (t + 2) / 2);
        moving = displaced;
    }
}

static void chi(uint64_t lanes[25]) {
    for (uint64_t *row = lanes; row < lanes + 25; row += 5) {
        const uint64_t old[5] = {row[0], row[1], row[2], row[3], row[4]};
#pragma GCC unroll 5
        for (int x = 0; x < 5; x++)
            row[x] = old[x] ^ (~old[(x + 1) % 5] & old[(x + 2) % 5]);
    }
}

static void permute(fieldlab_shake256 *sponge) {
    uint8_t lfsr = 1; /* x^8 + x^6 + x^5 + x^4 + 1 gives the round constants' bits */
    for (int round = 0; round < 24; round++) {
        theta(sponge->lanes);
        rho_and_pi(sponge->lanes);
        chi(sponge->lanes);
        for (int j = 0; j < 7; j++) {
            sponge->lanes[0] ^= (uint64_t)(lfsr & 1) << ((1 << j) - 1);
            lfsr = (uint8_t)(lfsr << 1 ^ (lfsr >> 7) * 0x71);
        }
    }
    sponge->position = 0;
}

static void mix_in(fieldlab_shake256 *sponge, size_t position, uint8_t byte) {
    sponge->lanes[position / 8] ^= (uint64_t)byte << (8 * (position % 8));
}

void fieldlab_shake256_absorb(fieldlab_shake256 *sponge, const uint8_t *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        mix_in(sponge, sponge->position++, bytes[i]);
        if (sponge->position == RATE_BYTES)
            permute(sponge);
    }
}

void fieldlab_shake256_squeeze(fieldlab_shake256 *sponge, uint8_t *out, size_t length) {
    if (!sponge->is_squeezing) {
        mix_in(sponge, sponge->position, 0x1F);
        mix_in(sponge, RATE_BYTES - 1, 0x80);
        sponge->position = RATE_BYTES;
        sponge->is_squeezing = 1;
    }
    for (size_t i = 0; i < length; i++, sponge->position++) {
        if (sponge->position == RATE_BYTES)
            permute(sponge);
        out[i] = (uint8_t)(sponge->lanes[sponge->position / 8] >> (8 * (sponge->position % 8)));
    }
}
