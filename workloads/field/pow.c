#include <fieldlab/helpers.h>

#define WINDOW_BITS 5

static unsigned bit_at(const uint8_t *exponent, int index) {
    return (exponent[index / 8] >> (index % 8)) & 1;
}

/* Sliding windows: only the public exponent steers branches and table look-ups. */
void fp_pow_public(fp *out, const fp *a, const uint8_t exponent[FP_BYTES]) {
    fp odd_powers[1 << (WINDOW_BITS - 1)], power;
    odd_powers[0] = *a;
    fp_sqr(&power, a);
    for (int i = 1; i < 1 << (WINDOW_BITS - 1); i++)
        fp_mul(&odd_powers[i], &odd_powers[i - 1], &power);

    int started = 0;
    for (int high = 8 * FP_BYTES - 1; high >= 0;) {
        if (!bit_at(exponent, high)) {
            if (started)
                fp_sqr(&power, &power);
            high--;
            continue;
        }
        int low = high < WINDOW_BITS ? 0 : high - WINDOW_BITS + 1;
        while (!bit_at(exponent, low))
            low++;
        unsigned window = 0;
        for (; high >= low; high--) {
            window = 2 * window + bit_at(exponent, high);
            if (started)
                fp_sqr(&power, &power);
        }
        if (started)
            fp_mul(&power, &power, &odd_powers[window / 2]);
        else
            power = odd_powers[window / 2];
        started = 1;
    }
    *out = power;
}
