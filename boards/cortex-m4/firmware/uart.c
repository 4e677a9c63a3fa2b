/* A polled UART. Both functions are weak, so that a chip whose UART needs more can bring its own. */
#include "board.h"
#include "firmware.h"

static uint32_t load(uint32_t address) {
    switch (chip_facts.uart_register_bits) {
    case 8:
        return *(volatile uint8_t *)address;
    case 16:
        return *(volatile uint16_t *)address;
    default:
        return REGISTER(address);
    }
}

static void store(uint32_t address, uint8_t byte) {
    switch (chip_facts.uart_register_bits) {
    case 8:
        *(volatile uint8_t *)address = byte;
        break;
    case 16:
        *(volatile uint16_t *)address = byte;
        break;
    default:
        REGISTER(address) = byte;
    }
}

static void await(const struct chip_line *line) {
    while ((load(line->status) >> line->bit & 1) != line->ready_when)
        continue;
}

__attribute__((weak)) uint8_t board_read(void) {
    await(&chip_facts.receive);
    return (uint8_t)load(chip_facts.receive.data);
}

__attribute__((weak)) void board_write(const uint8_t *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        await(&chip_facts.send);
        store(chip_facts.send.data, bytes[i]);
    }
}
