/* Counts the Fp operations in Alice's key generation. The ladder is constant-time, so the values do not
 * matter, and these stand-ins only count. */
#include <fieldlab/sike.h>
#include <stdio.h>

static long additions, subtractions, products;

void fp_add(fp *out, const fp *a, const fp *b) {
    additions++;
}

void fp_sub(fp *out, const fp *a, const fp *b) {
    subtractions++;
}

void fp_mul(fp *out, const fp *a, const fp *b) {
    products++;
}

void fp_sqr(fp *out, const fp *a) {
    products++;
}

void fp_neg(fp *out, const fp *a) {
    subtractions++;
}

void fp_half(fp *out, const fp *a) {}
void fp_encode(uint8_t out[FP_BYTES], const fp *a) {}
void fp_decode(fp *out, const uint8_t in[FP_BYTES]) {}

int main(void) {
    static uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], secret[SIDH_SECRET_A_BYTES];
    sidh_keygen_a(public_key, secret);
    printf("{\"fp_add\": %ld, \"fp_sub\": %ld, \"fp_mul\": %ld}\n", additions, subtractions, products);
    return 0;
}
