/* Runs machine code, as the steps of ../steps.py, without knowing its secrets.
 *
 * Every byte has a label. Under label 0 it is public and its value is exact. Under any other its value means
 * nothing, so a run that ends has taken the same path, to the same addresses, for all secrets. */
#ifndef TAINT_ENGINE_H
#define TAINT_ENGINE_H

#include "numbers.h" /* generated from steps.py: enum code, enum event, labels and sizes */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Operands are offsets into the file, which holds the registers and then the temporaries. */
struct step {
    uint8_t code, size, a_size, b_size;
    uint16_t out, a, b;
    int16_t skip;
    uint64_t constant; /* appears in the file at CONSTANT */
};

/* An operation of the contract. Its calls are summarised, since it reads no register but these. */
struct signature {
    uint32_t stack_bytes; /* of arguments, with the return address if that is on the stack */
    uint32_t word_count;
    uint16_t words[SIGNATURE_WORDS]; /* offsets of 32-bit words, as in `layout` */
};

struct layout {
    uint32_t pointer_bytes, stack_pointer;
    int32_t link; /* -1 where the return address is on the stack */
    uint32_t word_count;
    uint16_t words[REGISTER_WORDS]; /* every register that carries data from one instruction to another */
};

struct block {
    uint64_t address;
    bool is_operation;
    struct signature signature;
    struct step steps[];
};

/* One byte of memory. */
struct cell {
    uint8_t value, label;
    bool is_scratch, was_written;
    uint32_t frame; /* the serial number of the newest frame at its last use */
};

/* A cell's first use within a frame, with what it held before. */
struct use {
    uint32_t cell, earlier_frame;
    uint8_t value, label;
    bool is_read;
};

struct word {
    uint32_t value, label;
};

/* An operation that has not returned yet. */
struct frame {
    const struct block *entry;
    uint64_t key, return_address, stack_pointer, instructions_before;
    uint32_t serial, first_use;
    bool is_repeatable;
    struct word outside[REGISTER_WORDS], arguments[SIGNATURE_WORDS];
};

/* From addresses or hashes to pointers. */
struct table {
    struct entry {
        uint64_t key;
        void *item;
    } * entries;
    size_t capacity, count;
};

/* The part of the engine that engine.py reads and writes. */
struct shared {
    uint8_t values[FILE_BYTES], labels[FILE_BYTES];
    uint64_t instruction, wanted, interpreted, summarised;
    uint64_t calls[RECENT_CALLS], call_count; /* a ring of the latest call sites */
    uint64_t operations[FRAMES];
    uint32_t depth, label;
    bool forgets_results; /* see forget_results */
};

struct engine {
    struct shared shared;
    struct layout layout;
    struct table blocks, pages, summaries;
    uint64_t pc;
    const struct step *next; /* NULL between blocks */
    struct cell *cells;
    uint32_t cell_count;
    struct use *uses;
    uint32_t use_count, serial;
    size_t summary_bytes;
    struct frame frames[FRAMES];
};

#define USES (2 * MEMORY_BYTES)

/* table.c */
struct entry *table_entry(const struct table *table, uint64_t key);
bool table_put(struct table *table, uint64_t key, void *item);
void table_free(struct table *table); /* with its items */

/* arithmetic.c: a step that only computes. */
void compute(struct shared *file, const struct step *step);
uint8_t label_of(const struct shared *file, unsigned offset, unsigned size);
uint64_t value_of(const struct shared *file, unsigned offset, unsigned size);

/* prune.c */
struct step *prune(struct step *steps, size_t count);

/* memory.c. A transfer does nothing, and sets `wanted`, unless all its pages are there. */
struct cell *cell_at(const struct engine *engine, uint64_t address);
bool load(struct engine *engine, uint64_t address, uint8_t *values, uint8_t *labels, unsigned size);
bool store(struct engine *engine, uint64_t address, const uint8_t *values, const uint8_t *labels,
           unsigned size);

static inline void use_cell(struct engine *engine, struct cell *cell, bool is_read) {
    const uint32_t depth = engine->shared.depth;
    if (!depth || cell->frame >= engine->frames[depth - 1].serial)
        return;
    if (engine->use_count < USES)
        engine->uses[engine->use_count++] =
            (struct use){(uint32_t)(cell - engine->cells), cell->frame, cell->value, cell->label, is_read};
    cell->frame = engine->serial;
}

/* summaries.c */
bool enter_operation(struct engine *engine, const struct block *entry);
void leave_operations(struct engine *engine);
void forbid_summaries(struct engine *engine);

#endif
