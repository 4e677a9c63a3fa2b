/* The firmware's side of the FPGA SoC's accelerator socket. docs/accelerators.md describes both sides. */
#ifndef FIELDLAB_ACCELERATOR_H
#define FIELDLAB_ACCELERATOR_H

#ifdef __ASSEMBLER__
/* clang-format off */
.macro cfu function, result, a, b
    .insn r 0x0B, (\function) & 7, (\function) >> 3, \result, \a, \b
.endm
/* clang-format on */
#else

#include <stdint.h>

#define ACCELERATOR_INSTRUCTION_(function, a, b, ...)                                                        \
    __extension__({                                                                                          \
        uint32_t result_;                                                                                    \
        __asm__ volatile(".insn r 0x0B, %3, %4, %0, %z1, %z2"                                                \
                         : "=r"(result_)                                                                     \
                         : "rJ"((uint32_t)(a)), "rJ"((uint32_t)(b)), "i"((function)&7), "i"((function) >> 3) \
                         : __VA_ARGS__);                                                                     \
        result_;                                                                                             \
    })

/* A custom instruction; `function` is a constant below 1024. These keep their order among themselves. */
#define ACCELERATOR_CFU(function, a, b) ACCELERATOR_INSTRUCTION_(function, a, b, )

/* The same, for one that starts or awaits DMA: the compiler moves no load or store across it. */
#define ACCELERATOR_CFU_DMA(function, a, b) ACCELERATOR_INSTRUCTION_(function, a, b, "memory")

/* 16,384 registers, for whole words only. */
#define ACCELERATOR_REGISTERS ((volatile uint32_t *)0xE0000000)

/* Goes before a register store that starts DMA. The SoC itself keeps earlier stores ahead of it. */
static inline void accelerator_barrier(void) {
    __asm__ volatile("" : : : "memory");
}

/* The data cache does not see DMA writes. Once they are complete, either empty it, which costs about 130
 * cycles and the later refills, ... */
static inline void accelerator_invalidate_cache(void) {
    __asm__ volatile(".word 0x500F" : : : "memory");
}

/* ... or read them through this alias, which bypasses it. */
static inline volatile uint32_t *accelerator_uncached(const void *address) {
    return (volatile uint32_t *)((uintptr_t)address | 0x80000000u);
}

/* The lab's counters, on the unit's op_start and op_done. Clear them while the unit is idle, run operations
 * back to back, wait for the last one, then read. */
#define ACCELERATOR_COUNTERS_ ((volatile uint32_t *)0xF0000008)

static inline void unit_counters_clear(void) {
    ACCELERATOR_COUNTERS_[2] = 0;
}

/* Cycles from the first op_start to the first op_done. */
static inline uint32_t unit_latency(void) {
    return ACCELERATOR_COUNTERS_[0];
}

/* Cycles from the first op_done to the last. */
static inline uint32_t unit_span(void) {
    return ACCELERATOR_COUNTERS_[1];
}

static inline uint32_t unit_results(void) {
    return ACCELERATOR_COUNTERS_[2];
}

/* The mean of the cycles between results, rounded up. Traps if there were fewer than two results. */
static inline uint32_t unit_interval(void) {
    const uint32_t results = unit_results();
    if (results < 2)
        __builtin_trap();
    return (unit_span() + results - 2) / (results - 1);
}

#endif
#endif
