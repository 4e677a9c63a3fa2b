/* The commands that run a variant's code. harness/fieldlab/boards/link/protocol.py is the host's side. */
#ifndef FIELDLAB_COMMANDS_H
#define FIELDLAB_COMMANDS_H

#include "call.h"

struct request {
    uint32_t deadline_seconds;
    uint32_t first_case;
    uint32_t count;
    uint32_t options[3];
};

/* Each writes its reply from `out` on and returns the end, or NULL to refuse the request. */
typedef uint32_t *command(const struct call *call, const struct request *request, struct conduct *conduct,
                          uint32_t *out);

#define COMMAND_REPLY_BYTES 4080

/* The outputs of `count` cases. */
command command_list;

/* A digest of `count` cases. Options: seed, words per element, words per limb. */
command command_digest;

/* The cycles of a chain of `count` calls and of an empty one, and the last outputs.
 * Options: whether to warm up, and how many words of slot 0 to feed back into slot 1. */
command command_time;

/* One call under the board's watch. Option: the mode. */
command command_watch;

/* One call on a painted stack; the bytes it used. Option: where the free part of the arena starts. */
command command_stack;

#endif
