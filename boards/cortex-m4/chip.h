/* A Cortex-M4 chip: its facts, for the firmware and the twin, and the code that its folder supplies. */
#ifndef FIELDLAB_CHIP_H
#define FIELDLAB_CHIP_H

#include <stdbool.h>
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

struct chip_memory {
    uint32_t base, bytes;
    bool executable, slow;
};

/* One direction of the UART: a byte may pass through `data` when this bit of `status` is `ready_when`. */
struct chip_line {
    uint32_t data, status;
    uint8_t bit, ready_when;
};

/* On the twin, these bits of a register always read as 1, and these as 0. */
struct chip_register {
    uint32_t address, ones, zeros;
};

/* Generated from chip.toml. Each list ends with an entry of zeros. */
extern const struct chip_facts {
    const char *name;
    uint32_t clock_hz, baud;
    struct chip_memory flash;
    const struct chip_memory *ram;    /* with adjoining blocks as one */
    const struct chip_memory *blocks; /* the same, one by one */
    struct chip_line receive, send;
    uint8_t uart_register_bits;
    bool is_stm32f4;
    const struct chip_register *registers;
} chip_facts;

/* Starts the clock and the UART. Returns whether the core runs at clock_hz; if not, timing is refused. */
bool chip_start(void);

/* Optional: a timer that outlasts CYCCNT's 32 bits, in place of SysTick's interrupt. Starting it returns
 * whether it works. Its cycles must stay within 2^30 of CYCCNT's, modulo 2^32, and cost a constant time. */
bool chip_timer_start(void);
uint64_t chip_timer_cycles(void);

#endif
