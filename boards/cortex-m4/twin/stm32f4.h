/* The peripherals of the STM32F4 family that start-up code and drivers wait for. */
#ifndef TWIN_STM32F4_H
#define TWIN_STM32F4_H

#include "arm-twin/memory.h"

/* Maps the family's buses, on which `bus` answers, and the views of them and of memory. */
void stm32f4_map(const struct device *bus);

/* Whole registers. */
uint32_t stm32f4_read(uint32_t address);
void stm32f4_write(uint32_t address, uint32_t value);

/* USART2's interrupt: its exception if it is raised, else 0; and whether a byte's arrival would raise it. */
unsigned stm32f4_usart_exception(void);
bool stm32f4_awaits_input(void);

#endif
