/* Calls already seen. Secrets have no values here, so a protocol's calls repeat one another exactly: the same
 * pointers, to bytes with the same labels. A summary is what a call read, and what it left behind. */
#include "engine.h"
#include <stdlib.h>
#include <string.h>

/* How many calls are kept that differ only in what their pointers lead to. */
#define WAYS 4
#define SUMMARY_BYTES_MAX (256u << 20)

struct byte {
    uint32_t cell;
    uint8_t value, label;
};

struct change {
    uint32_t offset;
    struct word word;
};

struct summary {
    const struct block *entry;
    uint64_t return_address, instructions;
    size_t size;
    struct word arguments[SIGNATURE_WORDS];
    uint32_t reads, writes, changes;
    struct byte bytes[]; /* the reads, the writes, and then the changes to registers */
};

static struct change *changes_of(struct summary *summary) {
    return (struct change *)(summary->bytes + summary->reads + summary->writes);
}

static struct word word_at(const struct shared *file, unsigned offset) {
    struct word word;
    memcpy(&word.value, file->values + offset, 4);
    memcpy(&word.label, file->labels + offset, 4);
    return word;
}

static void set_word(struct shared *file, unsigned offset, struct word word) {
    memcpy(file->values + offset, &word.value, 4);
    memcpy(file->labels + offset, &word.label, 4);
}

static struct word without_hidden_bytes(struct word word) {
    for (unsigned shift = 0; shift < 32; shift += 8)
        if (word.label >> shift & 0xFF)
            word.value &= ~(0xFFu << shift);
    return word;
}

/* What a register that is no argument holds on entry. Copies keep the value and arithmetic clears it, so a
 * register that has it on return was left alone, or saved and restored. */
static struct word token(unsigned offset) {
    return (struct word){0xC5A10000u | offset, UNKNOWN * 0x01010101u};
}

static uint64_t hashed(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0xD6E8FEB86659FD93u;
    return hash ^ hash >> 32;
}

static uint64_t pointer_in(const struct engine *engine, unsigned offset) {
    return value_of(&engine->shared, offset, engine->layout.pointer_bytes);
}

static void describe_call(const struct engine *engine, const struct block *entry, struct frame *frame) {
    const struct signature *signature = &entry->signature;
    frame->entry = entry;
    frame->key = hashed(entry->address, engine->shared.forgets_results);
    frame->stack_pointer = pointer_in(engine, engine->layout.stack_pointer);
    frame->return_address = engine->layout.link < 0 ? 0 : pointer_in(engine, engine->layout.link);
    memset(frame->arguments, 0, sizeof frame->arguments);
    for (unsigned i = 0; i < signature->word_count; i++) {
        frame->arguments[i] = without_hidden_bytes(word_at(&engine->shared, signature->words[i]));
        frame->key = hashed(frame->key, frame->arguments[i].value);
    }
    for (unsigned i = 0; i < signature->stack_bytes; i++) {
        const struct cell *cell = cell_at(engine, frame->stack_pointer + i);
        const uint64_t value = cell && !cell->label ? cell->value : 0;
        frame->key = hashed(frame->key, value);
        if (engine->layout.link < 0 && i < engine->layout.pointer_bytes)
            frame->return_address |= value << 8 * i;
    }
}

static bool fits(const struct engine *engine, const struct summary *summary, const struct frame *call) {
    if (!summary || summary->entry != call->entry || summary->return_address != call->return_address ||
        memcmp(summary->arguments, call->arguments, sizeof call->arguments))
        return false;
    for (const struct byte *read = summary->bytes; read < summary->bytes + summary->reads; read++) {
        const struct cell *cell = &engine->cells[read->cell];
        if (cell->label != read->label || (!cell->label && cell->value != read->value))
            return false;
    }
    return true;
}

static void repeat(struct engine *engine, struct summary *summary) {
    const struct byte *byte = summary->bytes;
    for (uint32_t i = 0; i < summary->reads; i++, byte++)
        use_cell(engine, &engine->cells[byte->cell], true);
    for (uint32_t i = 0; i < summary->writes; i++, byte++) {
        struct cell *cell = &engine->cells[byte->cell];
        use_cell(engine, cell, false);
        cell->value = byte->value;
        cell->label = byte->label;
        cell->was_written = true;
    }
    const struct change *changes = changes_of(summary);
    for (uint32_t i = 0; i < summary->changes; i++)
        set_word(&engine->shared, changes[i].offset, changes[i].word);
    engine->shared.summarised += summary->instructions;
    engine->pc = summary->return_address;
}

/* Returns whether a summary stood in for the whole call. Otherwise it opens a frame. */
bool enter_operation(struct engine *engine, const struct block *entry) {
    struct shared *file = &engine->shared;
    struct frame *frame = &engine->frames[file->depth];
    if (file->depth && frame[-1].entry == entry)
        return false; /* a loop back to its first instruction */
    describe_call(engine, entry, frame);
    for (unsigned way = 0; way < WAYS; way++) {
        struct summary *summary = table_entry(&engine->summaries, frame->key + way)->item;
        if (fits(engine, summary, frame)) {
            repeat(engine, summary);
            return true;
        }
    }
    for (unsigned i = 0; i < engine->layout.word_count; i++) {
        frame->outside[i] = word_at(file, engine->layout.words[i]);
        set_word(file, engine->layout.words[i], token(engine->layout.words[i]));
    }
    for (unsigned i = 0; i < entry->signature.word_count; i++)
        set_word(file, entry->signature.words[i], frame->arguments[i]);
    frame->serial = ++engine->serial;
    frame->first_use = engine->use_count;
    frame->instructions_before = file->interpreted + file->summarised;
    frame->is_repeatable = true;
    file->operations[file->depth++] = entry->address;
    return false;
}

static bool is_write(const struct engine *engine, const struct use *use) {
    const struct cell *cell = &engine->cells[use->cell];
    return !use->is_read || cell->label != use->label || cell->value != use->value;
}

/* The newest takes the first way, and the oldest goes. */
static void keep(struct engine *engine, uint64_t key, struct summary *summary) {
    engine->summary_bytes += summary->size;
    for (unsigned way = 0; summary && way < WAYS; way++) {
        struct summary *older = table_entry(&engine->summaries, key + way)->item;
        if (!table_put(&engine->summaries, key + way, summary))
            break;
        summary = older;
    }
    engine->summary_bytes -= summary ? summary->size : 0;
    free(summary);
}

static void summarise(struct engine *engine, const struct frame *frame, const struct change *changes,
                      uint32_t change_count) {
    const struct use *const first = engine->uses + frame->first_use, *const end =
                                                                         engine->uses + engine->use_count;
    struct summary head = {.entry = frame->entry, .return_address = frame->return_address};
    head.instructions = engine->shared.interpreted + engine->shared.summarised - frame->instructions_before;
    head.changes = change_count;
    memcpy(head.arguments, frame->arguments, sizeof head.arguments);
    for (const struct use *use = first; use < end; use++) {
        head.reads += use->is_read;
        head.writes += is_write(engine, use);
    }
    head.size =
        sizeof head + (head.reads + head.writes) * sizeof(struct byte) + change_count * sizeof *changes;
    struct summary *summary = engine->summary_bytes < SUMMARY_BYTES_MAX ? malloc(head.size) : NULL;
    if (!summary)
        return;
    *summary = head;
    struct byte *read = summary->bytes, *write = read + head.reads;
    for (const struct use *use = first; use < end; use++) {
        const struct cell *cell = &engine->cells[use->cell];
        if (use->is_read)
            *read++ = (struct byte){use->cell, use->value, use->label};
        if (is_write(engine, use))
            *write++ = (struct byte){use->cell, cell->value, cell->label};
    }
    memcpy(changes_of(summary), changes, change_count * sizeof *changes);
    keep(engine, frame->key, summary);
}

/* Arithmetic on public elements seldom steers anything, and with their values no call would repeat another.
 */
static void forget_results(struct engine *engine, const struct frame *frame) {
    for (const struct use *use = engine->uses + frame->first_use; use < engine->uses + engine->use_count;
         use++) {
        struct cell *cell = &engine->cells[use->cell];
        if (cell->is_scratch && !cell->label && is_write(engine, use))
            cell->label = UNKNOWN;
    }
}

static void leave(struct engine *engine) {
    struct shared *file = &engine->shared;
    const struct frame *frame = &engine->frames[--file->depth];
    struct change changes[REGISTER_WORDS];
    uint32_t change_count = 0;
    for (unsigned i = 0; i < engine->layout.word_count; i++) {
        const unsigned offset = engine->layout.words[i];
        const struct word word = word_at(file, offset), untouched = token(offset);
        if (word.value == untouched.value && word.label == untouched.label)
            set_word(file, offset, frame->outside[i]);
        else
            changes[change_count++] = (struct change){offset, word};
    }
    if (file->forgets_results)
        forget_results(engine, frame);
    if (engine->use_count == USES)
        forbid_summaries(engine); /* some uses were lost */
    else if (frame->is_repeatable)
        summarise(engine, frame, changes, change_count);

    /* The caller inherits the uses that are its own first ones too. */
    const uint32_t end = engine->use_count;
    engine->use_count = frame->first_use;
    for (uint32_t i = frame->first_use; file->depth && i < end; i++)
        if (engine->uses[i].earlier_frame < frame[-1].serial)
            engine->uses[engine->use_count++] = engine->uses[i];
}

/* After a tail call, one return ends several. */
void leave_operations(struct engine *engine) {
    while (engine->shared.depth) {
        const struct frame *frame = &engine->frames[engine->shared.depth - 1];
        if (engine->pc != frame->return_address ||
            pointer_in(engine, engine->layout.stack_pointer) < frame->stack_pointer)
            return;
        leave(engine);
    }
}

/* For the calls in progress. */
void forbid_summaries(struct engine *engine) {
    for (unsigned i = 0; i < engine->shared.depth; i++)
        engine->frames[i].is_repeatable = false;
}
