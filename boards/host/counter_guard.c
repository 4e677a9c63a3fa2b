/* The system calls by which a process pauses or resets its own cycle counter raise SIGSYS. */
#define _GNU_SOURCE
#include "linux.h"
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define TRAP_IF(value) SKIP_UNLESS(value, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* A kernel without seccomp refuses, and the agent runs unguarded. */
void guard_counter(void) {
    struct sock_filter rules[] = {
        LOAD(nr),
        SKIP_UNLESS(SYS_prctl, 6),
        LOAD(args[0]),
        TRAP_IF(PR_TASK_PERF_EVENTS_DISABLE),
        TRAP_IF(PR_SET_TSC),
        ALLOW,
        SKIP_UNLESS(SYS_ioctl, 5),
        LOAD(args[1]),
        TRAP_IF(PERF_EVENT_IOC_DISABLE),
        TRAP_IF(PERF_EVENT_IOC_RESET),
        ALLOW,
    };
    const struct sock_fprog program = {sizeof rules / sizeof rules[0], rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0);
}
