/* For the program that counting.py writes. The linker sends each call of a counted operation to its wrapper.
 */
#include <stdint.h>
#include <stdio.h>

/* Every operand is a pointer or a number, and an operation ignores the arguments beyond its own. */
typedef uintptr_t word;

static int depth;

#define COUNT(name)                                                                                          \
    static unsigned long calls_of_##name;                                                                    \
    word __real_##name(word, word, word, word, word, word);                                                  \
    word __wrap_##name(word a, word b, word c, word d, word e, word f) {                                     \
        if (depth++ == 0)                                                                                    \
            calls_of_##name++;                                                                               \
        const word result = __real_##name(a, b, c, d, e, f);                                                 \
        depth--;                                                                                             \
        return result;                                                                                       \
    }
