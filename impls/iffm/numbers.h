/* Integers of a few words, whose widths are known at compile time.
 *
 * A `number` is a view of little-endian words. Results wrap at the last word of `out`; shorter inputs are
 * extended with zeros, or with their sign if they are signed. `out` may be an input unless stated. Once
 * inlined, the views vanish and the words live in registers. */
#ifndef IFFM_NUMBERS_H
#define IFFM_NUMBERS_H

#include "iffm_constants.h"
#include "words.h"
#include <stdbool.h>

#if UNROLL_NUMBERS
#define EACH_WORD UNROLLED
#else
#define EACH_WORD
#endif

#define WORDS(bits) (((bits) + FP_WORD_BITS - 1) / FP_WORD_BITS)

typedef struct {
    fp_word *w;
    int bits; /* the sign included */
    bool is_signed;
} number;

/* Declare a number together with its words. `room` is a constant expression, at least `bits`. */
#define NUMBER_WITHIN(name, bits, room, is_signed)                                                           \
    fp_word name##_words[WORDS(room)];                                                                       \
    const number name = {name##_words, bits, is_signed}
#define UNSIGNED(name, bits) NUMBER_WITHIN(name, bits, bits, false)
#define SIGNED(name, bits) NUMBER_WITHIN(name, bits, bits, true)

/* Views of one word, which counts as a carry, and of a generated constant. */
#define SMALL(word) ((number){(fp_word[]){word}, 1, false})
#define SMALL_SIGNED(word) ((number){(fp_word[]){word}, 1, true})
#define CONSTANT(name) view(name, name##_BITS)

INLINE number view(const fp_word *words, int bits) {
    return (number){(fp_word *)words, bits, false};
}

INLINE int length(number a) {
    return WORDS(a.bits);
}

INLINE int smaller(int a, int b) {
    return a < b ? a : b;
}

INLINE int larger(int a, int b) {
    return a > b ? a : b;
}

/* All ones for a negative number, else zero. */
INLINE fp_word sign_mask(number a) {
    return a.is_signed ? top_bit_mask(a.w[length(a) - 1]) : 0;
}

INLINE fp_word word_at(number a, int i) {
    return i < 0 ? 0 : i < length(a) ? a.w[i] : sign_mask(a);
}

/* The word that starts at any bit, even a negative one. */
INLINE fp_word word_from_bit(number a, int bit) {
    const int offset = bit & (FP_WORD_BITS - 1), i = (bit - offset) / FP_WORD_BITS;
    return offset ? word_at(a, i) >> offset | word_at(a, i + 1) << (FP_WORD_BITS - offset) : word_at(a, i);
}

INLINE void copy(number out, number a) {
    EACH_WORD
    for (int i = 0; i < length(out); i++)
        out.w[i] = word_at(a, i);
}

INLINE void shift_right(number out, number a, int bits) {
    EACH_WORD
    for (int i = 0; i < length(out); i++)
        out.w[i] = word_from_bit(a, i * FP_WORD_BITS + bits);
}

INLINE void shift_left(number out, number a, int bits) {
    EACH_WORD
    for (int i = length(out) - 1; i >= 0; i--)
        out.w[i] = word_from_bit(a, i * FP_WORD_BITS - bits);
}

/* Word i of 2^bits - 1. */
INLINE fp_word low_mask(int bits, int i) {
    const int kept = bits - i * FP_WORD_BITS;
    return kept <= 0 ? 0 : kept >= FP_WORD_BITS ? (fp_word)-1 : ((fp_word)1 << kept) - 1;
}

/* out = high * 2^bits + low mod 2^bits. `out` is not `high`. */
INLINE void join(number out, number high, number low, int bits) {
    EACH_WORD
    for (int i = 0; i < length(out); i++)
        out.w[i] = word_from_bit(high, i * FP_WORD_BITS - bits) | (word_at(low, i) & low_mask(bits, i));
}

/* out = a where the mask is all ones, b where it is zero. */
INLINE void choose(number out, fp_word mask, number a, number b) {
    EACH_WORD
    for (int i = 0; i < length(out); i++)
        out.w[i] = word_at(b, i) ^ (mask & (word_at(a, i) ^ word_at(b, i)));
}

/* out = -a - 1 where the mask is all ones, a where it is zero. */
INLINE void complement_if(number out, fp_word mask, number a) {
    EACH_WORD
    for (int i = 0; i < length(out); i++)
        out.w[i] = word_at(a, i) ^ mask;
}

/* An addition counts as wide as its narrower operand; beyond that only a carry moves. */
#define COUNT_ADDITION(out, a, b) COUNT(addition_bits, smaller(out.bits, smaller(a.bits, b.bits)))

/* out = a + (b & mask) */
INLINE void add_if(number out, number a, number b, fp_word mask) {
    COUNT_ADDITION(out, a, b);
    const fp_word a_sign = sign_mask(a), b_sign = sign_mask(b);
    fp_word carry = 0;
    EACH_WORD
    for (int i = 0; i < length(out); i++)
        out.w[i] =
            add_carry(i < length(a) ? a.w[i] : a_sign, mask & (i < length(b) ? b.w[i] : b_sign), &carry);
}

INLINE void add(number out, number a, number b) {
    /* gcc 14 and 16 branch on this comparison of double words. */
#if FP_WORD_BITS == 64 && !defined(SPLIT_PRODUCTS) && (defined(__clang__) || __GNUC__ <= 12)
    if (length(out) == 3) { /* raw coefficients: GCC finds the carry chain only in this form */
        COUNT_ADDITION(out, a, b);
        const fp_dword addend = (fp_dword)word_at(b, 1) << 64 | b.w[0];
        const fp_dword sum = ((fp_dword)word_at(a, 1) << 64 | a.w[0]) + addend;
        out.w[2] = ct_barrier(word_at(a, 2) + (sum < addend)) + word_at(b, 2);
        out.w[1] = (fp_word)(sum >> 64);
        out.w[0] = (fp_word)sum;
        return;
    }
#endif
    add_if(out, a, b, (fp_word)-1);
}

INLINE void subtract(number out, number a, number b) {
    COUNT_ADDITION(out, a, b);
    const fp_word a_sign = sign_mask(a), b_sign = sign_mask(b);
    fp_word borrow = 0;
    EACH_WORD
    for (int i = 0; i < length(out); i++)
        out.w[i] = subtract_borrow(i < length(a) ? a.w[i] : a_sign, i < length(b) ? b.w[i] : b_sign, &borrow);
}

/* out = a mod modulus for a signed a in [-modulus, modulus). Returns all ones if a was negative. */
INLINE fp_word lift(number out, number a, number modulus) {
    const fp_word was_negative = sign_mask(a);
    add_if(out, a, modulus, was_negative);
    EACH_WORD
    for (int i = 0; i < length(out); i++)
        out.w[i] = settled(out.w[i]);
    return was_negative;
}

/* Telling the compiler that a top word is short saves half of its split products. */
INLINE fp_word factor_word(number a, int i) {
#ifdef SPLIT_PRODUCTS
    if (a.bits - i * FP_WORD_BITS <= 32)
        return (uint32_t)a.w[i];
#endif
    return a.w[i];
}

/* out = a * b, less the word products a[i] b[j] with i + j < skipped. Unsigned; `out` is neither input. */
INLINE void multiply_above(number out, number a, number b, int skipped) {
    COUNT(product_bits, (long)smaller(a.bits, out.bits) * smaller(b.bits, out.bits));
    copy(out, SMALL(0));
    EACH_WORD
    for (int i = 0; i < smaller(length(a), length(out)); i++) {
        const int end = smaller(length(b), length(out) - 1 - i);
        fp_word high = 0;
        EACH_WORD
        for (int j = larger(0, skipped - i); j < end; j++)
            out.w[i + j] = multiply_add(factor_word(a, i), factor_word(b, j), out.w[i + j], &high);
        if (end < length(b)) {
            COUNT(word_products, 1);
            high += out.w[i + end] + a.w[i] * b.w[end];
        }
        out.w[i + end] = high;
    }
}

INLINE void multiply(number out, number a, number b) {
    multiply_above(out, a, b, 0);
}

/* sum += a * b, for an unsigned sum of two or three words. */
INLINE void accumulate(number sum, fp_word a, fp_word b) {
#ifndef SPLIT_PRODUCTS
    if (length(sum) == 2) { /* one instruction on 32-bit Arm, and three on x86-64 */
        COUNT(word_products, 1);
        const fp_dword total = ((fp_dword)sum.w[1] << FP_WORD_BITS | sum.w[0]) + (fp_dword)a * b;
        sum.w[0] = (fp_word)total;
        sum.w[1] = (fp_word)(total >> FP_WORD_BITS);
        return;
    }
#endif
    fp_word high = 0, carry = 0;
    sum.w[0] = multiply_add(a, b, sum.w[0], &high);
    sum.w[1] = add_carry(sum.w[1], high, &carry);
    if (length(sum) > 2)
        sum.w[2] += carry;
}

#endif
