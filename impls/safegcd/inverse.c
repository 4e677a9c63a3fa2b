/* Bernstein and Yang, "Fast constant-time gcd computation and modular inversion", from delta = 1/2.
 * constants.py gives the number of steps and its proof.
 *
 * For the stored integer x, start from (f, g) = (p, x) and (d, e) = (0, s), with s = R^2 2^DIGIT_BITS.
 * Every batch keeps d x = f s and e x = g s modulo p, and at the end f is 1 or -1. For x = 0, d stays 0. */
#include "divsteps.h"
#include <fieldlab/range.h>

#define DIGIT_MASK (((digit)1 << DIGIT_BITS) - 1)
#define LIMB_MASK ((fp_word)-1 >> (FP_WORD_BITS - FP_LIMB_BITS))

/* Unrolled, the zero digits of p cost nothing. */
#if DIGITS <= 18
#define UNROLL _Pragma("GCC unroll 18")
#else
#define UNROLL
#endif

/* Every digit but the last lies in [0, 2^DIGIT_BITS). The last carries the sign. */
typedef struct {
    digit at[DIGITS];
} number;

/* Balanced: any of these digits may be negative. */
static const digit p_digits[DIGITS] = P_DIGITS;

static inline double_digit product(digit a, digit b) {
    return (double_digit)a * b;
}

/* Returns the low digit, and leaves the carry. */
static inline digit next_digit(double_digit *sum) {
    const digit low = (digit)*sum & DIGIT_MASK;
    *sum >>= DIGIT_BITS;
    return low;
}

/* x += sign * p if mask is all ones; x is unchanged if it is 0. */
static void add_p(number *x, digit sign, digit mask) {
    digit carry = 0;
    for (int i = 0; i < DIGITS - 1; i++) {
        carry += x->at[i] + (sign * p_digits[i] & mask);
        x->at[i] = carry & DIGIT_MASK;
        carry >>= DIGIT_BITS;
    }
    x->at[DIGITS - 1] += carry + (sign * p_digits[DIGITS - 1] & mask);
}

static void add_p_if_negative(number *x) {
    add_p(x, 1, sign_mask(x->at[DIGITS - 1]));
}

/* The word that starts at bit `position` of `count` limbs of `width` bits, of which the last may be wider. */
static inline fp_word word_at(const fp_word *limbs, int count, int width, int position) {
    const int first = position / width < count ? position / width : count - 1;
    fp_word word = 0;
    for (int i = first; i < count && i * width - position < FP_WORD_BITS; i++) {
        const int shift = i * width - position;
        if (shift > -FP_WORD_BITS)
            word |= shift < 0 ? limbs[i] >> -shift : limbs[i] << shift;
    }
    return word;
}

/* The bound on the steps needs x <= p, so a wider range is reduced first. */
static void load(number *x, const fp *a) {
    FP_MAKE_REGULAR(a);
    UNROLL
    for (int i = 0; i < DIGITS; i++) {
        const digit word = (digit)word_at(a->w, FP_WORDS, FP_LIMB_BITS, i * DIGIT_BITS);
        x->at[i] = i < DIGITS - 1 ? word & DIGIT_MASK : word;
    }
    if (FP_RANGE > 1) {
        add_p(x, -1, -1);
        add_p_if_negative(x);
    }
}

static void store(fp *out, const number *x) {
    UNROLL
    for (int i = 0; i < FP_WORDS; i++)
        out->w[i] = word_at((const fp_word *)x->at, DIGITS, DIGIT_BITS, i * FP_LIMB_BITS) & LIMB_MASK;
}

/* (f, g) = t (f, g) / 2^DIGIT_BITS, which is exact. With fewer than all digits, the last one is lost. */
static inline void advance_fg(number *f, number *g, const transition *t, int digits) {
    double_digit f_sum = (product(t->u, f->at[0]) + product(t->v, g->at[0])) >> DIGIT_BITS;
    double_digit g_sum = (product(t->q, f->at[0]) + product(t->r, g->at[0])) >> DIGIT_BITS;
    for (int i = 1; i < digits; i++) {
        f_sum += product(t->u, f->at[i]) + product(t->v, g->at[i]);
        g_sum += product(t->q, f->at[i]) + product(t->r, g->at[i]);
        f->at[i - 1] = next_digit(&f_sum);
        g->at[i - 1] = next_digit(&g_sum);
    }
    f->at[digits - 1] = (digit)f_sum;
    g->at[digits - 1] = (digit)g_sum;
}

/* out = (u d + v e + m p) / 2^DIGIT_BITS for the centred m that makes this exact. With
 * |u| + |v| <= 2^DIGIT_BITS, out exceeds the larger of |d| and |e| by at most p / 2. out may be d or e. */
__attribute__((noinline)) static void combine(number *out, digit u, const number *d, digit v,
                                              const number *e) {
    double_digit sum = product(u, d->at[0]) + product(v, e->at[0]);
    const digit m = opaque(centred((fp_word)sum * MINUS_P_INVERSE, DIGIT_BITS));
    sum = (sum + product(m, p_digits[0])) >> DIGIT_BITS;
    UNROLL
    for (int i = 1; i < DIGITS; i++) {
        sum += product(u, d->at[i]) + product(v, e->at[i]) + product(m, p_digits[i]);
        out->at[i - 1] = next_digit(&sum);
    }
    out->at[DIGITS - 1] = (digit)sum;
}

void fp_inv(fp *out, const fp *a) {
    number f = {{0}}, g, d[2] = {{{0}}}, e = {SCALE_DIGITS};
    add_p(&f, 1, -1);
    load(&g, a);
    digit zeta = -1;
    for (int batch = 0; batch < BATCHES; batch++) {
        const transition t = batch_of_steps(&zeta, (fp_word)f.at[0], (fp_word)g.at[0]);
        /* Each batch to come reads one digit of f and g, and the sign of f takes one more. */
        const int needed = BATCHES - batch + 1;
        advance_fg(&f, &g, &t, needed < DIGITS ? needed : DIGITS);
        combine(&d[~batch & 1], t.u, &d[batch & 1], t.v, &e);
        combine(&e, t.q, &d[batch & 1], t.r, &e);
    }
    /* One more division applies the sign of f, and brings d into (-p, p). */
    combine(&e, 2 - (f.at[0] & 3), &d[BATCHES & 1], 0, &e);
    add_p_if_negative(&e);
    store(out, &e);
}
