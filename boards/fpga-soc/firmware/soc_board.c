/* The FPGA SoC as a board. rtl/soc.sv has the memory map. */
#include "board.h"

#define SOC ((volatile uint32_t *)0xF0000000)
enum { UART = 0, FAULT_ADDRESS = 1, WATCH = 16 };

/* Only twin/strict.h answers these. Silicon ignores the writes, and reads BOARD_CANNOT_WATCH. */
enum { STRICT_ADDRESS = WATCH + 1, STRICT_FORBID, STRICT_ALLOW, STRICT_END, OFFENCE = WATCH + 12, PLACE };

#define READ_CSR(name)                                                                                       \
    __extension__({                                                                                          \
        uint32_t value;                                                                                      \
        __asm__ volatile("csrr %0, " #name : "=r"(value) : : "memory");                                      \
        value;                                                                                               \
    })

/* Stores are posted; an uncached load returns only after them. */
static inline void drain_stores(void) {
    (void)SOC[FAULT_ADDRESS];
}

uint8_t board_read(void) {
    return (uint8_t)SOC[UART];
}

void board_write(const uint8_t *bytes, size_t length) {
    while (length--)
        SOC[UART] = *bytes++;
    drain_stores();
}

enum board_counter board_counter(void) {
    return BOARD_COUNTER_CYCLES;
}

/* No retry, whose cost would show: if the high word moved, a small low word belongs to the later one. */
uint64_t board_cycles(void) {
    const uint32_t before = READ_CSR(mcycleh), low = READ_CSR(mcycle), after = READ_CSR(mcycleh);
    return (uint64_t)(after - ((after - before) & low >> 31)) << 32 | low;
}

void board_deadline(uint32_t seconds) {
    (void)seconds;
}

/* Every watched call starts with both caches empty. */
void board_watch_begin(enum board_watch_mode mode) {
    SOC[WATCH] = mode;
    drain_stores();
    __asm__ volatile(".word 0x500F; fence.i" : : : "memory");
}

void board_watch_secret(const void *bytes, size_t length) {
    (void)bytes, (void)length;
}

void board_watch_public(const void *bytes, size_t length) {
    (void)bytes, (void)length;
}

void board_watch_end(struct board_watch *report) {
    report->difference = SOC[WATCH];
    report->address = SOC[WATCH + 1];
    for (int i = 0; i < BOARD_CLASSES; i++)
        report->instructions[i] = SOC[WATCH + 2 + i];
}

void board_strict_begin(const void *arena, size_t bytes) {
    SOC[STRICT_ADDRESS] = (uintptr_t)arena;
    SOC[STRICT_FORBID] = bytes;
}

void board_strict_allow(const void *operand, size_t bytes) {
    SOC[STRICT_ADDRESS] = (uintptr_t)operand;
    SOC[STRICT_ALLOW] = bytes;
    drain_stores();
}

void board_strict_end(void) {
    static const char *const offences[] = {"read past an operand", "write past an operand",
                                           "data kept below the stack pointer"};
    SOC[STRICT_END] = 1;
    const uint32_t index = SOC[OFFENCE] - 1;
    if (index < sizeof offences / sizeof offences[0]) {
        agent_report_fault(offences[index], SOC[PLACE]);
        for (;;)
            board_read();
    }
}

static const char *stray_access(void) {
    static char text[] = "an access to 0x........, where there is no memory,";
    const uint32_t address = SOC[FAULT_ADDRESS];
    for (int i = 0; i < 8; i++)
        text[sizeof "an access to 0x" - 1 + i] = "0123456789abcdef"[address >> (28 - 4 * i) & 15];
    return text;
}

static const char *exception(uint32_t cause) {
    switch (cause) {
    case 0:
        return "a jump to a misaligned address";
    case 2:
        return "an illegal instruction";
    case 4:
        return "a misaligned load";
    case 6:
        return "a misaligned store";
    default:
        return "a trap";
    }
}

_Noreturn void soc_report_trap(uint32_t cause, uint32_t pc) {
    agent_report_fault(cause >> 31 ? stray_access() : exception(cause), pc);
    for (;;)
        board_read();
}
