/* Whether a call writes static data. */
#include "commands.h"
#include <string.h>

#define PAINT 0xA5

/* FNV-1a, over all but the arena. */
static uint32_t checksum(const volatile uint8_t *byte, uint32_t length) {
    const volatile uint8_t *const end = byte + length;
    uint32_t sum = 0x811C9DC5u;
    while (byte < end) {
        if (byte == (const uint8_t *)agent_arena)
            byte += AGENT_ARENA_BYTES;
        else
            sum = (sum ^ *byte++) * 0x01000193u;
    }
    return sum;
}

static int is_zero(const uint8_t *bytes, uint32_t length) {
    while (length > 0 && *bytes++ == 0)
        length--;
    return length == 0;
}

uint32_t *command_statics(const struct call *call, const struct request *request, struct conduct *conduct,
                          uint32_t *out) {
    (void)conduct;
    uint8_t *const start = (uint8_t *)(uintptr_t)request->options[0];
    const uint32_t length = request->options[1];
    if (request->options[2] && is_zero(start, length))
        memset(start, PAINT, length);
    uintptr_t arguments[CALL_ARGUMENTS];
    call_load(call, request->first_case, arguments);
    const uint32_t before = checksum(start, length);
    call_wide(agent_functions[call->function], arguments);
    const uint32_t after = checksum(start, length);
    *out++ = after != before;
    return out;
}
