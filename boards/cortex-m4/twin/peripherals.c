/* Registers keep what is written to them. The UART responds, and so do the bits that chip.toml fixes. */
#include "peripherals.h"
#include "arm-twin/host.h"
#include "arm-twin/memory.h"
#include "cortex-m4/chip.h"
#include "registers.h"
#include "stm32f4.h"
#include "usart.h"

/* Well beyond any bounded wait for an oscillator. */
#define READS_UNTIL_STUCK 5000000

static bool holds_status(uint32_t word_address, const struct chip_line *line) {
    return word_address == (line->status & ~3u);
}

static uint32_t with_status(uint32_t word, const struct chip_line *line, bool is_ready) {
    const uint32_t flag = 1u << (8 * (line->status % 4) + line->bit);
    return is_ready == line->ready_when ? word | flag : word & ~flag;
}

/* An agent that never reaches its UART would leave a porter with nothing but silence. */
static void check_start_up(uint32_t address) {
    static uint32_t reads;
    if (usart.sleeps_when_polled && !usart.last_traffic_at && ++reads == READS_UNTIL_STUCK)
        die(EXIT_BAD_INPUT,
            "the start-up code of the %s keeps waiting for the register at 0x%08x; give the bits that it "
            "waits for under [twin] registers in chip.toml",
            chip_facts.name, address);
}

static uint32_t read_bus(uint32_t address, unsigned size) {
    if (address == chip_facts.receive.data)
        return usart_receive();
    check_start_up(address);
    const uint32_t aligned = address & ~3u;
    uint32_t word = chip_facts.is_stm32f4 ? stm32f4_read(aligned) : *stored(aligned);
    for (const struct chip_register *fixed = chip_facts.registers; fixed->address; fixed++)
        if (fixed->address == aligned)
            word = (word | fixed->ones) & ~fixed->zeros;
    if (holds_status(aligned, &chip_facts.send))
        word = with_status(word, &chip_facts.send, true);
    if (holds_status(aligned, &chip_facts.receive))
        word = with_status(word, &chip_facts.receive, usart_poll());
    return part_of(word, address, size);
}

static void write_bus(uint32_t address, unsigned size, uint32_t value) {
    const uint32_t word = merged(*stored(address), address, size, value);
    if (address == chip_facts.send.data)
        usart_send((uint8_t)value);
    else if (chip_facts.is_stm32f4)
        stm32f4_write(address & ~3u, word);
    else
        *stored(address) = word;
}

void peripherals_map(void) {
    static const struct device bus = {read_bus, write_bus, false};
    if (chip_facts.is_stm32f4)
        stm32f4_map(&bus);
    else
        memory_map_device(PERIPHERAL_BASE, PERIPHERAL_BYTES, &bus);
}
