#include "stm32f4.h"
#include "arm-twin/cpu.h"
#include "arm-twin/machine.h"
#include "cortex-m4/chip.h"
#include "cortex-m4/chips/stm32f407/registers.h"
#include "cortex-m4/core.h"
#include "registers.h"
#include "timing_rules.h"
#include "usart.h"
#include <string.h>

#define SRAM_BASE 0x20000000u
#define BUS_BASE 0x40000000u /* APB1, APB2 and AHB1 */
#define AHB2_BASE 0x50000000u
#define BUS_BYTES 0x80000u
#define BIT_BAND_OFFSET 0x02000000u
#define SIGNATURE_PAGE 0x1FFF7000u
#define FLASH_KIB_OFFSET 0xA22
#define PWR_VOSRDY (1u << 14)

static const struct device *bus;

static uint32_t usart_interrupt_sources(void) {
    const bool is_connected = chip_facts.is_stm32f4 && chip_facts.receive.data == USART2_BASE + USART_DR;
    return is_connected ? *stored(USART2_BASE + USART_CR1) : 0;
}

unsigned stm32f4_usart_exception(void) {
    const uint32_t flags = USART_TXE | USART_TC | (usart_has_input() ? USART_RXNE : 0);
    return flags & usart_interrupt_sources() ? FIRST_IRQ + USART2_IRQ : 0;
}

bool stm32f4_awaits_input(void) {
    return usart_interrupt_sources() & USART_RXNE;
}

/* The two 32-bit timers count up at the core's clock over their prescalers, and raise no interrupts. */
static void advance_timer(uint32_t base) {
    static uint64_t last_tick_at[2];
    uint64_t *since = &last_tick_at[base == TIM5_BASE];
    const uint64_t period = (*stored(base + TIM_PSC) & 0xFFFF) + 1;
    const uint64_t ticks = (machine.cycles - *since) / period;
    if (*stored(base + TIM_CR1) & TIM_CR1_CEN) {
        *stored(base + TIM_CNT) =
            (uint32_t)((*stored(base + TIM_CNT) + ticks) % ((uint64_t)*stored(base + TIM_ARR) + 1));
        *since += ticks * period;
    } else {
        *since = machine.cycles;
    }
}

static uint32_t peripheral_of(uint32_t address) {
    return address & ~0x3FFu;
}

static bool is_timer(uint32_t address) {
    return peripheral_of(address) == TIM2_BASE || peripheral_of(address) == TIM5_BASE;
}

static bool is_gpio(uint32_t address, uint32_t offset) {
    return address - GPIOA_BASE < GPIO_PORTS * 0x400 && address % 0x400 == offset;
}

static uint32_t with_ready_bits(uint32_t value, uint32_t enables) {
    return (value & ~(enables << 1)) | (value & enables) << 1;
}

static uint64_t random_ready_at;

/* The same numbers in every run. The generator runs freely, and holds one word. */
static uint32_t next_random(void) {
    static uint64_t state;
    random_ready_at = (machine.cycles / M4_RANDOM_WORD + 1) * M4_RANDOM_WORD;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

uint32_t stm32f4_read(uint32_t address) {
    if (is_timer(address))
        advance_timer(peripheral_of(address));
    const uint32_t value = *stored(address);
    switch (address) {
    case USART2_BASE + USART_SR:
    case 0x40011000: /* and the status of USART1, USART3, UART4, UART5 and USART6 */
    case 0x40004800:
    case 0x40004C00:
    case 0x40005000:
    case 0x40011400:
        return USART_TXE | USART_TC;
    case RCC_CR:
        return with_ready_bits(value, RCC_HSION | RCC_HSEON | RCC_PLLON | RCC_PLLI2SON);
    case RCC_BDCR:
    case RCC_CSR:
        return with_ready_bits(value, 1);
    case RCC_CFGR: /* SWS follows SW */
        return (value & ~0xCu) | (value & 3) << 2;
    case PWR_CSR:
        return value | PWR_VOSRDY;
    case RNG_SR:
        return machine.cycles >= random_ready_at;
    case RNG_DR:
        return next_random();
    default:
        return is_gpio(address, GPIO_IDR) ? *stored(peripheral_of(address) + GPIO_ODR) : value;
    }
}

void stm32f4_write(uint32_t address, uint32_t value) {
    const uint32_t base = peripheral_of(address);
    if (base == TIM2_BASE && host_has_deadline())
        machine_offend("wrote to TIM2, which extends the cycle counter,", cpu_get(UC_ARM_REG_PC));
    if (is_timer(address))
        advance_timer(base);
    if (is_gpio(address, GPIO_BSRR)) {
        *stored(base + GPIO_ODR) = (*stored(base + GPIO_ODR) & ~(value >> 16)) | (value & 0xFFFF);
    } else if (is_timer(address) && address == base + TIM_EGR) {
        if (value & TIM_EGR_UG)
            *stored(base + TIM_CNT) = 0;
    } else {
        *stored(address) = value;
    }
    if (address == USART2_BASE + USART_CR1)
        machine.attention_at = 0; /* an interrupt may be due */
}

/* Each word of a bit-band alias is one bit of SRAM or of a register. */
static uint32_t banded_byte(uint32_t alias) {
    return (alias & 0xF0000000u) + alias % BIT_BAND_OFFSET / 32;
}

static uint32_t read_bit(uint32_t alias, unsigned size) {
    (void)size;
    const uint8_t *byte = memory_at(banded_byte(alias), 1, UC_PROT_READ);
    return (byte ? *byte : bus->read(banded_byte(alias), 1)) >> (alias / 4 % 8) & 1;
}

static void write_bit(uint32_t alias, unsigned size, uint32_t value) {
    (void)size;
    const uint32_t address = banded_byte(alias), bit = alias / 4 % 8;
    uint8_t *byte = memory_at(address, 1, UC_PROT_WRITE);
    const uint32_t before = byte ? *byte : part_of(*stored(address), address, 1);
    const uint32_t after = (before & ~(1u << bit)) | (value & 1) << bit;
    if (byte)
        *byte = (uint8_t)after;
    else
        bus->write(address, 1, after);
}

void stm32f4_map(const struct device *device) {
    static const struct device bit_band = {read_bit, write_bit, false};
    bus = device;
    memory_alias(0, chip_facts.flash.base);
    memory_map_device(BUS_BASE, BUS_BYTES, bus);
    memory_map_device(AHB2_BASE, BUS_BYTES, bus);
    memory_map_device(BUS_BASE + BIT_BAND_OFFSET, 32 * BUS_BYTES, &bit_band);
    for (const struct chip_memory *ram = chip_facts.ram; ram->bytes; ram++)
        if (ram->base == SRAM_BASE)
            memory_map_device(SRAM_BASE + BIT_BAND_OFFSET, 32 * ram->bytes, &bit_band);
    const uint16_t flash_kib = (uint16_t)(chip_facts.flash.bytes >> 10);
    memcpy(memory_map(SIGNATURE_PAGE, MEMORY_PAGE, UC_PROT_READ) + FLASH_KIB_OFFSET, &flash_kib, 2);

    *stored(RCC_CR) = 0x83;
    *stored(RCC_PLLCFGR) = 0x24003010;
    *stored(PWR_CR) = 0x4000;
    *stored(TIM2_BASE + TIM_ARR) = *stored(TIM5_BASE + TIM_ARR) = UINT32_MAX;
}
