    .section .start, "ax"
    .globl start
start:
    la sp, stack_top - 16 /* a timed call then starts 176 bytes down; cache sets, and figures, depend on that */
    la t0, trap
    csrw mtvec, t0
    li t0, 1 << 31 /* custom instructions are illegal without this */
    csrw 0xBC0, t0
    li t0, 1 << 7 /* the timer interrupt, by which the SoC reports a stray access */
    csrw mie, t0
    csrsi mstatus, 1 << 3
    la t0, bss_start
    la t1, bss_end
1:  sw zero, 0(t0)
    addi t0, t0, 4
    bltu t0, t1, 1b
    la s0, constructors_start
    la s1, constructors_end
2:  beq s0, s1, 3f
    lw t0, 0(s0)
    addi s0, s0, 4
    jalr t0
    j 2b
3:  call agent_main

trap:
    la sp, stack_top
    csrr a0, mcause
    csrr a1, mepc
    call soc_report_trap
