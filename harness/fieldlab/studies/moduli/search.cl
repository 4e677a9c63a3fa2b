/* Algorithm 3 of Bos and Friedberger, with one upper limit throughout and the running product written back.
 *
 * Each work item takes one start value and runs through the powers of the ONLINE small primes like an
 * odometer. The host defines ONLINE and WORDS, which leaves a word to spare above the limit. */

static void multiply(uint *x, uint factor) {
    ulong carry = 0;
    for (int i = 0; i < WORDS; i++) {
        carry += (ulong)x[i] * factor;
        x[i] = (uint)carry;
        carry >>= 32;
    }
}

static int bit_length(const uint *x) {
    int bits = 0;
    for (int i = 0; i < WORDS; i++)
        bits = x[i] ? 32 * (i + 1) - (int)clz(x[i]) : bits;
    return bits;
}

static bool has_small_word(const uint *x, int bits, uint below) {
    bool is_found = false;
    for (int i = 1; i < WORDS; i++)
        is_found |= 32 * (i + 1) < bits && x[i] < below;
    return is_found;
}

/* `spans` says how often each prime may be multiplied in. `count` goes on rising when `found` is full. */
kernel void search(global const uint *starts, constant uint *primes, constant uint *spans, int low_bits,
                   int high_bits, uint below, global uint *count, global uint *found, uint room) {
    uint products[ONLINE][WORDS], exponents[ONLINE];
    for (int k = 0; k < ONLINE; k++) {
        exponents[k] = 0;
        for (int i = 0; i < WORDS; i++)
            products[k][i] = starts[get_global_id(0) * WORDS + i];
    }
    for (int bits = bit_length(products[0]);;) {
        if (bits > low_bits && has_small_word(products[0], bits, below)) {
            const uint place = atomic_inc(count);
            for (int i = 0; i < WORDS && place < room; i++)
                found[place * WORDS + i] = products[0][i];
        }
        int k = 0;
        for (; k < ONLINE; k++) {
            multiply(products[k], primes[k]);
            bits = bit_length(products[k]);
            if (++exponents[k] <= spans[k] && bits <= high_bits)
                break;
        }
        if (k == ONLINE)
            return;
        for (int j = 0; j < k; j++) {
            exponents[j] = 0;
            for (int i = 0; i < WORDS; i++)
                products[j][i] = products[k][i];
        }
    }
}
