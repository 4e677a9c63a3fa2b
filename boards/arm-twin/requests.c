#include "requests.h"
#include "calls.h"
#include "cpu.h"
#include "host.h"
#include "machine.h"
#include "memory.h"
#include "watch.h"
#include <string.h>

static void end_watch(uint32_t report_address) {
    const struct board_watch report = watch_end();
    machine_trace_data(false);
    void *destination = memory_at(report_address, sizeof report, UC_PROT_WRITE);
    if (destination)
        memcpy(destination, &report, sizeof report);
}

bool serve_twin_call(void) {
    const uint32_t argument = cpu_register(0);
    switch (cpu_register(7)) {
    case TWIN_WATCH_BEGIN:
        watch_begin(argument);
        machine_trace_data(argument != BOARD_WATCH_COUNT);
        return true;
    case TWIN_WATCH_END:
        end_watch(argument);
        return true;
    case TWIN_DEADLINE:
        host_set_deadline(argument);
        return true;
    default:
        return false;
    }
}
