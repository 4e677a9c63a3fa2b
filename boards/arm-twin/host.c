#include "host.h"
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pid_t parent;
static double deadline;

void die(enum exit_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(status);
}

void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (!memory)
        die(EXIT_TWIN_FAILED, "the twin is out of memory");
    return memory;
}

__attribute__((constructor)) static void remember_parent(void) {
    parent = getppid();
}

/* PR_SET_PDEATHSIG would not do: it fires when the thread that started us ends. */
void host_check_owner(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (getppid() != parent || poll(&output, 1, 0) > 0)
        exit(EXIT_TWIN_FAILED);
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void host_set_deadline(uint32_t seconds) {
    deadline = seconds ? seconds_now() + seconds : 0;
}

bool host_deadline_passed(void) {
    if (deadline == 0 || seconds_now() < deadline)
        return false;
    deadline = 0;
    return true;
}

bool host_has_deadline(void) {
    return deadline != 0;
}
