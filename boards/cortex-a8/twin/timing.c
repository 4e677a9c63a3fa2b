/* The Cortex-A8 as an in-order, dual-issue scoreboard, with perfect caches and branch prediction.
 * fieldlab.kernels.timing explains the stages, and docs/boards/timing-models.md lists the rules and their
 * evidence; a change to them needs a new `timing_model` in board.toml. */
#include "arm-twin/model.h"
#include <unicorn/unicorn.h>

enum { FLAGS = 16, CORE_SLOTS };

/* NEON and VFP run behind the integer pipeline, at the far end of a queue. */
enum vector_unit { VECTOR_ARITHMETIC, VECTOR_TRANSFER, VECTOR_UNITS };

/* Times are cycles after the one in which the previous instruction finished issuing. */
struct pipeline {
    uint8_t ready[CORE_SLOTS]; /* the stage in which each result appears */
    uint8_t vector_ready[32];
    uint8_t vector_issue, unit_free[VECTOR_UNITS];
    bool has_free_slot, used_memory, branched;
    uint16_t written;
};

const struct model model = {UC_CPU_ARM_CORTEX_A8, false, sizeof(struct pipeline)};

static int larger(int a, int b) {
    return a > b ? a : b;
}

static bool is_vector(const struct instruction *instruction) {
    return instruction->operation >= OP_VECTOR;
}

static bool is_multiply(const struct instruction *instruction) {
    return instruction->operation == OP_MULTIPLY || instruction->operation == OP_LONG_MULTIPLY;
}

static bool uses_memory_slot(const struct instruction *instruction) {
    return instruction->base != NO_REGISTER || instruction->operation == OP_TO_VECTOR ||
           instruction->operation == OP_FROM_VECTOR;
}

static int issue_cycles(const struct instruction *instruction) {
    switch (instruction->operation) {
    case OP_MULTIPLY:
        return A8_MULTIPLY;
    case OP_LONG_MULTIPLY:
        return A8_LONG_MULTIPLY;
    case OP_LOAD:
    case OP_STORE: {
        /* The first register goes alone and the rest in pairs. Only LSL #2 is a free scaling. */
        const bool is_scaled =
            instruction->index_shift_type != ARM_SFT_INVALID &&
            !(instruction->index_shift_type == ARM_SFT_LSL && instruction->index_shift == 2);
        return 1 + instruction->words / 2 + is_scaled;
    }
    case OP_VECTOR_LOAD:
    case OP_VECTOR_STORE: /* 128 bits a cycle, and one more cycle unless the access is narrow */
        return instruction->words <= 2 ? 1 : 1 + (instruction->words + 3) / 4;
    case OP_TO_VECTOR:
    case OP_FROM_VECTOR:
        return instruction->words == 2 ? 2 : 1;
    default:
        return 1;
    }
}

/* Which cycle of a transfer moves this register. */
static int transfer_cycle(const struct instruction *instruction, uint32_t list, unsigned number) {
    const int position = __builtin_popcount(list & (BIT(number) - 1));
    return issue_cycles(instruction) - 1 - instruction->words / 2 + (position + 1) / 2;
}

static int read_stage(const struct instruction *instruction, unsigned number) {
    if (address_registers(instruction) & BIT(number))
        return A8_ADDRESS_STAGE;
    switch (instruction->operation) {
    case OP_MULTIPLY:
        return instruction->accumulators & BIT(number) ? A8_ACCUMULATOR_STAGE : A8_MULTIPLIER_STAGE;
    case OP_LONG_MULTIPLY:
        return A8_MULTIPLIER_STAGE;
    case OP_MOVE:
        return A8_SHIFTER_STAGE;
    case OP_STORE:
        return A8_MEMORY_STAGE + transfer_cycle(instruction, instruction->reads, number);
    default:
        return instruction->shifted & BIT(number) ? A8_SHIFTER_STAGE : A8_ALU_STAGE;
    }
}

static int result_stage(const struct instruction *instruction, unsigned number) {
    if (instruction->operation == OP_LONG_MULTIPLY)
        return instruction->high_product & BIT(number) ? A8_HIGH_PRODUCT_STAGE : A8_LOW_PRODUCT_STAGE;
    if (instruction->operation == OP_MULTIPLY)
        return A8_PRODUCT_STAGE;
    if (instruction->operation == OP_LOAD)
        return A8_MEMORY_STAGE + transfer_cycle(instruction, instruction->writes, number);
    return instruction->operation == OP_MOVE && !is_conditional(instruction) ? A8_SHIFTER_STAGE
                                                                             : A8_ALU_STAGE;
}

static bool can_take_second_slot(const struct pipeline *pipeline, const struct instruction *instruction) {
    return pipeline->has_free_slot && issue_cycles(instruction) == 1 &&
           !(pipeline->used_memory && uses_memory_slot(instruction)) &&
           !(pipeline->branched && is_branch(instruction)) && !(pipeline->written & instruction->writes);
}

static int earliest_issue(const struct pipeline *pipeline, const struct instruction *instruction,
                          bool jumped) {
    int issue = jumped || !can_take_second_slot(pipeline, instruction);
    for (unsigned number = 0; number < PC; number++) {
        if ((instruction->reads | address_registers(instruction)) & BIT(number))
            issue = larger(issue, pipeline->ready[number] - read_stage(instruction, number) + 1);
        else if (is_conditional(instruction) && (instruction->writes & BIT(number)))
            issue =
                larger(issue, pipeline->ready[number] - A8_ALU_STAGE + 1); /* it may pass the old value on */
    }
    if (instruction->reads_flags || is_conditional(instruction))
        issue = larger(issue, pipeline->ready[FLAGS] -
                                  (is_branch(instruction) ? A8_BRANCH_STAGE : A8_ALU_STAGE) + 1);
    return is_vector(instruction) ? larger(issue, pipeline->vector_issue - A8_VECTOR_QUEUE) : issue;
}

struct vector_timing {
    enum vector_unit unit;
    int cycles, read, result;
};

/* VFP is not pipelined. */
static int scalar_float_cycles(const struct instruction *instruction) {
    const bool is_double = instruction->element_bits == 64;
    switch (instruction->id) {
    case ARM_INS_VDIV:
    case ARM_INS_VSQRT:
        return is_double ? 65 : 37;
    case ARM_INS_VMLA:
    case ARM_INS_VMLS:
    case ARM_INS_VNMLA:
    case ARM_INS_VNMLS:
        return is_double ? 26 : 21;
    case ARM_INS_VMUL:
    case ARM_INS_VNMUL:
        return is_double ? 17 : 12;
    case ARM_INS_VADD:
    case ARM_INS_VSUB:
        return 10;
    case ARM_INS_VCVT:
        return 7;
    default:
        return 4;
    }
}

static struct vector_timing vector_timing(const struct instruction *instruction) {
    if (instruction->operation != OP_VECTOR) {
        const int cycles = issue_cycles(instruction);
        return (struct vector_timing){VECTOR_TRANSFER, cycles, 1, cycles + 1};
    }
    if (instruction->is_scalar_float) {
        const int cycles = scalar_float_cycles(instruction);
        return (struct vector_timing){VECTOR_ARITHMETIC, cycles, 1, cycles};
    }
    const int halves = 1 + instruction->is_quad, passes = instruction->element_bits >= 32 ? 2 : 1;
    if (instruction->is_float)
        return (struct vector_timing){VECTOR_ARITHMETIC, halves, 2, 4 + halves};
    switch (instruction->id) {
    case ARM_INS_VMULL:
    case ARM_INS_VMLAL:
    case ARM_INS_VMLSL:
    case ARM_INS_VQDMULL:
    case ARM_INS_VQDMLAL:
    case ARM_INS_VQDMLSL:
        return (struct vector_timing){VECTOR_ARITHMETIC, passes, 1, 5 + passes};
    case ARM_INS_VMUL:
    case ARM_INS_VMLA:
    case ARM_INS_VMLS:
    case ARM_INS_VQDMULH:
    case ARM_INS_VQRDMULH:
        return (struct vector_timing){VECTOR_ARITHMETIC, passes * halves, 1, 5 + passes * halves};
    case ARM_INS_VSRA:
    case ARM_INS_VRSRA:
    case ARM_INS_VPADAL:
        return (struct vector_timing){VECTOR_ARITHMETIC, 1, 1, 6};
    case ARM_INS_VSHL:
    case ARM_INS_VSHLL:
    case ARM_INS_VSHR:
    case ARM_INS_VSHRN:
    case ARM_INS_VADDL:
    case ARM_INS_VSUBL:
    case ARM_INS_VSUB:
        return (struct vector_timing){VECTOR_ARITHMETIC, 1, 1, 3};
    case ARM_INS_VSLI:
    case ARM_INS_VSRI: {
        const int cycles = instruction->is_quad ? A8_QUAD_INSERT : 1;
        return (struct vector_timing){VECTOR_ARITHMETIC, cycles, 1, 2 + cycles};
    }
    case ARM_INS_VBSL:
    case ARM_INS_VBIT:
    case ARM_INS_VBIF: {
        const int cycles = instruction->is_quad ? A8_QUAD_SELECT : 1;
        return (struct vector_timing){VECTOR_ARITHMETIC, cycles, 2, 2 + cycles};
    }
    case ARM_INS_VTBL:
    case ARM_INS_VTBX:
        return (struct vector_timing){VECTOR_TRANSFER, A8_TABLE_LOOKUP, 1, 1 + A8_TABLE_LOOKUP};
    case ARM_INS_VDUP:
    case ARM_INS_VMOVN:
    case ARM_INS_VREV16:
    case ARM_INS_VREV32:
    case ARM_INS_VREV64:
        return (struct vector_timing){VECTOR_TRANSFER, 1, 1, 2};
    case ARM_INS_VEXT:
    case ARM_INS_VSWP:
    case ARM_INS_VTRN:
    case ARM_INS_VZIP:
    case ARM_INS_VUZP:
        return (struct vector_timing){VECTOR_TRANSFER, halves, 1, 1 + halves};
    default:
        return (struct vector_timing){VECTOR_ARITHMETIC, 1, 2, 3};
    }
}

/* Returns the cycle in which it leaves the queue. */
static int issue_vector(struct pipeline *pipeline, const struct instruction *instruction) {
    const struct vector_timing timing = vector_timing(instruction);
    const bool accumulates = timing.result >= 6 && !instruction->is_float; /* forwarded back to back */
    int issue = larger(pipeline->vector_issue, pipeline->unit_free[timing.unit]);
    for (unsigned number = 0; number < 32; number++)
        if (instruction->vector_reads & BIT(number)) {
            const bool is_sum = accumulates && (instruction->vector_sums & BIT(number));
            issue = larger(issue, pipeline->vector_ready[number] - (is_sum ? 6 : timing.read) + 1);
        }
    for (unsigned number = 0; number < 32; number++)
        if (instruction->vector_writes & BIT(number))
            pipeline->vector_ready[number] = (uint8_t)(issue + timing.result);
    pipeline->unit_free[timing.unit] = (uint8_t)(issue + timing.cycles);
    pipeline->vector_issue = (uint8_t)(issue + timing.cycles - 1);
    return issue;
}

static void age(uint8_t *times, size_t count, int cycles) {
    for (size_t i = 0; i < count; i++)
        times[i] = (uint8_t)larger(0, times[i] - cycles);
}

static void advance(struct pipeline *pipeline, int cycles) {
    age(pipeline->ready, CORE_SLOTS, cycles);
    age(pipeline->vector_ready, 32, cycles);
    age(&pipeline->vector_issue, 1, cycles);
    age(pipeline->unit_free, VECTOR_UNITS, cycles);
}

/* A system call or a barrier waits for every result, and leaves nothing behind. */
static unsigned drain(struct pipeline *pipeline) {
    int cycles = larger(1, pipeline->vector_issue);
    for (unsigned number = 0; number < 32; number++)
        cycles = larger(larger(cycles, pipeline->vector_ready[number]), pipeline->ready[number % CORE_SLOTS]);
    *pipeline = (struct pipeline){0};
    return (unsigned)cycles;
}

struct step model_step(struct pipeline *pipeline, const struct instruction *instruction, bool jumped) {
    if (instruction->operation == OP_SYSTEM)
        return (struct step){.cycles = drain(pipeline)};
    const int issue = earliest_issue(pipeline, instruction, jumped), cycles = issue_cycles(instruction);
    advance(pipeline, issue);
    const int vector_issue = is_vector(instruction) ? issue_vector(pipeline, instruction) : 0;
    const int from_vector = instruction->operation == OP_FROM_VECTOR ? vector_issue + A8_VECTOR_TO_CORE : 0;
    for (unsigned number = 0; number < PC; number++)
        if (instruction->writes & BIT(number))
            pipeline->ready[number] = (uint8_t)larger(from_vector, result_stage(instruction, number));
    if (instruction->writes_back)
        pipeline->ready[instruction->base] = A8_ALU_STAGE;
    if (instruction->writes_flags)
        pipeline->ready[FLAGS] =
            (uint8_t)larger(from_vector, is_multiply(instruction) ? A8_PRODUCT_STAGE : A8_ALU_STAGE);
    advance(pipeline, cycles - 1);

    pipeline->has_free_slot = issue > 0;
    pipeline->used_memory = uses_memory_slot(instruction);
    pipeline->branched = is_branch(instruction);
    pipeline->written = instruction->writes;
    return (struct step){.cycles = (unsigned)(issue + cycles - 1)};
}

unsigned model_access(const struct instruction *instruction, bool overlaps, uint32_t address) {
    (void)instruction, (void)overlaps, (void)address;
    return 0;
}

/* The core has no divider, and Unicorn refuses the instruction. */
unsigned model_divide(uint32_t dividend, uint32_t divisor) {
    (void)dividend;
    (void)divisor;
    return 0;
}
