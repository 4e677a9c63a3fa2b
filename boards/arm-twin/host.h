/* The twin as a process of the host. */
#ifndef TWIN_HOST_H
#define TWIN_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As fieldlab's own exit statuses. */
enum exit_status { EXIT_CLEAN, EXIT_IMAGE_FAILED, EXIT_BAD_INPUT, EXIT_TWIN_FAILED };

/* How many modelled cycles may pass between calls of host_check_owner: a few milliseconds. */
#define HOST_CHECK_CYCLES 1000000

_Noreturn void die(enum exit_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Zeroed, and never NULL. */
void *allocate(size_t bytes);

/* Exits if the parent has gone or nobody reads the output. */
void host_check_owner(void);

/* 0 disarms it. It reads as passed only once. */
void host_set_deadline(uint32_t seconds);
bool host_deadline_passed(void);

/* An agent has one exactly while it runs a variant's code. */
bool host_has_deadline(void);

#endif
