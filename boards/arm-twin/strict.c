#include "strict.h"
#include "cpu.h"
#include "host.h"
#include "memory.h"
#include <stdio.h>
#include <string.h>

#define MAX_OPERANDS 16
/* An access this near an operand is described by its distance from it. */
#define NEAR_BYTES 32
/* Deeper than this, only loads from below the stack pointer are found. */
#define SHADOW_BYTES (1u << 20)
/* More than the frame of board_strict_begin, so that its caller's callees lie below. */
#define REQUEST_FRAME_BYTES 64

bool strict_is_on;

static struct twin_span arena, operands[MAX_OPERANDS];
static unsigned operand_count;

static uint32_t stack_bottom, stack_top;
/* By depth below stack_top: the bytes that lay below the stack pointer when they were last written. */
static bool was_exposed[SHADOW_BYTES];
static bool has_exposed;

void strict_begin(struct twin_span forbidden) {
    arena = forbidden;
    operand_count = 0;
    stack_top = cpu_register(SP) + REQUEST_FRAME_BYTES;
    stack_bottom = memory_start(cpu_register(SP));
    if (has_exposed)
        memset(was_exposed, 0, sizeof was_exposed);
    has_exposed = false;
    strict_is_on = true;
}

void strict_allow(struct twin_span operand) {
    if (operand_count == MAX_OPERANDS)
        die(EXIT_TWIN_FAILED, "a strict call may have %d operands", MAX_OPERANDS);
    operands[operand_count++] = operand;
}

static const char *check_operands(uint32_t first, uint32_t end, bool is_store) {
    static char text[96];
    const char *verb = is_store ? "wrote" : "read";
    for (const struct twin_span *operand = operands; operand < operands + operand_count; operand++)
        if (first >= operand->start && end <= operand->start + operand->bytes)
            return NULL;
    for (const struct twin_span *operand = operands; operand < operands + operand_count; operand++) {
        const uint32_t operand_end = operand->start + operand->bytes;
        if (first < operand_end + NEAR_BYTES && end + NEAR_BYTES > operand->start) {
            const bool is_past = end > operand_end;
            const uint32_t distance = is_past ? end - operand_end : operand->start - first;
            snprintf(text, sizeof text, "%s %u byte%s %s an operand of %u bytes", verb, distance,
                     distance == 1 ? "" : "s", is_past ? "past" : "before", operand->bytes);
            return text;
        }
    }
    snprintf(text, sizeof text, "%s outside its operands", verb);
    return text;
}

/* A store below the stack pointer is no offence by itself: probes and wipes are never read back. */
static const char *check_stack(const struct instruction *instruction, uint32_t first, uint32_t end) {
    const bool is_push = is_store(instruction) && instruction->base == SP && instruction->writes_back;
    const uint32_t pointer = is_push ? first : cpu_register(SP);
    if ((first >= pointer && !has_exposed) || pointer > stack_top)
        return NULL;
    for (uint32_t address = first; address < end; address++) {
        const uint32_t depth = stack_top - address;
        const bool is_below = address < pointer, is_shadowed = depth < SHADOW_BYTES;
        if (is_store(instruction) && is_shadowed) {
            was_exposed[depth] = is_below;
            has_exposed |= is_below;
        } else if (!is_store(instruction) && (is_below || (is_shadowed && was_exposed[depth]))) {
            return "kept data below the stack pointer, where an interrupt overwrites it, and read it";
        }
    }
    return NULL;
}

const char *strict_check(const struct instruction *instruction, uint32_t address) {
    const uint32_t end = address + instruction->bytes;
    if (end > arena.start && address < arena.start + arena.bytes)
        return check_operands(address, end, is_store(instruction));
    return address >= stack_bottom && address < stack_top ? check_stack(instruction, address, end) : NULL;
}
