/* What a board supplies to the agent. The board's start-up code calls agent_main. */
#ifndef FIELDLAB_BOARD_H
#define FIELDLAB_BOARD_H

#include <stddef.h>
#include <stdint.h>

/* Waits for the next byte from the host. */
uint8_t board_read(void);
void board_write(const uint8_t *bytes, size_t length);

enum board_counter {
    BOARD_COUNTER_NONE,   /* no usable counter: timing is refused */
    BOARD_COUNTER_CYCLES, /* core cycles, real or simulated */
    BOARD_COUNTER_TSC,    /* x86 time-stamp ticks */
};
enum board_counter board_counter(void);

/* Never wraps: a board with a narrow counter extends it. Its cost must not depend on its value. */
uint64_t board_cycles(void);

/* Ends the agent if the next request has not come `seconds` from now; 0 disarms it. Boards that the host
 * can reset do nothing here. */
void board_deadline(uint32_t seconds);

/* Watching one call. A twin records the addresses of the instructions it executes and of the data they
 * touch; Valgrind follows the secrets instead. Silicon can do neither and is never asked. */
enum board_watch_mode {
    BOARD_WATCH_REFERENCE, /* record the trace */
    BOARD_WATCH_COMPARE,   /* compare with the last reference */
    BOARD_WATCH_COUNT,     /* only count instructions */
};

enum board_difference {
    BOARD_SAME,
    BOARD_DIFFERENT_PATH,   /* address: the last instruction that both runs shared */
    BOARD_DIFFERENT_DATA,   /* address: the load or store */
    BOARD_DIFFERENT_CYCLES, /* address: the first instruction that took another time, if known */
    BOARD_SECRET_USED,      /* Valgrind's log has the place */
    BOARD_CANNOT_WATCH,
};

enum board_instruction_class {
    BOARD_CLASS_UMULL, /* long multiplies without accumulation; on RISC-V, every multiply */
    BOARD_CLASS_UMLAL,
    BOARD_CLASS_UMAAL,
    BOARD_CLASS_ADD, /* additions and subtractions, with or without carry */
    BOARD_CLASS_LOAD,
    BOARD_CLASS_STORE,
    BOARD_CLASS_MOVE,
    BOARD_CLASS_LOGIC, /* bitwise operations and shifts */
    BOARD_CLASS_BRANCH,
    BOARD_CLASS_OTHER,
    BOARD_CLASSES,
};

struct board_watch {
    uint32_t difference; /* enum board_difference */
    uint32_t address;
    uint32_t instructions[BOARD_CLASSES];
};

void board_watch_begin(enum board_watch_mode mode);
void board_watch_secret(const void *bytes, size_t length);
void board_watch_public(const void *bytes, size_t length);
void board_watch_end(struct board_watch *report);

/* Strict calls. A board defines those of the following that it can honour. */

/* Until the end, a twin faults on any access to the arena outside the allowed operands, on data that is kept
 * below the stack pointer, and on whatever alignment silicon would refuse. */
void board_strict_begin(const void *arena, size_t bytes);
void board_strict_allow(const void *operand, size_t bytes);
void board_strict_end(void);

/* Room number `index`, with memory on either side that faults; or NULL. */
#define BOARD_FENCED_BYTES 65536u
void *board_fenced_room(uint32_t index);

/* Overwrites the stack below the stack pointer after each of the next instructions; 0 stops that.
 * Returns whether the board can. */
int board_interrupt(uint32_t instructions);

/* Provided by the agent. */
_Noreturn void agent_main(void);

/* For a board's fault handlers: tells the host what happened and where, before the board stops. */
void agent_report_fault(const char *cause, uintptr_t address);

#endif
