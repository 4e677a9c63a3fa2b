/* Answers lines of "QUESTION HEX HEX". Each input has an allocation of its own size, for the sanitizer. */
#include "../../workloads/sqisign/steps.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t *read_bytes(uint32_t *length) {
    static char text[16384];
    if (scanf(" :%16383[0-9a-f]", text) != 1)
        text[0] = 0;
    *length = strlen(text) / 2;
    uint8_t *const bytes = malloc(*length);
    for (uint32_t i = 0; i < *length; i++)
        sscanf(text + 2 * i, "%2hhx", &bytes[i]);
    return bytes;
}

static void print(const fp2 *a) {
    uint8_t bytes[2 * FP_BYTES];
    fp_encode(bytes, &a->re);
    fp_encode(bytes + FP_BYTES, &a->im);
    for (size_t i = 0; i < sizeof bytes; i++)
        printf("%02x", bytes[i]);
}

static void print_x(point p) {
    fp2_inv(&p.z, &p.z);
    fp2_mul(&p.x, &p.x, &p.z);
    print(&p.x);
}

int main(void) {
    char question;
    while (scanf(" %c", &question) == 1) {
        uint32_t key_length, length;
        uint8_t *const key = read_bytes(&key_length), *const data = read_bytes(&length);
        fp2 a;
        affine_curve e;
        torsion_basis basis;
        if (question == 'v') {
            printf("%u", sqisign_verify(key, key_length, data, length));
        } else if (sqisign_decode(&a, key) && sqisign_set_curve(&e, &a)) {
            const uint8_t hint = key[2 * FP_BYTES];
            if (question == 'c' && sqisign_challenge(&e, hint, data))
                print(&e.a);
            if (question == 'b' && sqisign_basis(&basis, &e, hint, RESPONSE_ORDER_BITS)) {
                print_x(basis.p);
                print_x(basis.q);
            }
        }
        puts("");
        free(key);
        free(data);
    }
}
