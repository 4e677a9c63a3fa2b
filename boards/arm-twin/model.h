/* What each twin supplies: its core, and the timing of that core. */
#ifndef TWIN_MODEL_H
#define TWIN_MODEL_H

#include "decode.h"
#include "timing_rules.h" /* from fieldlab.kernels.timing */
#include <stddef.h>

/* The pipeline between two instructions. It starts as zeros, is compared by its bytes, and holds no
 * absolute time: a block's cost is computed once for each state in which the block is entered. */
struct pipeline;

extern const struct model {
    int cpu; /* Unicorn's uc_cpu_arm */
    bool is_m_profile;
    size_t pipeline_bytes;
} model;

struct step {
    unsigned cycles; /* that the instruction adds */
    bool overlaps;   /* its access is taken to overlap the one before it */
};

/* `jumped`: the previous instruction was a taken branch. */
struct step model_step(struct pipeline *pipeline, const struct instruction *instruction, bool jumped);

/* What an access adds to that, which depends on its address. Asked only while the machine follows data. */
unsigned model_access(const struct instruction *instruction, bool overlaps, uint32_t address);

/* What a division adds to that, which depends on the magnitudes of its operands. */
unsigned model_divide(uint32_t dividend, uint32_t divisor);

#endif
