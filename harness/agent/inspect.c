/* What `ct` asks of the board while it follows a call. suites/common/following.py is the host's side. */
#include "commands.h"
#include <string.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

enum inspection { MEMORY, THREAD_POINTER, CPUID, XGETBV, DECLASSIFIED };

/* While a call is being recorded, the room that is left for what it declassifies. */
static uint8_t *record, *record_end;

/* Behind ct_declassify. */
void agent_declassify(const void *bytes, size_t length) {
    for (size_t i = 0; i < length && record < record_end; i++)
        *record++ = ((const uint8_t *)bytes)[i];
}

static uint32_t *put_address(uint32_t *out, const void *address) {
    return put_wide(out, (uintptr_t)address);
}

/* Records one call in the arena from `offset` on, and gives the two ends of the record. */
static uint32_t *record_call(const struct call *call, uint32_t offset, struct conduct *conduct,
                             uint32_t *out) {
    uintptr_t arguments[CALL_ARGUMENTS];
    if (offset > AGENT_ARENA_BYTES)
        return NULL;
    call_load(call, 0, arguments);
    record = (uint8_t *)arena_at(offset);
    record_end = (uint8_t *)arena_at(AGENT_ARENA_BYTES);
    call_checked(call, arguments, NULL, conduct);
    out = put_address(put_address(out, arena_at(offset)), record);
    record = record_end = NULL;
    return out;
}

uint32_t *command_inspect(const struct call *call, const struct request *request, struct conduct *conduct,
                          uint32_t *out) {
    const uint32_t what = request->options[0], first = request->options[1], second = request->options[2];
    if (what == MEMORY && request->count <= COMMAND_REPLY_BYTES) {
        memcpy(out, (const void *)(uintptr_t)((uint64_t)second << 32 | first), request->count);
        return out + (request->count + 3) / 4;
    }
    if (what == DECLASSIFIED)
        return record_call(call, first, conduct, out);
#ifdef __linux__
    if (what == THREAD_POINTER)
        return put_address(out, __builtin_thread_pointer());
#else
    if (what == THREAD_POINTER)
        return put_address(out, NULL);
#endif
#if defined(__x86_64__) || defined(__i386__)
    if (what == CPUID) {
        __cpuid_count(first, second, out[0], out[1], out[2], out[3]);
        return out + 4;
    }
    if (what == XGETBV) {
        __asm__ volatile("xgetbv" : "=a"(out[0]), "=d"(out[1]) : "c"(0));
        return out + 2;
    }
#endif
    return NULL;
}
