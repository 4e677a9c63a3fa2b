/* Right operations, in which the lowest word of the first operand selects a fault. test_strict.py has the
 * same numbers. */
#include <fieldlab/fp.h>
#if defined(__x86_64__) || defined(__i386__)
#include <sys/prctl.h>
#define X86 1
#else
#define X86 0
#endif

enum {
    READ_PAST = 1,
    READ_BEFORE,
    BELOW_STACK,
    ALIGNED_OPERAND,
    ALIGNED_STACK,
    CARRY_ON_ENTRY,
    FLOAT_CONTROL,
    DIRECTION,
    X87_CONTROL,
    X87_STACK,
    INTERRUPT_MASK,
    RESERVED_REGISTER,
    COUNTER,
    WIDE_ARGUMENT,
    FLOAT_STATUS, /* no fault, nor is the next */
    WIPED_STACK,
};

/* Stores the word well below the stack pointer and any red zone, and may load it again. */
static fp_word below_the_stack(fp_word word, int reload) {
#if defined(__x86_64__)
#define STORE "mov %0, -512(%%rsp)"
#define LOAD "mov -512(%%rsp), %0"
#elif defined(__i386__)
#define STORE "mov %0, -4(%%esp)"
#define LOAD "mov -4(%%esp), %0"
#elif defined(__arm__)
#define STORE "str %0, [sp, #-4]"
#define LOAD "ldr %0, [sp, #-4]"
#else
#define STORE "sw %0, -4(sp)"
#define LOAD "lw %0, -4(sp)"
#endif
    if (reload)
        __asm__ volatile(STORE "\n" LOAD : "+r"(word));
    else
        __asm__ volatile(STORE : "+r"(word));
    return word;
}

static void spoil_state(fp_word fault) {
#if X86
    uint32_t word;
    if (fault == FLOAT_CONTROL || fault == FLOAT_STATUS) {
        __asm__ volatile("stmxcsr %0" : "=m"(word));
        word ^= fault == FLOAT_CONTROL ? 0x6000 : 0x20;
        __asm__ volatile("ldmxcsr %0" : : "m"(word));
    } else if (fault == X87_CONTROL) {
        word = 0xF7F;
        __asm__ volatile("fldcw %0" : : "m"(word));
    } else if (fault == X87_STACK) {
        __asm__ volatile("pxor %mm0, %mm0");
    } else if (fault == COUNTER) {
        prctl(PR_TASK_PERF_EVENTS_DISABLE);
    } else if (fault == DIRECTION) {
        __asm__ volatile("std");
    }
#elif defined(__arm__)
    uint32_t word;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(word));
    if (fault == FLOAT_CONTROL || fault == FLOAT_STATUS)
        __asm__ volatile("vmsr fpscr, %0" : : "r"(word ^ (fault == FLOAT_CONTROL ? 3 << 22 : 1 << 4)));
    if (fault == INTERRUPT_MASK)
        __asm__ volatile("cpsid i");
#else
    if (fault == INTERRUPT_MASK)
        __asm__ volatile("csrci mstatus, 8");
    if (fault == RESERVED_REGISTER)
        __asm__ volatile("addi tp, tp, 1");
#endif
}

void fp_neg(fp *out, const fp *a) {
    static const fp zero;
    const fp_word fault = a->w[0];
    const volatile fp_word *const words = (const volatile fp_word *)a;
    const uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
    if (fault == READ_PAST || fault == READ_BEFORE)
        (void)words[fault == READ_PAST ? FP_WORDS : -1];
    fp_sub(out, &zero, a);
    if (fault == BELOW_STACK || fault == WIPED_STACK)
        out->w[0] = below_the_stack(out->w[0], fault == BELOW_STACK);
    if (fault == ALIGNED_OPERAND && (uintptr_t)a % (2 * sizeof(fp_word)))
        out->w[0] ^= 1;
    static uintptr_t first_stack; /* relies on the alignment that the first call had */
    if (fault == ALIGNED_STACK && (uintptr_t)a % 64 && (stack ^ (first_stack = first_stack ?: stack)) % 32)
        out->w[0] ^= 1;
    spoil_state(fault);
}

void fp_encode(uint8_t out[FP_BYTES], const fp *a) {
    static const fp one = {{1}};
    fp plain;
    fp_mul(&plain, a, &one);
    for (int i = 0; i < FP_BYTES; i++)
        out[i] = (uint8_t)(plain.w[i / sizeof(fp_word)] >> 8 * (i % sizeof(fp_word)));
    if (a->w[0] == READ_PAST)
        (void)((volatile uint8_t *)out)[FP_BYTES];
    if (a->w[0] == ALIGNED_OPERAND) { /* a load that needs more than a byte string has */
#if defined(__x86_64__)
        __asm__ volatile("movaps (%0), %%xmm0" : : "r"(out) : "xmm0", "memory");
#elif defined(__arm__)
        __asm__ volatile("ldm %0, {r2, r3}" : : "r"(out) : "r2", "r3", "memory");
#elif defined(__riscv)
        __asm__ volatile("lw t0, 0(%0)" : : "r"(out) : "t0", "memory");
#endif
    }
}

/* `carry` is the flag as the caller left it. */
void swap(fp *a, fp *b, uintptr_t flag, uintptr_t carry);
void swap(fp *a, fp *b, uintptr_t flag, uintptr_t carry) {
    if (a->w[0] == WIDE_ARGUMENT ? flag : (uint32_t)flag ^ (a->w[0] == CARRY_ON_ENTRY && (uint8_t)carry)) {
        const fp kept = *a;
        *a = *b;
        *b = kept;
    }
}

__asm__(".text\n.globl fp_cswap\n.type fp_cswap, %function\n"
#if defined(__x86_64__)
        "fp_cswap: setc %cl\njmp swap"
#elif defined(__i386__)
        "fp_cswap: setc %cl\npush %ecx\n.rept 3\npush 16(%esp)\n.endr\ncall swap\nadd $16, %esp\nret"
#elif defined(__arm__)
        ".syntax unified\n.p2align 2\nfp_cswap: mov r3, #0\nadc r3, r3, #0\nb swap"
#else
        "fp_cswap: li a3, 0\ntail swap"
#endif
);
