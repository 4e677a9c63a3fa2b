/* The twin's side of the watch in harness/agent/board.h. */
#ifndef TWIN_WATCH_H
#define TWIN_WATCH_H

#include "blocks.h"

void watch_begin(enum board_watch_mode mode);
struct board_watch watch_end(void);

/* For the machine, as it executes. */
extern bool watch_is_on;
void watch_block(const struct visit *visit);
void watch_data(uint32_t instruction, uint32_t address);
void watch_cycles(uint32_t instruction, uint32_t cycles);

#endif
