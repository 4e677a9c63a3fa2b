/* The processor: Unicorn executes, and the model counts cycles. */
#ifndef TWIN_MACHINE_H
#define TWIN_MACHINE_H

#include <stdbool.h>
#include <stdint.h>
#include <unicorn/unicorn.h>

#define CHECKED(call) machine_check(call, #call)
void machine_check(uc_err error, const char *call);

extern struct machine {
    uint64_t cycles, instructions; /* to the end of the block being executed */
    uint64_t attention_at;         /* machine_run returns at the first block that starts from this cycle on */
    bool stops_at_spin;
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
};

/* After all memory is mapped and loaded. */
void machine_create(void);

/* Has each division in this code charged by its operands. Before machine_create. */
void machine_find_divisions(uint32_t address, uint32_t size);

enum stop machine_run(void);

/* Continues elsewhere with an empty pipeline, as after an exception. Bit 0 selects Thumb. */
void machine_jump(uint32_t address);

/* Registers by Unicorn's names, and core registers by number. */
uint32_t machine_get(int name);
void machine_set(int name, uint32_t value);
uint32_t machine_register(unsigned number);
bool machine_is_thumb(void);

/* Ends every hook that lets a load or store go on. Unicorn writes out ITSTATE for such a hook, but it must be
 * clear while a block runs: a later block would take its first instructions for conditional ones. */
void machine_resume_access(void);

/* For a timed device: the cycle at which the instruction that accesses it ends. */
uint64_t machine_now(void);
void machine_note_timed_access(void);

/* While on, the watch sees every data address. Not from within machine_run. */
void machine_trace_data(bool on);

#endif
