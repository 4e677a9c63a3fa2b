/* Calls under the worst conditions that the contract and the ABI allow. Each operand is a copy of its slot,
 * placed as the conditions ask. */
#include "board.h"
#include "commands.h"
#include <string.h>

#define ROOM_ALIGNMENT 64
#define SKEWS 8

/* Sets every arithmetic flag of x86 and Arm, and its complement clears them. */
#define RUBBISH_WORD 0xFB3D98D5u

/* A board defines those that it can honour. */
__attribute__((weak)) void board_strict_begin(const void *arena, size_t bytes) {
    (void)arena, (void)bytes;
}

__attribute__((weak)) void board_strict_allow(const void *operand, size_t bytes) {
    (void)operand, (void)bytes;
}

__attribute__((weak)) void board_strict_end(void) {}

__attribute__((weak)) void *board_fenced_room(uint32_t index) {
    (void)index;
    return NULL;
}

__attribute__((weak)) int board_interrupt(uint32_t instructions) {
    (void)instructions;
    return 0;
}

static uint32_t available_conditions(void) {
    uint32_t conditions = STRICT_RUBBISH | STRICT_SKEWED;
    if (board_fenced_room(0))
        conditions |= STRICT_AT_END | STRICT_AT_START;
    if (board_interrupt(0))
        conditions |= STRICT_INTERRUPTED;
    return conditions;
}

/* Returns 0 if the operands do not fit. In even cases every skew is odd, so no more than the type is aligned.
 */
static int place_operands(const struct call *call, uint32_t conditions, uint32_t free_offset,
                          uint32_t case_index, uint8_t *places[CALL_SLOTS]) {
    for (uint32_t s = 0; s < call->slot_count; s++) {
        const uint32_t size = call->slots[s].size;
        if (conditions & (STRICT_AT_END | STRICT_AT_START) && size <= BOARD_FENCED_BYTES) {
            places[s] = board_fenced_room(s);
            if (conditions & STRICT_AT_END)
                places[s] += BOARD_FENCED_BYTES - size;
            continue;
        }
        free_offset += -free_offset % ROOM_ALIGNMENT + ROOM_ALIGNMENT;
        if (conditions & STRICT_SKEWED) {
            const uint32_t alignment = call->slots[s].flags & SLOT_BYTES ? 1 : sizeof(uintptr_t);
            free_offset += (1 + 2 * s + case_index) % SKEWS * alignment;
        }
        places[s] = (uint8_t *)agent_arena + free_offset;
        free_offset += size;
        if (free_offset > AGENT_ARENA_BYTES - ROOM_ALIGNMENT)
            return 0;
    }
    return 1;
}

static uintptr_t rubbish_for(uint32_t conditions, uint32_t case_index) {
    if (!(conditions & STRICT_RUBBISH))
        return 0;
    const uint64_t word = case_index % 2 ? ~RUBBISH_WORD : RUBBISH_WORD;
    return (uintptr_t)(word << 32 | word);
}

__attribute__((noinline)) static void run_case(const struct call *call, const struct request *request,
                                               uint32_t case_index, uint8_t *const places[CALL_SLOTS],
                                               struct conduct *conduct) {
    const uint32_t conditions = request->options[0];
    const uintptr_t rubbish = rubbish_for(conditions, case_index);
    uintptr_t arguments[CALL_ARGUMENTS];
    call_load(call, case_index, arguments);
    for (int i = 0; i < CALL_ARGUMENTS; i++) {
        const uint32_t s = call->argument_slots[i];
        if (s >= call->slot_count)
            arguments[i] = rubbish;
        else if (call->slots[s].flags & SLOT_BY_VALUE)
            arguments[i] |= rubbish & ~(uintptr_t)UINT32_MAX;
        else
            arguments[i] = (uintptr_t)places[s];
    }
    for (uint32_t s = 0; s < call->slot_count; s++)
        memcpy(places[s], arena_at(call->slots[s].offset), call->slots[s].size);

    /* The stack too gets every alignment that the ABI allows, up to 64 bytes. */
    const uint32_t stack_skew = conditions & STRICT_SKEWED ? case_index % SKEWS * 2 * sizeof(uintptr_t) : 0;
    __asm__ volatile("" : : "r"(__builtin_alloca(stack_skew)) : "memory");

    board_strict_begin(agent_arena, AGENT_ARENA_BYTES);
    for (uint32_t s = 0; s < call->slot_count; s++)
        board_strict_allow(places[s], call->slots[s].size);
    if (conditions & STRICT_INTERRUPTED)
        board_interrupt(request->options[2]);
    conduct->registers |= agent_checked_call(agent_functions[call->function], arguments, NULL, rubbish);
    board_interrupt(0);
    board_strict_end();

    for (uint32_t s = 0; s < call->slot_count; s++)
        memcpy(arena_at(call->slots[s].offset), places[s], call->slots[s].size);
    call_store_result(call, arguments[0]);
    call_check_inputs(call, case_index, conduct);
}

uint32_t *command_strict(const struct call *call, const struct request *request, struct conduct *conduct,
                         uint32_t *out) {
    const uint32_t conditions = request->options[0], available = available_conditions();
    if (request->count == 0) {
        *out++ = available;
        return out;
    }
    if (conditions & ~available || request->options[1] >= AGENT_ARENA_BYTES ||
        (uint64_t)call_output_bytes(call) * request->count > COMMAND_REPLY_BYTES)
        return NULL;
    for (uint32_t i = 0; i < request->count; i++) {
        uint8_t *places[CALL_SLOTS];
        if (!place_operands(call, conditions, request->options[1], request->first_case + i, places))
            return NULL;
        run_case(call, request, request->first_case + i, places, conduct);
        out = call_copy_outputs(call, out);
    }
    return out;
}
