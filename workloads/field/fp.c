/* Fp operations for variants that leave them out. FP_DERIVE_<operation> is defined for each one needed. */
#include <fieldlab/exponents.h>
#include <fieldlab/helpers.h>

#ifdef FP_DERIVE_fp_sqr
void fp_sqr(fp *out, const fp *a) {
    fp_mul(out, a, a);
}
#endif

#ifdef FP_DERIVE_fp_neg
void fp_neg(fp *out, const fp *a) {
    fp zero;
    fp_sub(&zero, a, a);
    fp_sub(out, &zero, a);
}
#endif

#ifdef FP_DERIVE_fp_half
void fp_half(fp *out, const fp *a) {
    static const uint8_t half_bytes[FP_BYTES] = FP_HALF_BYTES;
    fp half;
    fp_decode(&half, half_bytes);
    fp_mul(out, a, &half);
}
#endif

#ifdef FP_DERIVE_fp_cswap
void fp_cswap(fp *a, fp *b, uint32_t swap) {
    const fp_word mask = ct_mask(swap);
    for (int i = 0; i < FP_WORDS; i++) {
        const fp_word difference = mask & (a->w[i] ^ b->w[i]);
        a->w[i] ^= difference;
        b->w[i] ^= difference;
    }
}
#endif

#ifdef FP_DERIVE_fp_inv
/* Fermat: a^(p - 2). */
void fp_inv(fp *out, const fp *a) {
    static const uint8_t exponent[FP_BYTES] = FP_INVERSE_EXPONENT;
    fp_pow_public(out, a, exponent);
}
#endif

#ifdef FP_DERIVE_fp_is_square
/* Euler: a^((p - 1) / 2) is -1 exactly for the non-squares. */
uint32_t fp_is_square(const fp *a) {
    static const uint8_t exponent[FP_BYTES] = FP_EULER_EXPONENT;
    fp symbol, one;
    fp_pow_public(&symbol, a, exponent);
    fp_set_small(&one, 1);
    fp_add(&symbol, &symbol, &one);
    return 1 ^ fp_is_zero(&symbol);
}
#endif

#if defined(FP_DERIVE_fp_sqrt) && FP_TWO_ADICITY == 1
/* a^((p + 1) / 4) */
void fp_sqrt(fp *out, const fp *a) {
    static const uint8_t exponent[FP_BYTES] = FP_SQRT_EXPONENT;
    fp_pow_public(out, a, exponent);
}
#elif defined(FP_DERIVE_fp_sqrt)
static void square_repeatedly(fp *out, const fp *a, int count) {
    *out = *a;
    while (count--)
        fp_sqr(out, out);
}

static void multiply_if(fp *out, const fp *factor, uint32_t take) {
    fp product;
    fp_mul(&product, out, factor);
    fp_cswap(out, &product, take);
}

/* Tonelli and Shanks with every step taken, for p - 1 = 2^s * q. Throughout, root^2 = a * error; for a
 * square, the order of error halves in each round. A block of sqrt(s) rounds decides on a power of error
 * whose order is at most 2^sqrt(s), so the whole takes about s^1.5 squarings and not s^2 / 2. */
void fp_sqrt(fp *out, const fp *a) {
    static const uint8_t exponent[FP_BYTES] = FP_SQRT_EXPONENT; /* (q - 1) / 2 */
    static const uint8_t unity_bytes[FP_BYTES] = FP_ROOT_OF_UNITY_BYTES;
    int width = 1;
    while (width * width < FP_TWO_ADICITY)
        width++;
    fp root, error, unity, block_unity, one, t;
    fp_set_small(&one, 1);
    fp_decode(&unity, unity_bytes);
    square_repeatedly(&block_unity, &unity, FP_TWO_ADICITY - width);
    fp_pow_public(&t, a, exponent);
    fp_mul(&root, &t, a);
    fp_mul(&error, &root, &t);
    for (int order_bits = FP_TWO_ADICITY - 1; order_bits > 0; order_bits -= width) {
        const int rounds = order_bits < width ? order_bits : width;
        fp small_error, small_unity;
        square_repeatedly(&small_error, &error, order_bits - rounds);
        square_repeatedly(&small_unity, &block_unity, width - rounds);
        for (int bits = rounds; bits > 0; bits--) {
            square_repeatedly(&t, &small_error, bits - 1);
            const uint32_t has_full_order = 1 ^ fp_equal(&t, &one);
            multiply_if(&root, &unity, has_full_order);
            fp_sqr(&unity, &unity);
            multiply_if(&error, &unity, has_full_order);
            multiply_if(&small_error, &small_unity, has_full_order);
            fp_sqr(&small_unity, &small_unity);
        }
    }
    *out = root;
}
#endif
