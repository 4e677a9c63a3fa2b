/* Memory, in pages that engine.py supplies when they are first used. */
#include "engine.h"

struct cell *cell_at(const struct engine *engine, uint64_t address) {
    struct cell *page = table_entry(&engine->pages, address / PAGE_BYTES)->item;
    return page ? page + address % PAGE_BYTES : NULL;
}

/* A transfer is at most a page long, so its cells are one run and perhaps a second. */
struct span {
    struct cell *first, *second;
    unsigned split;
};

static inline bool find_span(struct engine *engine, uint64_t address, unsigned size, struct span *span) {
    span->split = PAGE_BYTES - address % PAGE_BYTES;
    span->first = cell_at(engine, address);
    span->second = size > span->split ? cell_at(engine, address + span->split) : span->first;
    engine->shared.wanted = span->first ? address + span->split : address;
    return span->first && span->second;
}

static inline struct cell *cell_in(const struct span *span, unsigned i) {
    return i < span->split ? span->first + i : span->second + (i - span->split);
}

bool load(struct engine *engine, uint64_t address, uint8_t *values, uint8_t *labels, unsigned size) {
    struct span span;
    if (!find_span(engine, address, size, &span))
        return false;
    for (unsigned i = 0; i < size; i++) {
        struct cell *cell = cell_in(&span, i);
        use_cell(engine, cell, true);
        values[i] = cell->value;
        labels[i] = cell->label;
    }
    return true;
}

bool store(struct engine *engine, uint64_t address, const uint8_t *values, const uint8_t *labels,
           unsigned size) {
    struct span span;
    if (!find_span(engine, address, size, &span))
        return false;
    for (unsigned i = 0; i < size; i++) {
        struct cell *cell = cell_in(&span, i);
        use_cell(engine, cell, false);
        cell->value = values[i];
        cell->label = labels[i];
        cell->was_written = true;
    }
    return true;
}

/* Without `values` it is scratch: the stack or an operand's place, of which nothing is known. */
bool add_page(struct engine *engine, uint64_t address, const uint8_t *values) {
    if (engine->cell_count + PAGE_BYTES > MEMORY_BYTES)
        return false;
    struct cell *page = engine->cells + engine->cell_count;
    engine->cell_count += PAGE_BYTES;
    for (unsigned i = 0; i < PAGE_BYTES; i++)
        page[i] =
            values ? (struct cell){.value = values[i]} : (struct cell){.label = UNKNOWN, .is_scratch = 1};
    return table_put(&engine->pages, address / PAGE_BYTES, page);
}

/* Between calls: wipes the scratch, and relabels the secrets left in static data. Returns whether the call
 * wrote static data. */
bool end_call(struct engine *engine) {
    bool wrote_static_data = false;
    for (struct cell *cell = engine->cells; cell < engine->cells + engine->cell_count; cell++) {
        if (cell->is_scratch)
            cell->label = UNKNOWN;
        else if (cell->label & ~UNKNOWN)
            cell->label = EARLIER;
        wrote_static_data |= cell->was_written && !cell->is_scratch;
        cell->was_written = false;
    }
    return wrote_static_data;
}
