/* Rooms for operands, with memory on either side that faults. */
#define _GNU_SOURCE
#include "board.h"
#include "call.h"
#include "linux.h"
#include <sys/mman.h>

/* Fences and rooms alternate, each a whole number of pages on every kernel. */
#define UNIT BOARD_FENCED_BYTES
#define MAPPED_BYTES ((3 * CALL_SLOTS) * UNIT)

static uint8_t *mapping;

void *board_fenced_room(uint32_t index) {
    if (!mapping) {
        mapping = mmap(NULL, MAPPED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (uint32_t i = 0; i < CALL_SLOTS && mapping != MAP_FAILED; i++)
            if (mprotect(mapping + (3 * i + 1) * UNIT, UNIT, PROT_READ | PROT_WRITE) != 0)
                mapping = MAP_FAILED;
    }
    return mapping == MAP_FAILED ? NULL : mapping + (3 * index + 1) * UNIT;
}

const char *fence_at(const void *address) {
    const uintptr_t offset = (uintptr_t)address - (uintptr_t)mapping;
    if (!mapping || mapping == MAP_FAILED || offset >= MAPPED_BYTES)
        return NULL;
    return offset / UNIT % 3 ? "access past an operand" : "access before an operand";
}
