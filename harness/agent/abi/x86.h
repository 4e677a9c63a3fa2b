/* What both widths of x86 share. Images are not position-independent, so addresses are absolute. */
/* clang-format off */
#include "common.h"

#define ARITHMETIC_FLAGS 0x8D5
#define DIRECTION_FLAG 0x400
#define MXCSR_CONTROL 0xFFC0 /* the other bits are status, which a callee may change */
#define X87_TAGS_EMPTY 0xFFFF

/* Each takes the names of the full cx and sp. The stack that they use is where a return address goes. */
.macro set_flags_from cx, sp
    and $ARITHMETIC_FLAGS, \cx
    pushf
    andl $~ARITHMETIC_FLAGS, (\sp)
    or \cx, (\sp)
    popf
.endm
.macro fill_vector_registers numbers:vararg
    movd %ecx, %xmm0
    .irp number, \numbers
    pshufd $0, %xmm0, %xmm\number
    .endr
.endm
.macro save_state
    stmxcsr own_mxcsr
    fnstcw own_x87_control
.endm
.macro flag_unless_zero flag
    jz 1f
    or $\flag, %eax
1:
.endm
.macro inspect_state cx
    pushf
    pop \cx
    cld
    test $DIRECTION_FLAG, %ecx
    flag_unless_zero STATE_DIRECTION
    stmxcsr found
    mov found, %ecx
    xor own_mxcsr, %ecx
    test $MXCSR_CONTROL, %ecx
    flag_unless_zero STATE_FLOAT_CONTROL
    ldmxcsr own_mxcsr
    fnstenv found
    mov found, %cx
    cmp own_x87_control, %cx
    flag_unless_zero STATE_X87_CONTROL
    cmpw $X87_TAGS_EMPTY, found + 8
    flag_unless_zero STATE_X87_STACK
    fninit
    fldcw own_x87_control
.endm
.macro function name
    .globl \name
    .type \name, @function
    .p2align 4
\name:
.endm

    .lcomm own_mxcsr, 4
    .lcomm own_x87_control, 4
    .lcomm found, 28
