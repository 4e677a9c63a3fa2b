#include <fieldlab/fp.h>

static void horner(fp *out, const fp *const *terms, int count) {
    fp total = *terms[0];
    for (int i = 1; i < count; i++) {
        fp_add(&total, &total, &total);
        fp_add(&total, &total, terms[i]);
    }
    *out = total;
}

void nested_sum(fp *out, const fp *a, const fp *b, const fp *c, const fp *d, const fp *e, const fp *f,
                const fp *g) {
    horner(out, (const fp *const[]){a, b, c, d, e, f, g}, 7);
}

uint32_t weighted_sum(fp *out, const fp *a, const fp *b, const fp *c, const fp *d, const fp *e, const fp *f,
                      uint32_t count) {
    horner(out, (const fp *const[]){a, b, c, d, e, f}, 6);
    return (count ^ count >> 31) & 1;
}
