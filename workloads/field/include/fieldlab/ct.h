/* Building blocks for constant-time C. */
#ifndef FIELDLAB_CT_H
#define FIELDLAB_CT_H

#include <fieldlab/fp.h>
#include <stddef.h>

/* Hides a value from the optimiser, which would otherwise turn a masked select back into a branch. */
static inline fp_word ct_barrier(fp_word value) {
    __asm__("" : "+r"(value));
    return value;
}

/* All ones for bit = 1, all zeros for bit = 0. */
static inline fp_word ct_mask(fp_word bit) {
    return ct_barrier((fp_word)0 - ct_barrier(bit));
}

/* 1 if the two strings are equal, else 0. */
static inline uint32_t ct_bytes_equal(const uint8_t *a, const uint8_t *b, size_t length) {
    fp_word difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= (fp_word)(a[i] ^ b[i]);
    /* difference < 256, so subtracting 1 sets the top bit only for 0. */
    return (uint32_t)((ct_barrier(difference) - 1) >> (FP_WORD_BITS - 1));
}

/* The lab's agent defines this, and no other program need. */
__attribute__((weak)) void agent_declassify(const void *bytes, size_t length);

/* Declares these bytes public from here on, so that they may steer branches and addresses. Pass a variable
 * that is not const. Only a workload may call it: the suite `ct` fails a variant that does. */
static inline void ct_declassify(const void *bytes, size_t length) {
    if (agent_declassify)
        agent_declassify(bytes, length);
}

#endif
