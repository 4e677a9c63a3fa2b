/* Thumb-2, for the Cortex-M4 and the Cortex-A8. Bits of the result: r4 to r11, s16 to s31, sp. */
#include "common.h"

#define FPSCR_CONTROL 0x07F79F00 /* the other bits are status, which a callee may change */

    .syntax unified
    .thumb

.macro constant register, value
    movw \register, #:lower16:(\value)
    movt \register, #:upper16:(\value)
.endm
/* Sets the next bit of r0 unless the register holds r1, the next canary. */
.macro inspect register
    cmp \register, r1
    it ne
    orrne r0, r0, #(1 << bit)
    add r1, r1, #1
    .set bit, bit + 1
.endm
#if __ARM_ARCH_PROFILE == 'M'
#define INTERRUPT_MASKS primask, basepri, faultmask
#endif
.macro function name
    .globl \name
    .type \name, %function
    .p2align 2
    .thumb_func
\name:
.endm

    .text
function agent_checked_call
    push {r1, r4-r11, lr}
    vpush {s16-s31}
    mov r4, sp
    cmp r2, #0
    it eq
    subeq r2, r4, #16
    constant r12, state
    vmrs r5, fpscr
    stm r12!, {r2, r4, r5}
#ifdef INTERRUPT_MASKS
    .irp mask, INTERRUPT_MASKS
    mrs r5, \mask
    str r5, [r12], #4
    .endr
#endif
    mov sp, r2
    add r4, r1, #16
    ldm r4, {r4-r7}
    stm r2, {r4-r7}
    mov r12, r3
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    vmov d\number, r3, r3
    .endr
    constant r3, CANARY
    .irp register, r4, r5, r6, r7, r8, r9, r10, r11
    mov \register, r3
    add r3, r3, #1
    .endr
    .irp number, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    vmov s\number, r3
    add r3, r3, #1
    .endr
    mov lr, r0
    ldm r1, {r0-r3}
    msr APSR_nzcvq, r12
    blx lr

    mov r12, r0
    movs r0, #0
    constant r1, CANARY
    .set bit, 0
    .irp register, r4, r5, r6, r7, r8, r9, r10, r11
    inspect \register
    .endr
    .irp number, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    vmov r2, s\number
    inspect r2
    .endr
    constant r3, state
    ldm r3!, {r1, r4, r5}
    mov r2, sp
    inspect r2
    mov sp, r4
    vmrs r2, fpscr
    eor r2, r2, r5
    constant r1, FPSCR_CONTROL
    tst r2, r1
    beq 1f
    orr r0, r0, #STATE_FLOAT_CONTROL
    vmsr fpscr, r5
1:
#ifdef INTERRUPT_MASKS
    .irp mask, INTERRUPT_MASKS
    ldr r1, [r3], #4
    mrs r2, \mask
    cmp r1, r2
    beq 1f
    orr r0, r0, #STATE_INTERRUPT_MASK
    msr \mask, r1
1:
    .endr
#endif
    vpop {s16-s31}
    pop {r1, r4-r11, lr}
    str r12, [r1]
    bx lr

function agent_empty
    bx lr

.macro known_frame name, bytes
function \name
    sub sp, sp, #\bytes
    movs r0, #0
    str r0, [sp]
    add sp, sp, #\bytes
    bx lr
.endm
known_frame agent_frame_small, SMALL_FRAME_BYTES
known_frame agent_frame_large, LARGE_FRAME_BYTES

    .bss
    .p2align 3
state: /* the callee's stack pointer, this function's own, FPSCR, and the interrupt masks */
    .space 24
#ifdef __linux__
    .section .note.GNU-stack, "", %progbits
#endif
