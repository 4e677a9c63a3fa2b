#include "call.h"

#define GUARD_BYTE 0xA7
#define POISON_WORD 0x5AC3E1F0u

_Alignas(64) uint32_t agent_arena[AGENT_ARENA_BYTES / 4];

static uint32_t words_of(const struct slot *slot) {
    return (slot->size + 3) / 4;
}

static int fits(uint64_t offset, uint64_t length) {
    return offset % 4 == 0 && offset + length <= AGENT_ARENA_BYTES;
}

int call_is_valid(const struct call *call) {
    if (call->function >= agent_function_count || call->slot_count > CALL_SLOTS)
        return 0;
    for (uint32_t i = 0; i < call->slot_count; i++) {
        const struct slot *slot = &call->slots[i];
        if (slot->offset < CALL_GUARD_BYTES || !fits(slot->offset, (uint64_t)slot->size + CALL_GUARD_BYTES))
            return 0;
        if ((slot->flags & SLOT_INPUT) &&
            (!slot->count || !slot->period || !fits(slot->pool, (uint64_t)slot->count * 4 * words_of(slot))))
            return 0;
    }
    return 1;
}

/* Guard byte i: the first CALL_GUARD_BYTES lie before the slot and the rest after it. */
static uint8_t *guard_byte(const struct slot *slot, uint32_t i) {
    uint8_t *start = (uint8_t *)arena_at(slot->offset) - CALL_GUARD_BYTES;
    return start + i + (i < CALL_GUARD_BYTES ? 0 : slot->size);
}

void call_set_guards(const struct call *call) {
    for (uint32_t s = 0; s < call->slot_count; s++)
        for (uint32_t i = 0; i < 2 * CALL_GUARD_BYTES; i++)
            *guard_byte(&call->slots[s], i) = GUARD_BYTE;
}

void call_check_guards(const struct call *call, struct conduct *conduct) {
    for (uint32_t s = 0; s < call->slot_count; s++)
        for (uint32_t i = 0; i < 2 * CALL_GUARD_BYTES; i++)
            if (*guard_byte(&call->slots[s], i) != GUARD_BYTE)
                conduct->guards |= 1u << s;
}

static const uint32_t *pool_entry(const struct slot *slot, uint32_t case_index) {
    return arena_at(slot->pool) + (case_index / slot->period) % slot->count * words_of(slot);
}

/* An output is poisoned, so that code which writes nothing cannot pass on the previous result. */
static void fill_slot(const struct slot *slot, uint32_t case_index) {
    static const uint32_t poison = POISON_WORD;
    uint32_t *word = arena_at(slot->offset);
    uint32_t *const end = word + slot->size / 4;
    const uint32_t *source = &poison;
    if (slot->flags & SLOT_INPUT) {
        for (source = pool_entry(slot, case_index); word < end;)
            *word++ = *source++;
    } else {
        while (word < end)
            *word++ = POISON_WORD;
    }
    for (uint32_t i = 0; i < slot->size % 4; i++)
        ((uint8_t *)end)[i] = ((const uint8_t *)source)[i];
}

void call_load(const struct call *call, uint32_t case_index, uintptr_t arguments[CALL_ARGUMENTS]) {
    for (uint32_t s = 0; s < call->slot_count; s++)
        fill_slot(&call->slots[s], case_index);
    for (int i = 0; i < CALL_ARGUMENTS; i++) {
        arguments[i] = 0;
        if (call->argument_slots[i] < call->slot_count) {
            const struct slot *slot = &call->slots[call->argument_slots[i]];
            uint32_t *place = arena_at(slot->offset);
            arguments[i] = slot->flags & SLOT_BY_VALUE ? *place : (uintptr_t)place;
        }
    }
}

void call_store_result(const struct call *call, uintptr_t result) {
    for (uint32_t s = 0; s < call->slot_count; s++)
        if (call->slots[s].flags & SLOT_RETURNED)
            *arena_at(call->slots[s].offset) = (uint32_t)result;
}

void call_checked(const struct call *call, uintptr_t arguments[CALL_ARGUMENTS], void *stack_top,
                  struct conduct *conduct) {
    conduct->registers |= agent_checked_call(agent_functions[call->function], arguments, stack_top, 0);
    call_store_result(call, arguments[0]);
}

void call_check_inputs(const struct call *call, uint32_t case_index, struct conduct *conduct) {
    for (uint32_t s = 0; s < call->slot_count; s++) {
        const struct slot *slot = &call->slots[s];
        if ((slot->flags & (SLOT_INPUT | SLOT_OUTPUT)) != SLOT_INPUT)
            continue;
        const uint32_t *word = arena_at(slot->offset), *original = pool_entry(slot, case_index);
        const uint32_t *const end = word + slot->size / 4;
        uint32_t changed = 0;
        while (word < end)
            changed |= *word++ ^ *original++;
        for (uint32_t i = 0; i < slot->size % 4; i++)
            changed |= ((const uint8_t *)end)[i] ^ ((const uint8_t *)original)[i];
        if (changed)
            conduct->inputs |= 1u << s;
    }
}

uint32_t *call_copy_outputs(const struct call *call, uint32_t *out) {
    for (uint32_t s = 0; s < call->slot_count; s++) {
        const struct slot *slot = &call->slots[s];
        if (slot->flags & SLOT_OUTPUT)
            for (uint32_t i = 0; i < words_of(slot); i++)
                *out++ = arena_at(slot->offset)[i];
    }
    return out;
}

size_t call_output_bytes(const struct call *call) {
    size_t bytes = 0;
    for (uint32_t s = 0; s < call->slot_count; s++)
        if (call->slots[s].flags & SLOT_OUTPUT)
            bytes += 4 * words_of(&call->slots[s]);
    return bytes;
}
