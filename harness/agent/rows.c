/* Timing calls whose arguments come from a ring of rows, so that no call has the operands of the one before.
 */
#include "board.h"
#include "commands.h"
#include <string.h>

#define OPERAND_ALIGNMENT 64
#define CACHE_LINE_BYTES 32 /* the shortest among the boards */

typedef uintptr_t row[CALL_ARGUMENTS];

struct ring {
    row *first, *end;
    uintptr_t result;
};

typedef uint64_t timed_loop(const volatile agent_function *entry, struct ring *ring, uint32_t length);

/* Passing words that the callee ignores would hide some of its work behind the overhead. */
__attribute__((always_inline)) static inline uint64_t
time_ring(const volatile agent_function *entry, struct ring *ring, uint32_t length, int is_wide) {
    const agent_function function = *entry;
    row *const first = ring->first, *const end = ring->end, *next = first;
    uintptr_t result = 0;
    const uint64_t start = board_cycles();
    for (; length > 0; length--) {
        result = is_wide ? call_wide(function, *next) : call_narrow(function, *next);
        if (++next == end)
            next = first;
    }
    const uint64_t elapsed = board_cycles() - start;
    ring->result = result;
    return elapsed;
}

__attribute__((noinline, aligned(64))) static uint64_t time_narrow_ring(const volatile agent_function *entry,
                                                                        struct ring *ring, uint32_t length) {
    return time_ring(entry, ring, length, 0);
}

__attribute__((noinline, aligned(64))) static uint64_t time_wide_ring(const volatile agent_function *entry,
                                                                      struct ring *ring, uint32_t length) {
    return time_ring(entry, ring, length, 1);
}

/* Gives the row a copy of each operand that is only read. Returns the next free offset, or 0 if it is full.
 */
static uint32_t fill_row(const struct call *call, uint32_t case_index, row arguments, uint32_t free_offset) {
    call_load(call, case_index, arguments);
    for (int i = 0; i < CALL_ARGUMENTS && call->argument_slots[i] < call->slot_count; i++) {
        const struct slot *slot = &call->slots[call->argument_slots[i]];
        if ((slot->flags & (SLOT_INPUT | SLOT_OUTPUT | SLOT_BY_VALUE)) != SLOT_INPUT)
            continue;
        free_offset += -free_offset % OPERAND_ALIGNMENT;
        if ((uint64_t)free_offset + slot->size > AGENT_ARENA_BYTES)
            return 0;
        arguments[i] = (uintptr_t)memcpy(arena_at(free_offset), arena_at(slot->offset), slot->size);
        free_offset += slot->size;
    }
    return free_offset;
}

uint32_t *command_time_rows(const struct call *call, const struct request *request, struct conduct *conduct,
                            uint32_t *out) {
    (void)conduct;
    const uint32_t warm_up = request->options[0], count = request->options[2] ? request->options[2] : 1;
    const uint64_t rows_offset = (uint64_t)request->options[3] + -request->options[3] % OPERAND_ALIGNMENT;
    const uint64_t rows_end = rows_offset + ((uint64_t)count + 1) * sizeof(row);
    if (request->options[1] || call_output_bytes(call) + 16 > COMMAND_REPLY_BYTES ||
        rows_end > AGENT_ARENA_BYTES)
        return NULL;

    /* The warm-up's row comes last, so that the slots are left with its operands. */
    row *const rows = (row *)arena_at((uint32_t)rows_offset);
    uint32_t free_offset = (uint32_t)rows_end, ring_end = 0;
    for (uint32_t i = 0; i <= count; i++) {
        ring_end = free_offset;
        free_offset = fill_row(call, request->first_case + i, rows[i], free_offset);
        if (!free_offset)
            return NULL;
    }
    struct ring ring = {rows, rows + count, 0}, spare = {rows + count, rows + count + 1, 0};
    timed_loop *const loop = call_is_wide(call) ? time_wide_ring : time_narrow_ring;

    loop(&agent_functions[EMPTY_FUNCTION], &ring, count);
    out = put_wide(out, loop(&agent_functions[EMPTY_FUNCTION], &ring, request->count));
    if (warm_up)
        loop(&agent_functions[call->function], &spare, 1);
    row unused;
    call_load(call, request->first_case, unused);
    for (uint32_t offset = (uint32_t)rows_offset; offset < ring_end; offset += CACHE_LINE_BYTES)
        (void)*(volatile uint32_t *)arena_at(offset);
    out = put_wide(out, loop(&agent_functions[call->function], &ring, request->count));
    call_store_result(call, ring.result);
    return call_copy_outputs(call, out);
}
