/* As much of Linux as a static program needs to compute and to time itself. The guest reaches no file but its
 * three standard streams. */
#ifndef TWIN_KERNEL_H
#define TWIN_KERNEL_H

#include <stdbool.h>
#include <stdint.h>

/* Maps the heap. Before the machine is created. */
void kernel_init(uint32_t program_end, bool runs_agent);

/* After an SVC. */
void kernel_serve(void);

/* Enters the guest's handler, which must not return, or ends the twin as the signal would. */
void kernel_signal(int number);

#endif
