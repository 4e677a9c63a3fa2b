/* The agent's side of watching and checking a call on an Arm twin. This file runs on the board. */
#include "board.h"
#include "calls.h"

void board_watch_begin(enum board_watch_mode mode) {
    twin_call(TWIN_WATCH_BEGIN, mode);
}

void board_watch_end(struct board_watch *report) {
    report->difference = BOARD_CANNOT_WATCH; /* stands unless a twin answers */
    twin_call(TWIN_WATCH_END, (uintptr_t)report);
}

/* A twin compares whole traces, so it need not know which bytes are secret. */
void board_watch_secret(const void *bytes, size_t length) {
    (void)bytes;
    (void)length;
}

void board_watch_public(const void *bytes, size_t length) {
    (void)bytes;
    (void)length;
}

void board_strict_begin(const void *arena, size_t bytes) {
    const struct twin_span span = {(uintptr_t)arena, bytes};
    twin_call(TWIN_STRICT_BEGIN, (uintptr_t)&span);
}

void board_strict_allow(const void *operand, size_t bytes) {
    const struct twin_span span = {(uintptr_t)operand, bytes};
    twin_call(TWIN_STRICT_ALLOW, (uintptr_t)&span);
}

void board_strict_end(void) {
    twin_call(TWIN_STRICT_END, 0);
}

static _Noreturn void on_offence(const char *cause, uintptr_t address) {
    agent_report_fault(cause, address);
    for (;;)
        board_read(); /* until the host lets go */
}

__attribute__((constructor)) static void listen_for_offences(void) {
    twin_call(TWIN_ON_OFFENCE, (uintptr_t)on_offence);
}
