#include "trace.h"
#include <string.h>

/* A looped 768-bit product has some 15,000 contexts, and those that collide are surprises in every call. */
#define PREDICTOR_BITS 19
#define MAX_SURPRISES (16u << 20)

/* Pages of this array cost nothing until they are written. */
static struct __attribute__((packed)) {
    uint32_t hits_before;
    uint64_t event;
} surprises[MAX_SURPRISES];
static uint32_t surprise_count, next_surprise, hits;
static uint64_t length, position;

static uint64_t predictions[1 << PREDICTOR_BITS];
static uint64_t history; /* a hash of the last eight events */

static uint64_t *prediction(void) {
    return &predictions[history * 0x9E3779B97F4A7C15u >> (64 - PREDICTOR_BITS)];
}

static void learn(uint64_t event) {
    *prediction() = event;
    history = (history << 8) + (event * 0xD6E8FEB86659FD93u >> 32);
}

void trace_rewind(void) {
    memset(predictions, 0, sizeof predictions);
    history = position = next_surprise = hits = 0;
}

void trace_start_recording(void) {
    trace_rewind();
    length = surprise_count = 0;
}

bool trace_record(uint64_t event) {
    if (*prediction() == event && hits < UINT32_MAX) {
        hits++;
    } else if (surprise_count < MAX_SURPRISES) {
        surprises[surprise_count].hits_before = hits;
        surprises[surprise_count++].event = event;
        hits = 0;
    } else {
        return false;
    }
    learn(event);
    length++;
    return true;
}

uint64_t trace_replay(void) {
    if (position == length)
        return 0;
    position++;
    uint64_t event = *prediction();
    if (next_surprise < surprise_count && surprises[next_surprise].hits_before == hits++) {
        event = surprises[next_surprise++].event;
        hits = 0;
    }
    learn(event);
    return event;
}
