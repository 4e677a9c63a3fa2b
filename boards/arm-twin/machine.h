/* Running the guest: Unicorn executes, and the model counts cycles. */
#ifndef TWIN_MACHINE_H
#define TWIN_MACHINE_H

#include "host.h"

extern struct machine {
    uint64_t cycles, instructions; /* to the end of the block being executed */
    uint64_t attention_at;         /* machine_run returns at the first block that starts from this cycle on */
    bool stops_at_spin;
    const char *offence;
} machine;

enum stop {
    STOP_ATTENTION,
    STOP_SVC,   /* PC is past the instruction */
    STOP_SLEEP, /* WFI; likewise */
    STOP_SPIN,  /* at a branch to itself */
    STOP_BREAKPOINT,
    STOP_UNDEFINED,
    STOP_BAD_ACCESS, /* memory_refusal says which */
    STOP_UNALIGNED,
    STOP_EXCEPTION_RETURN,
    STOP_OFFENCE, /* silicon would go on, but a variant may not do this; machine.offence says what */
};

/* After all memory is mapped and loaded. */
void machine_create(void);

/* Has each division in this code charged by its operands. Before machine_create. */
void machine_find_divisions(uint32_t address, uint32_t size);

enum stop machine_run(void);

/* Continues elsewhere with an empty pipeline, as after an exception. Bit 0 selects Thumb. */
void machine_jump(uint32_t address);

/* For a timed device: the cycle at which the instruction that accesses it ends. */
uint64_t machine_now(void);

/* While anyone wants it, the machine looks at the address of every access, which makes it several times
 * slower. Only then do unaligned accesses fault, and do cycles depend on addresses. A change counts from the
 * next block. */
enum follower { FOR_WATCH = 1, FOR_STRICT_CALL = 2, FOR_FIDELITY = 4 };
void machine_follow_data(enum follower follower, bool on);

/* From a device: ends machine_run with STOP_OFFENCE, and with PC at this instruction. */
void machine_offend(const char *cause, uint32_t instruction);

/* Ends the twin with the reason and its totals. */
_Noreturn void machine_finish(enum exit_status status, const char *reason);

#endif
