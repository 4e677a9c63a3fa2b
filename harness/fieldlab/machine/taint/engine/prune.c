/* Drops the steps whose results nothing reads. Most of them compute flags. */
#include "engine.h"
#include <string.h>

static bool only_computes(const struct step *step) {
    const bool divides = step->code == DIV || step->code == SDIV || step->code == REM || step->code == SREM;
    return step->code == COPY || step->code == MIX || (step->code >= ZEXT && !divides);
}

/* Whether any of the instruction's steps may be passed over, or may read registers that it does not name. */
static bool is_irregular(const struct step *first, const struct step *end) {
    for (const struct step *step = first; step < end; step++)
        if (step->code == SKIP_IF || step->code == JUMP_IF || step->code == JUMP || step->code == ASK)
            return true;
    return false;
}

/* Moves the steps that stay to the end of the array, and returns the first of them. */
struct step *prune(struct step *steps, size_t count) {
    bool is_live[FILE_BYTES];
    memset(is_live, true, sizeof is_live);
    struct step *kept = steps + count;
    for (struct step *end = kept, *first; end > steps; end = first) {
        for (first = end - 1; first > steps && first->code != INSTRUCTION;)
            first--;
        if (is_irregular(first, end)) {
            memmove(kept -= end - first, first, (end - first) * sizeof *first);
            memset(is_live, true, CONSTANT);
            continue;
        }
        /* Temporaries do not outlast their instruction. */
        for (const struct step *step = first; step < end; step++)
            if (step->out > CONSTANT)
                memset(is_live + step->out, false, step->size);
        while (end > first) {
            const struct step step = *--end;
            if (only_computes(&step) && !memchr(is_live + step.out, true, step.size))
                continue;
            if (step.code != INSTRUCTION)
                memset(is_live + step.out, false, step.size);
            memset(is_live + step.a, true, step.a_size);
            memset(is_live + step.b, true, step.b_size);
            *--kept = step;
        }
    }
    return kept;
}
