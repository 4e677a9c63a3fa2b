#include "counter.h"
#include "arm-twin/machine.h"

/* Excluding user mode, the kernel, a hypervisor, idling, the host or guests. */
enum { STARTS_DISABLED = 1, EXCLUDES_A_MODE = 0x1800F0 };
enum { IOC_ENABLE = 0x2400, IOC_DISABLE, IOC_RESET = 0x2403 };

static bool is_running;
static uint64_t count, counted_to;

uint64_t counter_read(void) {
    if (is_running)
        count += machine.cycles - counted_to;
    counted_to = machine.cycles;
    return count;
}

void counter_switch(bool on) {
    counter_read();
    is_running = on;
}

/* The core cannot tell modes apart, so its driver has PERF_PMU_CAP_NO_EXCLUDE. */
bool counter_open(uint32_t flags) {
    if (flags & EXCLUDES_A_MODE)
        return false;
    counter_switch(!(flags & STARTS_DISABLED));
    return true;
}

bool counter_control(uint32_t request) {
    if (request == IOC_RESET) {
        count = 0;
        counted_to = machine.cycles;
    } else if (request == IOC_ENABLE || request == IOC_DISABLE) {
        counter_switch(request == IOC_ENABLE);
    } else {
        return false;
    }
    return true;
}
