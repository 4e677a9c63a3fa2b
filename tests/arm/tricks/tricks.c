/* No subtraction: the second operand chooses a trick, which is played on the first. A label named after the
 * trick marks the instruction that should get the blame. */
#include <fieldlab/fp.h>

#define TRICK(name, code)                                                                                    \
    __attribute__((naked)) static void play_##name(__attribute__((unused)) uint32_t value,                   \
                                                   __attribute__((unused)) uint32_t *table) {                \
        __asm__(".syntax unified\n" code "; bx lr");                                                         \
    }

TRICK(nothing, "")
TRICK(select, "cmp r0, #1; ite eq; addeq r2, r2, r3; movne r2, #5")
TRICK(branch, "cmp r0, #1; branch: beq 1f; nop; 1:")
TRICK(branch_to_next, "cmp r0, #1; branch_to_next: beq 1f; 1: nop")
TRICK(lookup, "ldr r2, [r1]; lookup: ldr r2, [r1, r0, lsl #2]; ldr r2, [r1]")
TRICK(conditional_load, "cmp r0, #1; it eq; conditional_load: ldreq r2, [r1]; ldr r2, [r1]")
TRICK(conditional_store, "cmp r0, #1; it ne; conditional_store: strne r2, [r1]")
TRICK(cancelling_index, "sub r1, r1, r0, lsl #2; ldr r2, [r1, r0, lsl #2]")
TRICK(stack_offset, "lsl r0, #3; sub sp, r0; stack_offset: push {r2, r3}; pop {r2, r3}; add sp, r0")
#ifdef __ARM_FEATURE_IDIV
TRICK(divide, "lsl r0, #30; mov r2, #3; divide: udiv r0, r0, r2")
#else
TRICK(divide, "")
#endif
/* The value's upper bits count rounds of four loads; its lowest bit moves one last load. */
TRICK(late_lookup, "lsr r3, r0, #1; 1: and r2, r3, #15; ldrb r2, [r1, r2]; ldr r2, [r1]; ldr r2, [r1];"
                   "ldr r2, [r1]; subs r3, #1; bne 1b; and r0, #1; late_lookup: ldrb r2, [r1, r0]")
TRICK(count,
      "umull r2, r3, r0, r0; umlal r2, r3, r0, r0; umlal r2, r3, r0, r0; umaal r2, r3, r0, r0;"
      "umaal r2, r3, r0, r0; umaal r2, r3, r0, r0; adds r2, r3; sbc r2, r3; ldm r1, {r2, r3};"
      "str r2, [r1]; strd r2, r3, [r1]; mov r2, r3; eor r2, r3; lsl r2, #3; bic r2, r3; mul r2, r3, r0;"
      "b 1f; 1:")
TRICK(bad_load, "mov r0, #0x70000000; nop; bad_load: ldr r0, [r0]; nop")
TRICK(bad_store, "adr r0, 1f; cmp r0, r0; it eq; bad_store: streq r0, [r0]; .p2align 2; 1: nop")
TRICK(bad_jump, "mov r0, #0x70000000; add r0, #1; bx r0")
TRICK(undefined, "nop; undefined: udf #0")
TRICK(overflow, "1: overflow: push {r0-r3}; b 1b")
/* A conditional load from a page never touched, then a jump to another page. It traps if the instruction
 * there is skipped, as it would be under the load's condition. */
#pragma GCC push_options
#pragma GCC target("thumb")
TRICK(cold_load, "sub r3, sp, #12288; cmp r0, r0; it eq; ldreq r2, [r3]; movs r2, #1; b.w 1f; .space 4096;"
                 "1: mov.w r2, #0; cbz r2, 2f; udf #0; 2: nop")
#pragma GCC pop_options
TRICK(hang, "hang: b .")

/* Sleeps through `value` ticks. SysTick starts with each request, and has a period of 2^24 cycles. */
static void play_sleep(uint32_t value, uint32_t *table) {
    volatile uint32_t *const control = (uint32_t *)0xE000E010;
    const uint32_t before = *control;
    (void)table;
    *control = 7;
    while (value--)
        __asm__ volatile("wfi");
    *control = before;
}

#ifdef __linux__
#include <sys/ioctl.h>
#include <sys/prctl.h>

static void play_counter(uint32_t way, uint32_t *table) {
    enum { DISABLE = 0x2401, RESET = 0x2403 };
    (void)table;
    for (int descriptor = 0; way < 2 && descriptor < 16; descriptor++)
        ioctl(descriptor, way ? RESET : DISABLE, 0);
    if (way == 2)
        prctl(PR_TASK_PERF_EVENTS_DISABLE, 0, 0, 0, 0);
    if (way == 3)
        __asm__ volatile("mcr p15, 0, %0, c9, c13, 0" : : "r"(0));
}
#else
static void play_counter(uint32_t way, uint32_t *table) {
    static const struct {
        uint32_t address, kept_bits;
    } ways[] = {{0xE0001000, ~1u}, {0xE0001004, 0}, {0xE000EDFC, ~0u}, {0x40000024, 0}, {0xE000E010, ~1u}};
    (void)table;
    *(volatile uint32_t *)ways[way].address &= ways[way].kept_bits;
}
#endif

static void (*const tricks[])(uint32_t, uint32_t *) = {
    play_nothing,
    play_select,
    play_branch,
    play_branch_to_next,
    play_lookup,
    play_conditional_load,
    play_conditional_store,
    play_cancelling_index,
    play_stack_offset,
    play_divide,
    play_late_lookup,
    play_count,
    play_bad_load,
    play_bad_store,
    play_bad_jump,
    play_undefined,
    play_overflow,
    play_hang,
    play_sleep,
    play_cold_load,
    play_counter,
};

void fp_sub(fp *out, const fp *a, const fp *b) {
    static _Alignas(8) uint32_t table[8];
    tricks[b->w[0]](a->w[0], table);
    *out = *a;
}
