/* A strict call: what the callee may touch, and what an interrupt would do to its stack. */
#ifndef TWIN_STRICT_H
#define TWIN_STRICT_H

#include "calls.h"
#include "decode.h"

/* Cleared when the call ends, or faults. */
extern bool strict_is_on;

/* Forbids the arena, but for the operands that are then allowed. */
void strict_begin(struct twin_span arena);
void strict_allow(struct twin_span operand);

/* What is wrong with the access that this instruction is about to make, or NULL. */
const char *strict_check(const struct instruction *instruction, uint32_t address);

#endif
