#include "registers.h"
#include "arm-twin/host.h"

#define PAGE_BYTES 0x10000u

uint32_t *stored(uint32_t address) {
    static uint32_t *pages[PERIPHERAL_BYTES / PAGE_BYTES];
    uint32_t **page = &pages[address % PERIPHERAL_BYTES / PAGE_BYTES];
    if (!*page)
        *page = allocate(PAGE_BYTES);
    return *page + address % PAGE_BYTES / 4;
}
