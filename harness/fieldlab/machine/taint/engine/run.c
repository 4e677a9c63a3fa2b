/* The loop over blocks and steps. It returns to engine.py for whatever it lacks, and resumes where it was. */
#include "engine.h"
#include <stdlib.h>
#include <string.h>

#define SLICE_BLOCKS (1 << 18)

void free_engine(struct engine *engine) {
    table_free(&engine->blocks);
    table_free(&engine->summaries);
    free(engine->pages.entries);
    free(engine->cells);
    free(engine->uses);
    free(engine);
}

struct engine *new_engine(const struct layout *layout) {
    struct engine *engine = calloc(1, sizeof *engine);
    if (!engine)
        return NULL;
    engine->layout = *layout;
    /* Pages of these cost nothing until they are written. */
    engine->cells = malloc(MEMORY_BYTES * sizeof *engine->cells);
    engine->uses = malloc(USES * sizeof *engine->uses);
    if (engine->cells && engine->uses && table_put(&engine->blocks, 0, NULL) &&
        table_put(&engine->pages, 0, NULL) && table_put(&engine->summaries, 0, NULL))
        return engine;
    free_engine(engine);
    return NULL;
}

/* The last step must be a jump or a stop. */
bool add_block(struct engine *engine, uint64_t address, const struct step *steps, size_t bytes,
               const struct signature *signature) {
    struct block *block = malloc(sizeof *block + bytes);
    if (!block)
        return false;
    *block = (struct block){.address = address, .is_operation = signature};
    if (signature)
        block->signature = *signature;
    memcpy(block->steps, steps, bytes);
    const struct step *const end = block->steps + bytes / sizeof *steps;
    const struct step *const first = prune(block->steps, end - block->steps);
    memmove(block->steps, first, (end - first) * sizeof *first);
    return table_put(&engine->blocks, address, block);
}

void start_call(struct engine *engine, uint64_t address) {
    engine->pc = address;
    engine->next = NULL;
    engine->shared.call_count = engine->shared.depth = engine->use_count = 0;
}

static inline void copy(uint8_t *to, const uint8_t *from, unsigned size) {
    if (size == 4)
        memmove(to, from, 4);
    else if (size == 8)
        memmove(to, from, 8);
    else if (size == 1)
        *to = *from;
    else
        memmove(to, from, size);
}

static inline void hide(struct shared *file, const struct step *step, uint8_t label) {
    memset(file->values + step->out, 0, step->size);
    memset(file->labels + step->out, label ? label : UNKNOWN, step->size);
}

static inline uint8_t label_of_inputs(const struct shared *file, const struct step *step) {
    return label_of(file, step->a, step->a_size) | label_of(file, step->b, step->b_size);
}

/* The rest of an instruction whose condition is labelled: a conditional move, or the loop within a bit scan.
 * Any of its steps may or may not happen, so all that it writes depends on the condition. */
static enum event run_under_condition(struct engine *engine, const struct step **next, uint8_t condition) {
    struct shared *file = &engine->shared;
    for (const struct step *step = *next;; step++) {
        file->label = condition;
        switch ((enum code)step->code) {
        case INSTRUCTION:
            *next = step;
            return RUNNING;
        case JUMP:
        case JUMP_IF:
        case ASK:
        case STOP:
            return BRANCH;
        case LOAD:
        case STORE:
            return ACCESS;
        case DIV:
        case SDIV:
        case REM:
        case SREM:
        case DIVIDES:
            return DIVISION;
        case SKIP_IF:
            condition |= label_of_inputs(file, step);
            break;
        default: {
            const uint8_t before = step->out < CONSTANT ? label_of(file, step->out, step->size) : 0;
            hide(file, step, condition | before | label_of_inputs(file, step));
        }
        }
    }
}

/* To the end of the block, unless something happens first. */
static enum event run_steps(struct engine *engine) {
    struct shared *file = &engine->shared;
    for (const struct step *next = engine->next;;) {
        const struct step *step = next++;
        memcpy(file->values + CONSTANT, &step->constant, sizeof step->constant);
        switch ((enum code)step->code) {
        case INSTRUCTION:
            file->instruction = step->constant;
            file->interpreted += step->size;
            break;
        case COPY:
            copy(file->values + step->out, file->values + step->a, step->size);
            copy(file->labels + step->out, file->labels + step->a, step->size);
            break;
        case MIX:
            hide(file, step, label_of_inputs(file, step));
            break;
        case LOAD:
        case STORE: {
            if ((file->label = label_of(file, step->a, step->a_size)))
                return ADDRESS;
            if (step->code == LOAD && !step->size)
                break; /* a prefetch */
            const uint64_t address = value_of(file, step->a, step->a_size);
            if (step->code == LOAD
                    ? load(engine, address, file->values + step->out, file->labels + step->out, step->size)
                    : store(engine, address, file->values + step->b, file->labels + step->b, step->b_size))
                break;
            engine->next = step;
            return NEEDS_PAGE;
        }
        case SKIP_IF: {
            const uint8_t condition = file->labels[step->a];
            const enum event event = condition ? run_under_condition(engine, &next, condition) : RUNNING;
            if (event != RUNNING)
                return event;
            if (!condition && file->values[step->a])
                next = step + step->skip;
            break;
        }
        case CALLS:
            file->calls[file->call_count++ % RECENT_CALLS] = file->instruction;
            break;
        case JUMP_IF:
        case JUMP:
            if ((file->label = label_of_inputs(file, step)))
                return BRANCH;
            if (step->code == JUMP_IF && !file->values[step->b])
                break;
            engine->pc = value_of(file, step->a, step->a_size);
            engine->next = NULL;
            return RUNNING;
        case ASK:
        case STOP:
            engine->next = next;
            file->wanted = step->constant;
            return step->code == ASK ? ASKS : STOPPED;
        case DIV:
        case SDIV:
        case REM:
        case SREM:
        case DIVIDES:
            if ((file->label = label_of_inputs(file, step)))
                return DIVISION;
            if (step->code != DIVIDES)
                compute(file, step);
            break;
        default:
            compute(file, step);
        }
    }
}

/* Returns RUNNING after a slice, so that the caller can set a limit. */
enum event run(struct engine *engine) {
    for (unsigned i = 0; i < SLICE_BLOCKS; i++) {
        if (!engine->next) {
            leave_operations(engine);
            const struct block *block = table_entry(&engine->blocks, engine->pc)->item;
            engine->shared.wanted = engine->pc;
            if (!block)
                return NEEDS_BLOCK;
            if (block->is_operation && engine->shared.depth == FRAMES)
                return TOO_DEEP;
            if (block->is_operation && enter_operation(engine, block))
                continue;
            engine->next = block->steps;
        }
        const enum event event = run_steps(engine);
        if (event != RUNNING)
            return event;
    }
    return RUNNING;
}
