/* The one perf event: the cycle counter, as Linux offers a Cortex-A8's. */
#ifndef TWIN_COUNTER_H
#define TWIN_COUNTER_H

#include <stdbool.h>
#include <stdint.h>

/* Takes the first word of perf_event_attr's flags. False where Linux answers EINVAL. */
bool counter_open(uint32_t flags);

/* Takes an ioctl's request. False for one that it does not know. */
bool counter_control(uint32_t request);

void counter_switch(bool on);
uint64_t counter_read(void);

#endif
