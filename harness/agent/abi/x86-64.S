/* Bits of the result: rbx, rbp, r12, r13, r14, r15, rsp. */
#include "x86.h"

.macro each_saved action
    .set bit, 0
    .irp register, rbx, rbp, r12, r13, r14, r15
    \action \register
    .set bit, bit + 1
    .endr
.endm
.macro plant register
    mov %\register, saved + 8 * bit(%rip)
    movabs $(CANARY * 0x100000001 + bit), %\register
.endm
.macro inspect register
    movabs $(CANARY * 0x100000001 + bit), %rcx
    cmp %rcx, %\register
    je 1f
    or $(1 << bit), %eax
1:  mov saved + 8 * bit(%rip), %\register
.endm

    .text
function agent_checked_call
    mov %rsp, own_stack(%rip)
    mov %rsi, arguments(%rip)
    mov %rdi, callee(%rip)
    test %rdx, %rdx
    jz 1f
    lea 16(%rdx), %rsp
1:  and $-16, %rsp
    pushq 56(%rsi)
    pushq 48(%rsi)
    mov %rsp, call_stack(%rip)
    save_state
    each_saved plant
    .irp register, rax, r10, r11
    mov %rcx, %\register
    .endr
    fill_vector_registers 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    set_flags_from %rcx, %rsp
    mov (%rsi), %rdi
    mov 16(%rsi), %rdx
    mov 24(%rsi), %rcx
    mov 32(%rsi), %r8
    mov 40(%rsi), %r9
    mov 8(%rsi), %rsi
    call *callee(%rip)
    mov arguments(%rip), %rcx
    mov %rax, (%rcx)
    xor %eax, %eax
    each_saved inspect
    cmp call_stack(%rip), %rsp
    je 1f
    or $(1 << bit), %eax
1:  mov own_stack(%rip), %rsp
    inspect_state %rcx
    ret

function agent_empty
    ret

/* The return address is part of the frame. */
.macro known_frame name, bytes
function \name
    sub $(\bytes - 8), %rsp
    movq $0, (%rsp)
    add $(\bytes - 8), %rsp
    ret
.endm
known_frame agent_frame_small, SMALL_FRAME_BYTES
known_frame agent_frame_large, LARGE_FRAME_BYTES

    .lcomm saved, 48
    .lcomm own_stack, 8
    .lcomm call_stack, 8
    .lcomm arguments, 8
    .lcomm callee, 8
    .section .note.GNU-stack, "", @progbits
