/* Bits of the result: ebx, esi, edi, ebp, esp. */
#include "x86.h"

.macro each_saved action
    .set bit, 0
    .irp register, ebx, esi, edi, ebp
    \action \register
    .set bit, bit + 1
    .endr
.endm
.macro plant register
    mov %\register, saved + 4 * bit
    mov $(CANARY + bit), %\register
.endm
.macro inspect register
    cmp $(CANARY + bit), %\register
    je 1f
    or $(1 << bit), %eax
1:  mov saved + 4 * bit, %\register
.endm

    .text
function agent_checked_call
    mov %esp, own_stack
    mov 4(%esp), %eax
    mov %eax, callee
    mov 8(%esp), %eax
    mov %eax, arguments
    mov 12(%esp), %edx
    mov 16(%esp), %ecx
    test %edx, %edx
    jz 1f
    lea 32(%edx), %esp
1:  and $-16, %esp
    .irp offset, 28, 24, 20, 16, 12, 8, 4, 0
    pushl \offset(%eax)
    .endr
    mov %esp, call_stack
    save_state
    each_saved plant
    mov %ecx, %eax
    mov %ecx, %edx
    fill_vector_registers 0, 1, 2, 3, 4, 5, 6, 7
    set_flags_from %ecx, %esp
    mov %eax, %ecx
    call *callee
    mov arguments, %ecx
    mov %eax, (%ecx)
    xor %eax, %eax
    each_saved inspect
    cmp call_stack, %esp
    je 1f
    or $(1 << bit), %eax
1:  mov own_stack, %esp
    inspect_state %ecx
    ret

function agent_empty
    ret

/* The return address is part of the frame. */
.macro known_frame name, bytes
function \name
    sub $(\bytes - 4), %esp
    movl $0, (%esp)
    add $(\bytes - 4), %esp
    ret
.endm
known_frame agent_frame_small, SMALL_FRAME_BYTES
known_frame agent_frame_large, LARGE_FRAME_BYTES

    .lcomm saved, 16
    .lcomm own_stack, 4
    .lcomm call_stack, 4
    .lcomm arguments, 4
    .lcomm callee, 4
    .section .note.GNU-stack, "", @progbits
