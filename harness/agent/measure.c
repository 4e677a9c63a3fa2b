/* Measuring a call: cycles, trace and stack. */
#include "board.h"
#include "commands.h"

#define STACK_PAINT 0xC5A1B7E3u

typedef uintptr_t __attribute__((may_alias)) machine_word;

struct chain {
    const machine_word *output;
    machine_word *input;
    uint32_t feedback_words;
    uintptr_t result;
    uintptr_t arguments[CALL_ARGUMENTS];
};

/* One copy of the loop times both the real chain and the empty one, so that it cancels exactly. */
__attribute__((noinline, aligned(64))) static uint64_t time_chain(const volatile agent_function *entry,
                                                                  struct chain *chain, uint32_t length) {
    const agent_function function = *entry;
    const uintptr_t *const a = chain->arguments;
    const uint32_t feedback_words = chain->feedback_words;
    uintptr_t result = 0;
    const uint64_t start = board_cycles();
    for (; length > 0; length--) {
        result = call_narrow(function, a);
        for (uint32_t i = 0; i < feedback_words; i++)
            chain->input[i] = chain->output[i];
    }
    const uint64_t elapsed = board_cycles() - start;
    chain->result = result;
    return elapsed;
}

uint32_t *command_time(const struct call *call, const struct request *request, struct conduct *conduct,
                       uint32_t *out) {
    (void)conduct;
    const uint32_t warm_up = request->options[0], feedback_bytes = 4 * request->options[1];
    if (call_output_bytes(call) + 16 > COMMAND_REPLY_BYTES ||
        (feedback_bytes && (call->slot_count < 2 || feedback_bytes > call->slots[0].size ||
                            feedback_bytes > call->slots[1].size)))
        return NULL;
    struct chain chain;
    chain.feedback_words = feedback_bytes / sizeof(machine_word);
    chain.output = (const machine_word *)arena_at(call->slots[0].offset);
    chain.input = (machine_word *)arena_at(call->slots[1].offset);

    call_load(call, request->first_case, chain.arguments);
    time_chain(&agent_functions[EMPTY_FUNCTION], &chain, 1);
    out = put_wide(out, time_chain(&agent_functions[EMPTY_FUNCTION], &chain, request->count));
    if (warm_up) {
        call_load(call, request->first_case + 1, chain.arguments);
        time_chain(&agent_functions[call->function], &chain, 1);
    }
    call_load(call, request->first_case, chain.arguments);
    out = put_wide(out, time_chain(&agent_functions[call->function], &chain, request->count));
    call_store_result(call, chain.result);
    return call_copy_outputs(call, out);
}

uint32_t *command_watch(const struct call *call, const struct request *request, struct conduct *conduct,
                        uint32_t *out) {
    (void)conduct;
    uintptr_t a[CALL_ARGUMENTS];
    const agent_function function = agent_functions[call->function];
    call_load(call, request->first_case, a);
    for (uint32_t s = 0; s < call->slot_count; s++)
        if (call->slots[s].flags & SLOT_SECRET)
            board_watch_secret(arena_at(call->slots[s].offset), call->slots[s].size);
    for (int i = 0; i < CALL_ARGUMENTS; i++) {
        const uint32_t s = call->argument_slots[i], secret_value = SLOT_SECRET | SLOT_BY_VALUE;
        if (s < call->slot_count && (call->slots[s].flags & secret_value) == secret_value)
            board_watch_secret(&a[i], sizeof a[i]);
    }

    struct board_watch *report = (struct board_watch *)out;
    board_watch_begin((enum board_watch_mode)request->options[0]);
    call_wide(function, a);
    board_watch_end(report);

    for (uint32_t s = 0; s < call->slot_count; s++)
        board_watch_public(arena_at(call->slots[s].offset), call->slots[s].size);
    return (uint32_t *)(report + 1);
}

uint32_t *command_stack(const struct call *call, const struct request *request, struct conduct *conduct,
                        uint32_t *out) {
    if (request->options[0] >= AGENT_ARENA_BYTES)
        return NULL;
    uint32_t *const bottom = arena_at(request->options[0]), *const top = arena_at(AGENT_ARENA_BYTES - 64);
    uintptr_t arguments[CALL_ARGUMENTS];
    call_load(call, request->first_case, arguments);
    for (uint32_t *word = bottom; word < top; word++)
        *word = STACK_PAINT;
    call_checked(call, arguments, top, conduct);
    const uint32_t *deepest = bottom;
    while (deepest < top && *deepest == STACK_PAINT)
        deepest++;
    *out++ = 4 * (uint32_t)(top - deepest);
    *out++ = 4 * (uint32_t)(deepest - bottom);
    return out;
}
