/* What an agent asks of its twin: `svc 0` with one of these in r7 and the argument in r0. Silicon ignores
 * them: Linux answers ENOSYS, and the Cortex-M4's handler returns at once. */
#ifndef TWIN_CALLS_H
#define TWIN_CALLS_H

#include <stdint.h>

enum twin_call {
    TWIN_WATCH_BEGIN = 0xF1E0, /* the mode */
    TWIN_WATCH_END,            /* where the report goes */
    TWIN_DEADLINE,             /* seconds of the host's time, or 0 */
    TWIN_STRICT_BEGIN,         /* a twin_span: the arena */
    TWIN_STRICT_ALLOW,         /* a twin_span: an operand */
    TWIN_STRICT_END,
    TWIN_ON_OFFENCE, /* a function that takes the cause and the address, and does not return */
};

struct twin_span {
    uint32_t start, bytes;
};

#ifdef __arm__
static inline void twin_call(enum twin_call call, uintptr_t argument) {
    register uintptr_t r0 __asm__("r0") = argument, r7 __asm__("r7") = call;
    __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7) : "memory");
}
#endif

#endif
