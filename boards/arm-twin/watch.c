#include "watch.h"
#include "trace.h"
#include <stdio.h>
#include <string.h>

/* An event is an instruction's address, a kind and a value. Code lies below 2^30 on both boards. A block's
 * cycles follow from the path, so only those that depend on operands are events. */
enum kind { END, BLOCK, DATA, CYCLES };

static uint64_t event_of(enum kind kind, uint32_t instruction, uint32_t value) {
    return (uint64_t)(instruction << 2 | kind) << 32 | value;
}

static enum kind kind_of(uint64_t event) {
    return event >> 32 & 3;
}

static uint32_t instruction_of(uint64_t event) {
    return (uint32_t)(event >> 34);
}

bool watch_is_on;

static enum board_watch_mode mode;
static bool has_reference;
static struct board_watch report;
static uint64_t classes[BOARD_CLASSES];
static const struct block *latest_block;

static void give_up(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    report.difference = BOARD_CANNOT_WATCH;
}

/* The two runs agreed up to these events. */
static void explain(uint64_t expected, uint64_t found) {
    const bool expected_within = kind_of(expected) >= DATA, found_within = kind_of(found) >= DATA;
    if (expected_within || found_within) {
        /* If one run skipped a conditional access, the other's event comes first. */
        const uint64_t first = !found_within || (expected_within && expected < found) ? expected : found;
        report.difference = kind_of(first) == DATA ? BOARD_DIFFERENT_DATA : BOARD_DIFFERENT_CYCLES;
        report.address = instruction_of(first);
    } else {
        report.difference = BOARD_DIFFERENT_PATH;
        report.address = latest_block ? last_instruction(latest_block)->address : 0;
    }
}

static void observe(uint64_t event) {
    if (report.difference != BOARD_SAME)
        return;
    if (mode == BOARD_WATCH_COMPARE) {
        const uint64_t expected = trace_replay();
        if (expected != event)
            explain(expected, event);
    } else if (mode == BOARD_WATCH_REFERENCE && !trace_record(event)) {
        give_up("the trace is too long and too irregular to keep");
    }
}

void watch_block(const struct visit *visit) {
    for (int i = 0; i < BOARD_CLASSES; i++)
        classes[i] += visit->block->classes[i];
    observe(event_of(BLOCK, visit->address, visit->jumped));
    latest_block = visit->block;
}

void watch_data(uint32_t instruction, uint32_t address) {
    observe(event_of(DATA, instruction, address));
}

void watch_cycles(uint32_t instruction, uint32_t cycles) {
    observe(event_of(CYCLES, instruction, cycles));
}

void watch_begin(enum board_watch_mode wanted) {
    mode = wanted;
    report = (struct board_watch){0};
    memset(classes, 0, sizeof classes);
    latest_block = NULL;
    if (mode == BOARD_WATCH_REFERENCE)
        trace_start_recording();
    else if (mode == BOARD_WATCH_COMPARE && has_reference)
        trace_rewind();
    else if (mode == BOARD_WATCH_COMPARE)
        give_up("there is no reference trace to compare with");
    watch_is_on = true;
}

struct board_watch watch_end(void) {
    observe(event_of(END, 0, 0));
    if (mode == BOARD_WATCH_REFERENCE)
        has_reference = report.difference == BOARD_SAME;
    for (int i = 0; i < BOARD_CLASSES; i++) {
        report.instructions[i] = (uint32_t)classes[i];
        if (classes[i] > UINT32_MAX && mode == BOARD_WATCH_COUNT)
            give_up("a count of instructions does not fit in 32 bits");
    }
    watch_is_on = false;
    return report;
}
