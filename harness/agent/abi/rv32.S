/* Bits of the result: s0 to s11, sp. */
#include "common.h"

#define INTERRUPTS_ON 8 /* in mstatus. The SoC reports a stray access by an interrupt. */

.macro each_saved action
    .set bit, 0
    .irp register, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    \action \register
    .set bit, bit + 1
    .endr
.endm
.macro plant register
    sw \register, 16 + 4 * bit(t0)
    addi \register, t1, bit
.endm
.macro flag_unless_equal register, expected, flag=(1<<bit)
    beq \register, \expected, 1f
    li t3, \flag
    or a0, a0, t3
1:
.endm
.macro inspect register
    addi t2, t1, bit
    flag_unless_equal \register, t2
    lw \register, 16 + 4 * bit(t0)
.endm
.macro inspect_reserved register, offset
    lw t2, \offset(t0)
    flag_unless_equal \register, t2, STATE_RESERVED_REGISTER
    mv \register, t2
.endm
.macro function name
    .globl \name
    .type \name, @function
    .p2align 2
\name:
.endm

    .text
function agent_checked_call
    la t0, state
    li t1, CANARY
    sw sp, 0(t0)
    sw ra, 4(t0)
    sw a1, 8(t0)
    beqz a2, 1f
    mv sp, a2
1:  sw sp, 12(t0)
    each_saved plant
    sw gp, 64(t0)
    sw tp, 68(t0)
    mv ra, a0
    .irp register, t0, t1, t2, t3, t4, t5, t6
    mv \register, a3
    .endr
    .irp number, 0, 2, 3, 4, 5, 6, 7, 1
    lw a\number, 4 * \number(a1)
    .endr
    jalr ra

    la t0, state
    li t1, CANARY
    lw a1, 8(t0)
    sw a0, 0(a1)
    li a0, 0
    each_saved inspect
    lw t2, 12(t0)
    flag_unless_equal sp, t2
    inspect_reserved gp, 64
    inspect_reserved tp, 68
    csrrsi t2, mstatus, INTERRUPTS_ON
    andi t2, t2, INTERRUPTS_ON
    li t3, INTERRUPTS_ON
    flag_unless_equal t2, t3, STATE_INTERRUPT_MASK
    lw sp, 0(t0)
    lw ra, 4(t0)
    ret

function agent_empty
    ret

.macro known_frame name, bytes
function \name
    addi sp, sp, -\bytes
    sw zero, 0(sp)
    addi sp, sp, \bytes
    ret
.endm
known_frame agent_frame_small, SMALL_FRAME_BYTES
known_frame agent_frame_large, LARGE_FRAME_BYTES

    .bss
    .p2align 2
state: /* own sp, ra, arguments, the callee's sp, s0 to s11, gp, tp */
    .space 72
