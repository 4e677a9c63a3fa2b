/* The STM32F4 Discovery at 24 MHz, where flash needs no wait states, with USART2 on PA2 and PA3. */
#include "cortex-m4/chip.h"
#include "cortex-m4/core.h"
#include "registers.h"

#define RESET_HZ 16000000u

/* TIM2 ticks once in 2^16 cycles. */
#define COARSE_BITS 16

/* Bounded, because a crystal can fail and QEMU's RCC reads as zero. */
static bool becomes(uint32_t address, uint32_t mask, uint32_t value) {
    for (uint32_t tries = 0; tries < 200000; tries++)
        if ((REGISTER(address) & mask) == value)
            return true;
    return false;
}

static bool start_oscillator(uint32_t enable) {
    REGISTER(RCC_CR) |= enable;
    return becomes(RCC_CR, enable << 1, enable << 1);
}

/* The 8 MHz crystal / M 4 * N 96 = 192 MHz; / P 8 for the core and both buses; / Q 4 for the 48 MHz clock. */
static bool start_clock(void) {
    const uint32_t m = 4, n = 96, p = 8, q = 4, fields = 0x0F437FFF;
    REGISTER(FLASH_ACR) = FLASH_PRFTEN | FLASH_ICEN | FLASH_DCEN;
    if (!start_oscillator(RCC_HSEON))
        return false;
    REGISTER(RCC_PLLCFGR) =
        (REGISTER(RCC_PLLCFGR) & ~fields) | m | n << 6 | (p / 2 - 1) << 16 | RCC_PLLSRC_HSE | q << 24;
    if (!start_oscillator(RCC_PLLON))
        return false;
    REGISTER(RCC_CFGR) = RCC_SW_PLL;
    return becomes(RCC_CFGR, 3 << 2, RCC_SW_PLL << 2);
}

static void start_usart(uint32_t bus_hz) {
    const uint32_t alternate = 2, usart2_function = 7, pull_up = 1;
    REGISTER(GPIOA_BASE + GPIO_AFRL) |= usart2_function << 4 * 2 | usart2_function << 4 * 3;
    REGISTER(GPIOA_BASE + GPIO_PUPDR) |= pull_up << 2 * 3;
    REGISTER(GPIOA_BASE + GPIO_MODER) |= alternate << 2 * 2 | alternate << 2 * 3;
    REGISTER(USART2_BASE + USART_BRR) = (bus_hz + chip_facts.baud / 2) / chip_facts.baud;
    REGISTER(USART2_BASE + USART_CR1) = USART_CR1_UE | USART_CR1_TE | USART_CR1_RE;
}

bool chip_start(void) {
    const bool has_clock = start_clock();
    REGISTER(RCC_AHB1ENR) |= RCC_GPIOAEN;
    REGISTER(RCC_APB1ENR) |= RCC_TIM2EN | RCC_USART2EN;
    (void)REGISTER(RCC_APB1ENR); /* a peripheral needs two bus cycles after its clock is enabled */
    start_usart(has_clock ? chip_facts.clock_hz : RESET_HZ);
    return has_clock;
}

/* Returns whether TIM2 and CYCCNT run at the same rate. */
bool chip_timer_start(void) {
    REGISTER(TIM2_BASE + TIM_PSC) = (1u << COARSE_BITS) - 1;
    REGISTER(TIM2_BASE + TIM_ARR) = UINT32_MAX;
    REGISTER(TIM2_BASE + TIM_EGR) = TIM_EGR_UG; /* loads the prescaler */
    REGISTER(TIM2_BASE + TIM_CR1) = TIM_CR1_CEN;
    REGISTER(DWT_CYCCNT) = 0;
    for (volatile uint32_t spin = 0; spin < 1u << 15; spin++)
        continue;
    const uint32_t ticks = REGISTER(TIM2_BASE + TIM_CNT), expected = REGISTER(DWT_CYCCNT) >> COARSE_BITS;
    return expected >= 2 && ticks + 1 >= expected && ticks <= expected + 1;
}

/* CYCCNT wraps every 179 s. TIM2 gives the time for 135 days, and needs no interrupt. */
uint64_t chip_timer_cycles(void) {
    return (uint64_t)REGISTER(TIM2_BASE + TIM_CNT) << COARSE_BITS;
}
