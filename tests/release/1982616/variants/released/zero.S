#include <fieldlab/fp.h>

    .section .rodata
    .balign 8
    .global released_zero
released_zero:
    .zero FP_WORDS * FP_WORD_BITS / 8

    .section .note.GNU-stack, "", %progbits
