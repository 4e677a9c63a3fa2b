/* Prints in hexadecimal the products of prime powers that have a small 32-bit word below their top one.
 *
 * usage: search plain|boxed BELOW LOW_BITS HIGH_BITS (PRIME LEAST MOST SIDE)...
 *
 * A word is small if it is less than BELOW; 1 asks for zero words. The output may reach a little beyond the
 * ranges, and the caller discards that.
 *
 * `plain` forms every product, as Bos and Friedberger do. `boxed` writes each exponent as
 * LEAST + SIDE * q + r with r < SIDE, so that a product is x * y: x from the q, and y < 2^30 from the r.
 * Only each x is formed. Word j of x * y follows, nearly, from words j and j - 1 of x, and that is tested
 * for the whole box of y in vector registers. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PRIMES 32
#define MAX_WORDS 36
#define MAX_BOX 16384
#define LANES 8

/* An estimated word is off by less than this: three roundings to 24 bits of values below 2^30, a
 * truncation, and the carry from the words further down. */
#define SLACK 512

/* Logarithms only narrow the search, so they may err on the wide side. */
#define LOG_MARGIN 1e-6

struct number {
    int length;
    uint32_t words[MAX_WORDS];
};

static struct {
    uint32_t prime, step;
    int least, most, side;
    double step_log;
    double reach_log; /* the most that the box and the smaller primes can add */
} primes[MAX_PRIMES];
static int prime_count, is_plain;
static uint32_t below;
static double low_log, high_log;

static int box_size;
static uint32_t box[MAX_BOX + LANES];
static float box_floats[MAX_BOX + LANES];

static inline void multiply(struct number *out, const struct number *x, uint32_t factor) {
    const int length = x->length;
    uint64_t carry = 0;
    for (int i = 0; i < length; i++) {
        carry += (uint64_t)x->words[i] * factor;
        out->words[i] = (uint32_t)carry;
        carry >>= 32;
    }
    out->words[length] = (uint32_t)carry;
    out->length = length + (carry != 0);
}

static inline void print_if_found(const struct number *m) {
    int is_found = 0;
    for (int j = 1; j < m->length - 1; j++)
        is_found |= m->words[j] < below;
    if (is_found) {
        for (int j = m->length - 1; j >= 0; j--)
            printf("%08" PRIx32, m->words[j]);
        putchar('\n');
    }
}

/* first_above[k] is the first y whose logarithm is at least k / GRID: a look-up in place of a search. */
#define GRID 32
static int first_above[30 * GRID + 2];

static inline int box_index(double log, int round_up) {
    return log <= 0 ? 0 : log >= 30 ? box_size : first_above[(int)(log * GRID) + round_up];
}

/* The least of word j of x * y, plus about SLACK, over the y from `first` to `end` or a few beyond. */
static inline uint32_t least_word(const struct number *x, int j, int first, int end) {
    const uint32_t word = x->words[j];
    const float fraction = (float)x->words[j - 1] * 0x1p-32f;
    const int count = (end - first + LANES - 1) & -LANES;
    uint32_t least = UINT32_MAX;
    for (int i = 0; i < count; i++) {
        const uint32_t estimate =
            word * box[first + i] + (uint32_t)(int32_t)(fraction * box_floats[first + i] + SLACK);
        least = estimate < least ? estimate : least;
    }
    return least;
}

static void test_box(const struct number *x, double x_log) {
    const int first = box_index(low_log - x_log, 0), end = box_index(high_log - x_log, 1),
              top = x->length - 1;
    int is_suspect = 0;
    for (int j = 1; j < top; j++)
        is_suspect |= least_word(x, j, first, end) < below + 2 * SLACK;
    if (top > 0) {
        /* x's top word lies below the product's only where y makes the product longer. */
        const int longer = box_index(32 * x->length - x_log - LOG_MARGIN, 0);
        is_suspect |= least_word(x, top, longer > first ? longer : first, end) < below + 2 * SLACK;
    }
    for (int i = first; is_suspect && i < end; i++) {
        struct number m;
        multiply(&m, x, box[i]);
        print_if_found(&m);
    }
}

static void enumerate(int level, struct number x, double x_log) {
    for (int exponent = primes[level].least; exponent <= primes[level].most && x_log < high_log;) {
        if (x_log + primes[level].reach_log > low_log) {
            if (level > 0)
                enumerate(level - 1, x, x_log);
            else if (is_plain)
                print_if_found(&x);
            else
                test_box(&x, x_log);
        }
        multiply(&x, &x, primes[level].step);
        x_log += primes[level].step_log;
        exponent += primes[level].side;
    }
}

static int compare(const void *left, const void *right) {
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void fill_box(void) {
    box[box_size++] = 1;
    for (int k = 0; k < prime_count; k++) {
        const int stride = box_size;
        for (; box_size < stride * primes[k].side; box_size++)
            box[box_size] = box[box_size - stride] * primes[k].prime;
    }
    qsort(box, (size_t)box_size, sizeof box[0], compare);
    for (int i = 0; i < box_size + LANES; i++) {
        box[i] = box[i < box_size ? i : box_size - 1];
        box_floats[i] = (float)box[i];
    }
    for (int k = 0, i = 0; k < 30 * GRID + 2; k++) {
        while (i < box_size && log2(box[i]) < (double)k / GRID)
            i++;
        first_above[k] = i;
    }
}

int main(int argc, char **argv) {
    prime_count = (argc - 5) / 4;
    if (prime_count < 1 || prime_count > MAX_PRIMES)
        return 2;
    is_plain = strcmp(argv[1], "plain") == 0;
    below = (uint32_t)atol(argv[2]);
    low_log = atof(argv[3]) - LOG_MARGIN;
    high_log = atof(argv[4]) + LOG_MARGIN;

    struct number start = {1, {1}};
    double start_log = 0;
    for (int k = 0; k < prime_count; k++) {
        char **fields = argv + 5 + 4 * k;
        primes[k].prime = (uint32_t)atol(fields[0]);
        primes[k].least = atoi(fields[1]);
        primes[k].most = atoi(fields[2]);
        primes[k].side = atoi(fields[3]);
        primes[k].step = 1;
        for (int i = 0; i < primes[k].side; i++)
            primes[k].step *= primes[k].prime;
        primes[k].step_log = log2(primes[k].step);
        for (int i = 0; i < primes[k].least; i++) {
            multiply(&start, &start, primes[k].prime);
            if ((start_log += log2(primes[k].prime)) > high_log)
                return 0;
        }
    }
    fill_box();
    double reach_log = log2(box[box_size - 1]);
    for (int k = 0; k < prime_count; k++) {
        primes[k].reach_log = reach_log;
        reach_log += (primes[k].most - primes[k].least) * log2(primes[k].prime);
    }
    enumerate(prime_count - 1, start, start_log);
    return 0;
}
