/* What was last written to the peripherals' registers. */
#ifndef TWIN_REGISTERS_H
#define TWIN_REGISTERS_H

#include <stdint.h>

/* The architecture's region for peripherals. */
#define PERIPHERAL_BASE 0x40000000u
#define PERIPHERAL_BYTES 0x20000000u

/* The word that holds this address. */
uint32_t *stored(uint32_t address);

/* Narrow accesses to a 32-bit register. */
static inline uint32_t part_of(uint32_t word, uint32_t address, unsigned size) {
    return word >> 8 * (address % 4) & (uint32_t)((1ull << 8 * size) - 1);
}

static inline uint32_t merged(uint32_t word, uint32_t address, unsigned size, uint32_t value) {
    const unsigned shift = 8 * (address % 4);
    const uint32_t mask = (uint32_t)((1ull << 8 * size) - 1) << shift;
    return (word & ~mask) | (value << shift & mask);
}

#endif
