/* Calling a variant's functions as the host describes them. The agent knows no operation by name. */
#ifndef FIELDLAB_CALL_H
#define FIELDLAB_CALL_H

#include <stddef.h>
#include <stdint.h>

#define CALL_ARGUMENTS 8
#define CALL_NARROW_ARGUMENTS 4
#define CALL_SLOTS (CALL_ARGUMENTS + 1) /* and a return value */
#define CALL_GUARD_BYTES 32

enum slot_flags {
    SLOT_INPUT = 1,    /* filled from a pool before the call */
    SLOT_OUTPUT = 2,   /* reported after it */
    SLOT_BY_VALUE = 4, /* its first word is passed, not its address */
    SLOT_RETURNED = 8, /* receives the return value */
    SLOT_SECRET = 16,
    SLOT_BYTES = 32, /* may lie at any address; other operands are made of words */
};

/* An operand's place in the arena, between guards. Case k takes entry (k / period) % count of the pool.
 * Offsets are multiples of 4, and pool entries are padded to one. */
struct slot {
    uint32_t flags, offset, size;
    uint32_t pool, count, period;
};

/* Two arguments alias when they name the same slot. */
struct call {
    uint32_t function;
    uint32_t slot_count;
    uint16_t argument_slots[CALL_ARGUMENTS];
    struct slot slots[CALL_SLOTS];
};

/* Broken promises, each a bit mask. */
struct conduct {
    uint32_t registers; /* callee-saved registers, in the order of abi/<architecture>.S, then other state */
    uint32_t guards;    /* slots written beyond their bounds */
    uint32_t inputs;    /* slots that are only inputs and were changed */
};

/* Every ABI here lets a callee ignore trailing word-sized arguments. */
typedef void (*agent_function)(void);

__attribute__((always_inline)) static inline uintptr_t call_narrow(agent_function function,
                                                                   const uintptr_t *a) {
    typedef uintptr_t word;
    return ((word(*)(word, word, word, word))function)(a[0], a[1], a[2], a[3]);
}

__attribute__((always_inline)) static inline uintptr_t call_wide(agent_function function,
                                                                 const uintptr_t *a) {
    typedef uintptr_t word;
    typedef word wide(word, word, word, word, word, word, word, word);
    return ((wide *)function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
}

static inline int call_is_wide(const struct call *call) {
    return call->argument_slots[CALL_NARROW_ARGUMENTS] < call->slot_count;
}

/* Function 0 of every image returns at once. */
#define EMPTY_FUNCTION 0

/* From the image's generated table. */
extern const agent_function agent_functions[];
extern const uint32_t agent_function_count;
extern const uint8_t agent_build_id[16];

extern uint32_t agent_arena[AGENT_ARENA_BYTES / 4];

static inline uint32_t *arena_at(uint32_t offset) {
    return agent_arena + offset / 4;
}

int call_is_valid(const struct call *call);
void call_set_guards(const struct call *call);
void call_load(const struct call *call, uint32_t case_index, uintptr_t arguments[CALL_ARGUMENTS]);
void call_store_result(const struct call *call, uintptr_t result);

/* Calls the loaded case, on the stack below stack_top if that is not NULL. */
void call_checked(const struct call *call, uintptr_t arguments[CALL_ARGUMENTS], void *stack_top,
                  struct conduct *conduct);
void call_check_inputs(const struct call *call, uint32_t case_index, struct conduct *conduct);
void call_check_guards(const struct call *call, struct conduct *conduct);

/* Appends the output slots, each padded to whole words; returns the new end. */
uint32_t *call_copy_outputs(const struct call *call, uint32_t *out);
size_t call_output_bytes(const struct call *call);

/* In assembly. Replaces arguments[0] by the return value and returns the clobbered registers. The
 * scratch registers and the flags are filled from `rubbish`. Arguments on the stack go above `stack_top`. */
uint32_t agent_checked_call(agent_function function, uintptr_t arguments[CALL_ARGUMENTS], void *stack_top,
                            uintptr_t rubbish);

#endif
