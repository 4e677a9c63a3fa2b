/* Reading the self-test's vectors. A vector is a string of hexadecimal bytes: the inputs, then the outputs.
 */
#include <fieldlab/fp.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static uint8_t next_byte(const char **vector) {
    unsigned byte = 0;
    for (int i = 0; i < 2; i++, ++*vector)
        byte = 16 * byte + (unsigned)(**vector <= '9' ? **vector - '0' : **vector - 'a' + 10);
    return (uint8_t)byte;
}

static void read_bytes(const char **vector, void *out, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = next_byte(vector);
}

static int bytes_match(const char **vector, const void *actual, size_t size) {
    int match = 1;
    for (size_t i = 0; i < size; i++)
        match &= ((const uint8_t *)actual)[i] == next_byte(vector);
    return match;
}

/* Inputs are in stored form, so that their runs of ones reach the carry chains unscrambled. */
static void read_elements(const char **vector, void *out, size_t size) {
#if IS_OPAQUE
    for (size_t i = 0; i < size / sizeof(fp); i++) {
        uint8_t bytes[FP_BYTES];
        read_bytes(vector, bytes, FP_BYTES);
        fp_decode((fp *)out + i, bytes);
    }
#else
    read_bytes(vector, out, size);
#endif
}

static int is_in_range(const fp *a) {
#if FP_IS_MONTGOMERY
    fp_word bound_bits = 0; /* none, where the range is all that the limbs hold */
    for (int i = 0; i < FP_WORDS; i++)
        bound_bits |= FP_BOUND[i];
    int i = FP_WORDS - 1;
    while (i > 0 && a->w[i] == FP_BOUND[i])
        i--;
    return !bound_bits || a->w[i] < FP_BOUND[i];
#else
    (void)a;
    return 1;
#endif
}

/* Outputs are compared as encodings, because a value may have several stored forms. */
static int elements_match(const char **vector, const void *actual, size_t size) {
    int match = 1;
    for (size_t i = 0; i < size / sizeof(fp); i++) {
        uint8_t bytes[FP_BYTES];
        fp_encode(bytes, (const fp *)actual + i);
        match &= bytes_match(vector, bytes, FP_BYTES) & is_in_range((const fp *)actual + i);
    }
    return match;
}
