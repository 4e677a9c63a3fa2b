#include "system.h"
#include "arm-twin/cpu.h"
#include "arm-twin/machine.h"
#include "arm-twin/memory.h"
#include "cortex-m4/chip.h"
#include "cortex-m4/core.h"
#include "registers.h"
#include "stm32f4.h"

#define SYSTEM_BASE 0xE0000000u
#define SYSTEM_BYTES 0x100000u
#define DWT_BYTES 0x1000u
#define DBGMCU_IDCODE 0xE0042000u

enum { PENDSTCLR = 1 << 25, PENDSTSET = 1 << 26, PENDSVCLR = 1 << 27, PENDSVSET = 1 << 28 };
enum { AIRCR_SYSRESETREQ = 4 };
/* The NVIC's banks of bits, 0x80 bytes apart. */
enum nvic_bank { SET_ENABLE, CLEAR_ENABLE, SET_PENDING, CLEAR_PENDING, NVIC_BANKS };

struct system core;

static bool irq_is_enabled[EXCEPTIONS];
static uint64_t cycles_counted_to, ticks_counted_to;

uint32_t *system_register(uint32_t address) {
    static uint32_t registers[SYSTEM_BYTES / 4];
    return &registers[(address - SYSTEM_BASE) / 4];
}

static uint64_t tick_cycles(void) {
    return *system_register(SYST_CSR) & SYST_CORE_CLOCK ? 1 : 8;
}

/* Until SysTick next steps from 1 to 0; 0 if it never will. */
static uint64_t ticks_to_zero(void) {
    const uint32_t value = *system_register(SYST_CVR), reload = *system_register(SYST_RVR);
    return !(*system_register(SYST_CSR) & SYST_ENABLE) ? 0 : value ? value : reload ? reload + 1 : 0;
}

static void advance_systick(uint64_t now) {
    const uint64_t distance = ticks_to_zero(), ticks = (now - ticks_counted_to) / tick_cycles();
    ticks_counted_to += ticks * tick_cycles();
    if (!distance || !ticks)
        return;
    if (ticks < distance) {
        *system_register(SYST_CVR) = (uint32_t)(distance - ticks);
        return;
    }
    const uint64_t period = *system_register(SYST_RVR) + 1;
    *system_register(SYST_CVR) = (uint32_t)((period - (ticks - distance) % period) % period);
    *system_register(SYST_CSR) |= SYST_COUNTFLAG;
    core.is_pending[SYS_TICK] |= (*system_register(SYST_CSR) & SYST_TICKINT) != 0;
}

static void advance_counters(uint64_t now) {
    if ((*system_register(DEMCR) & DEMCR_TRCENA) && (*system_register(DWT_CTRL) & DWT_CYCCNTENA))
        *system_register(DWT_CYCCNT) += (uint32_t)(now - cycles_counted_to);
    cycles_counted_to = now;
    advance_systick(now);
}

void system_update(void) {
    advance_counters(machine.cycles);
    const unsigned usart_exception = stm32f4_usart_exception();
    if (usart_exception && cpu_get(UC_ARM_REG_IPSR) != usart_exception)
        core.is_pending[usart_exception] = true;
}

uint64_t system_next_tick(void) {
    if (!(*system_register(SYST_CSR) & SYST_TICKINT) || !ticks_to_zero())
        return NEVER;
    return ticks_counted_to + ticks_to_zero() * tick_cycles();
}

bool system_is_enabled(unsigned exception) {
    return exception < FIRST_IRQ || irq_is_enabled[exception];
}

int system_priority(unsigned exception) {
    if (exception <= HARD_FAULT)
        return (int)exception - 4;
    const uint32_t address =
        exception < FIRST_IRQ ? SCB_SHPR + exception - 4 : NVIC_IPR + exception - FIRST_IRQ;
    return (int)(part_of(*system_register(address), address, 1) & 0xF0);
}

/* The 32 flags behind one of the NVIC's registers, or NULL. */
static bool *nvic_flags(uint32_t address) {
    const uint32_t bank = (address - NVIC_ISER) / 0x80, first = FIRST_IRQ + 8 * (address % 0x80);
    if (bank >= NVIC_BANKS || first + 32 > EXCEPTIONS)
        return NULL;
    return (bank < SET_PENDING ? irq_is_enabled : core.is_pending) + first;
}

static uint32_t read_system(uint32_t address, unsigned size) {
    const uint32_t aligned = address & ~3u;
    advance_counters(machine_now());
    if (aligned == DWT_CYCCNT && host_has_deadline())
        machine_follow_data(FOR_FIDELITY, true); /* an agent discards its first timing */
    uint32_t value = *system_register(aligned);
    const bool *flags = nvic_flags(aligned);
    for (unsigned bit = 0; flags && bit < 32; bit++)
        value |= (uint32_t)flags[bit] << bit;
    if (aligned == SYST_CSR)
        *system_register(SYST_CSR) &= ~(uint32_t)SYST_COUNTFLAG;
    if (aligned == SCB_ICSR)
        value = cpu_get(UC_ARM_REG_IPSR) | (core.is_pending[SYS_TICK] ? PENDSTSET : 0) |
                (core.is_pending[PEND_SV] ? PENDSVSET : 0);
    return part_of(value, address, size);
}

static void set_or_clear(bool *flag, bool set, bool clear) {
    *flag = (*flag || set) && !clear;
}

/* The agent itself writes SysTick's control register as it times, and notices if SysTick stops. */
static bool steers_counter(uint32_t address) {
    return address - DWT_CTRL < DWT_BYTES || address == DEMCR || address == SYST_RVR || address == SYST_CVR;
}

static void write_system(uint32_t address, unsigned size, uint32_t part) {
    const uint32_t aligned = address & ~3u;
    if (host_has_deadline() && steers_counter(aligned))
        machine_offend("wrote to a register of the cycle counter", memory_timed_access_at);
    const uint64_t now = machine_now();
    advance_counters(now);
    if (aligned == SYST_CSR)
        ticks_counted_to = now; /* its clock may change */
    uint32_t *kept = system_register(aligned);
    const uint32_t value = merged(*kept, address, size, part);
    bool *flags = nvic_flags(aligned);
    if (flags) {
        const bool clears = (aligned - NVIC_ISER) / 0x80 % 2;
        for (unsigned bit = 0; bit < 32; bit++)
            if (value >> bit & 1)
                flags[bit] = !clears;
    } else if (aligned == SCB_ICSR) {
        set_or_clear(&core.is_pending[SYS_TICK], value & PENDSTSET, value & PENDSTCLR);
        set_or_clear(&core.is_pending[PEND_SV], value & PENDSVSET, value & PENDSVCLR);
    } else if (aligned == SYST_CVR) {
        *kept = 0;
        *system_register(SYST_CSR) &= ~(uint32_t)SYST_COUNTFLAG;
    } else if (aligned == SCB_CFSR || aligned == SCB_HFSR) {
        *kept &= ~merged(0, address, size, part);
    } else {
        *kept = aligned == SYST_RVR ? value & 0xFFFFFF : value;
        core.wants_reset |= aligned == SCB_AIRCR && (value & AIRCR_SYSRESETREQ);
    }
    if (aligned >= SYST_CSR)
        machine.attention_at = 0; /* an interrupt may be due, now or sooner than we thought */
}

void system_map(void) {
    static const struct device device = {read_system, write_system, true};
    memory_map_device(SYSTEM_BASE, SYSTEM_BYTES, &device);
    *system_register(SCB_CPUID) = 0x410FC241; /* Cortex-M4 r0p1 */
    *system_register(DWT_CTRL) = 0x40000000;  /* four comparators */
    if (chip_facts.is_stm32f4)
        *system_register(DBGMCU_IDCODE) = 0x10076413;
    else
        *system_register(SCB_VTOR) = chip_facts.flash.base; /* which is not also seen at 0 */
}
