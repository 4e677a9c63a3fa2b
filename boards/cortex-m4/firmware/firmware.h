#ifndef FIELDLAB_FIRMWARE_H
#define FIELDLAB_FIRMWARE_H

#include "cortex-m4/chip.h"
#include "cortex-m4/core.h"

/* Starts the chip. */
void board_init(void);

/* SysTick's handler. */
void board_on_tick(void);

#endif
