/* Bits of the result: x19 to x29, d8 to d15, sp. */
#include "common.h"

.macro each_saved action
    .set bit, 0
    .irp register, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, d8, d9, d10, d11, d12, d13, d14, d15
    \action \register
    .set bit, bit + 1
    .endr
.endm
/* Values pass through the scratch word at 32(x9), so that one macro serves both register files. */
.macro plant register
    str \register, [x9, #40 + 8 * bit]
    add x11, x10, #bit
    str x11, [x9, #32]
    ldr \register, [x9, #32]
.endm
.macro flag_unless_equal
    cmp x11, x12
    cset x11, ne
    orr x0, x0, x11, lsl #bit
.endm
.macro inspect register
    str \register, [x9, #32]
    ldr x12, [x9, #32]
    add x11, x10, #bit
    flag_unless_equal
    ldr \register, [x9, #40 + 8 * bit]
.endm
.macro load_constants
    adrp x9, state
    add x9, x9, :lo12:state
    ldr x10, =CANARY * 0x100000001
.endm
.macro function name
    .globl \name
    .type \name, %function
    .p2align 2
\name:
.endm

    .text
function agent_checked_call
    load_constants
    mov x11, sp
    cmp x2, #0
    csel x2, x11, x2, eq
    stp x11, x30, [x9]
    stp x1, x2, [x9, #16]
    mov sp, x2
    each_saved plant
    mrs x11, fpcr
    str x11, [x9, #192]
    mov x30, x0
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17
    mov x\number, x3
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    dup v\number\().2d, x3
    .endr
    and x3, x3, #0xF0000000
    msr nzcv, x3
    ldp x6, x7, [x1, #48]
    ldp x4, x5, [x1, #32]
    ldp x2, x3, [x1, #16]
    ldp x0, x1, [x1]
    blr x30

    load_constants
    ldr x1, [x9, #16]
    str x0, [x1]
    mov x0, #0
    each_saved inspect
    ldr x11, [x9, #24]
    mov x12, sp
    flag_unless_equal
    ldr x11, [x9, #192]
    mrs x12, fpcr
    cmp x11, x12
    b.eq 1f
    orr x0, x0, #STATE_FLOAT_CONTROL
    msr fpcr, x11
1:  ldp x11, x30, [x9]
    mov sp, x11
    ret

function agent_empty
    ret

.macro known_frame name, bytes
function \name
    sub sp, sp, #\bytes
    str xzr, [sp]
    add sp, sp, #\bytes
    ret
.endm
known_frame agent_frame_small, SMALL_FRAME_BYTES
known_frame agent_frame_large, LARGE_FRAME_BYTES

    .bss
    .p2align 4
state: /* own sp, lr, arguments, the callee's sp, scratch, the saved registers, FPCR */
    .space 200
    .section .note.GNU-stack, "", %progbits
