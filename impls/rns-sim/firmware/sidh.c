/* SIDH inside the unit: the core only issues instructions, and converts the final coordinates to bytes.
 * The walk is that of workloads/sike, with its strategies, on registers in place of memory. */
#if __has_include(<fieldlab/sike_params.h>)
#include "unit.h"
#include <fieldlab/sike.h>

enum side { SIDE_A, SIDE_B };

/* The images of the other side's basis lie just below the stack of points, so that one range holds all that
 * an isogeny must map. Before the walk the stack holds the ladder, and after it an inversion's table. */
enum {
    CURVE = FIRST_FREE,
    ISOGENY = CURVE + 2,
    COEFFICIENT = ISOGENY + 3,
    IMAGES = COEFFICIENT + 1,
    STACK = IMAGES + 6,
    SUM = STACK,
    POWER = STACK + 2,
    OTHER = STACK + 4,
    SPARE = STACK + 6,
};
_Static_assert(STACK + 2 * (SIDH_STRATEGY_DEPTH + 1) <= PAIRS, "the strategy needs more registers");

static void decode_basis(value points, const uint8_t *in) {
    for (int i = 0; i < 3; i++, in += 2 * FP_BYTES) {
        rns_decode(points + 2 * i, in, in + FP_BYTES);
        set(points + 2 * i + 1, 1);
    }
}

static void encode(uint8_t *out, source a) {
    fp2 element;
    store_values(&element, a, 1);
    collect(&element, sizeof element);
    fp_encode(out, &element.re);
    fp_encode(out + FP_BYTES, &element.im);
}

/* SUM = P + secret Q, from x(P), x(Q) and x(P - Q) in SUM, POWER and OTHER. Each round exchanges SUM and
 * OTHER or not, adds POWER to OTHER and doubles POWER. */
static void three_point_ladder(const uint8_t *secret, int bits, source a24) {
    enum { U = SCRATCH, V, UU, VV, S, T, GAP };
    uint32_t previous = 0;
    for (int i = 0; i < bits; i++) {
        const uint32_t bit = secret[i / 8] >> i % 8, swap = bit ^ previous;
        previous = bit;
        sub(U, POWER, POWER + 1);
        add(V, POWER, POWER + 1);
        sqr(UU, U);
        choose(GAP, OTHER, SUM, swap);
        choose(T, OTHER + 1, SUM + 1, swap);
        sqr(VV, V);
        add(S, GAP, T);
        sub(T, GAP, T);
        mul(S, S, U);
        choose(SUM, SUM, OTHER, swap);
        choose(SUM + 1, SUM + 1, OTHER + 1, swap);
        mul(T, T, V);
        sub(GAP, VV, UU);
        mul(V, a24, GAP);
        mul(POWER, UU, VV);
        add(U, S, T);
        sub(T, S, T);
        sqr(U, U);
        sqr(T, T);
        add(V, V, UU);
        mul(POWER + 1, V, GAP);
        mul(OTHER, U, SUM + 1);
        mul(OTHER + 1, T, SUM);
    }
    choose(SUM, SUM, OTHER, previous);
    choose(SUM + 1, SUM + 1, OTHER + 1, previous);
}

static __attribute__((noinline)) void double_repeatedly(value out, source p, int count) {
    for (int i = 0; i < count; i++, p = out)
        double_point(out, p, CURVE, SCRATCH);
}

static __attribute__((noinline)) void triple_repeatedly(value out, source p, int count) {
    for (int i = 0; i < count; i++, p = out)
        triple_point(out, p, CURVE, SCRATCH);
}

/* For an odd power of 2. x -> x (k x - 1) / (x - k) on the points from `first` to SUM. */
static void take_2_isogeny(value first) {
    enum { KERNEL = SPARE, S = SCRATCH, T, U, V };
    double_repeatedly(KERNEL, SUM, SIDH_EXPONENT_A - 1);
    sqr(CURVE, KERNEL);
    sqr(CURVE + 1, KERNEL + 1);
    sub(CURVE, CURVE + 1, CURVE);
    for (value p = first; p <= SUM; p += 2) {
        mul(S, KERNEL, p);
        mul(T, KERNEL + 1, p + 1);
        mul(U, KERNEL + 1, p);
        mul(V, KERNEL, p + 1);
        sub(S, S, T);
        sub(U, U, V);
        mul(p, p, S);
        mul(p + 1, p + 1, U);
    }
}

/* Takes the isogeny whose kernel is at `top`, and maps the points from `first` up to it. The uppermost go
 * first, since the next kernel comes from them. */
static void take_4_isogeny(value first, value top) {
    find_4_isogeny(CURVE, ISOGENY, top, SCRATCH);
    for (; top >= first + 4; top -= 4)
        map_by_4_isogeny(top - 4, top - 4, ISOGENY, SCRATCH, 2);
    if (top > first)
        map_by_4_isogeny(first, first, ISOGENY, SCRATCH, 1);
}

static void take_3_isogeny(value first, value top) {
    find_3_isogeny(CURVE, ISOGENY, top, SCRATCH);
    for (; top >= first + 4; top -= 4)
        map_by_3_isogeny(top - 4, top - 4, ISOGENY, SCRATCH, 2);
    if (top > first)
        map_by_3_isogeny(first, first, ISOGENY, SCRATCH, 1);
}

/* From the curve with COEFFICIENT and the basis on the stack to the codomain in CURVE. `first` is IMAGES to
 * carry those along, or else STACK. */
static void walk(enum side side, const uint8_t *secret, value first) {
    static const uint16_t strategy_a[] = SIDH_STRATEGY_A, strategy_b[] = SIDH_STRATEGY_B;
    set(SPARE, 2);
    add(CURVE, COEFFICIENT, SPARE);
    if (side == SIDE_A)
        set(CURVE + 1, 4);
    else
        sub(CURVE + 1, COEFFICIENT, SPARE);
    mul(SPARE, CURVE, ONE_HALF);
    mul(SPARE, SPARE, ONE_HALF);
    three_point_ladder(secret, side == SIDE_A ? SIDH_SECRET_A_BITS : SIDH_SECRET_B_BITS, SPARE);
    if (side == SIDE_A && SIDH_EXPONENT_A % 2)
        take_2_isogeny(first);

    int steps_left[SIDH_STRATEGY_DEPTH + 1] = {side == SIDE_A ? SIDH_EXPONENT_A / 2 : SIDH_EXPONENT_B};
    for (int depth = 0; depth >= 0;) {
        const value top = STACK + 2 * depth;
        const int steps = steps_left[depth];
        if (steps == 1) {
            (side == SIDE_A ? take_4_isogeny : take_3_isogeny)(first, top);
            depth--;
            continue;
        }
        const int split = (side == SIDE_A ? strategy_a : strategy_b)[steps];
        if (side == SIDE_A)
            double_repeatedly(top + 2, top, 2 * split);
        else
            triple_repeatedly(top + 2, top, split);
        steps_left[depth] = split;
        steps_left[++depth] = steps - split;
    }
}

static void keygen(uint8_t *public_key, const uint8_t *secret, enum side side) {
    static const uint8_t bases[2][SIDH_PUBLIC_KEY_BYTES] = {SIDH_BASIS_A, SIDH_BASIS_B};
    decode_basis(IMAGES, bases[side == SIDE_A ? SIDE_B : SIDE_A]);
    decode_basis(STACK, bases[side]);
    set(COEFFICIENT, 6);
    walk(side, secret, IMAGES);

    /* Each X times the other two Z, over the product of all three. */
    enum { INVERSE = CURVE };
    for (int i = 0; i < 3; i++)
        mul(ISOGENY + i, IMAGES + 2 * ((i + 1) % 3) + 1, IMAGES + 2 * ((i + 2) % 3) + 1);
    mul(INVERSE, ISOGENY, IMAGES + 1);
    rns_invert(INVERSE, INVERSE, STACK);
    for (int i = 0; i < 3; i++) {
        mul(ISOGENY + i, ISOGENY + i, IMAGES + 2 * i);
        mul(ISOGENY + i, ISOGENY + i, INVERSE);
        encode(public_key + 2 * i * FP_BYTES, ISOGENY + i);
    }
}

/* COEFFICIENT = (1 - pq - pr - qr)^2 / (4 pqr) - p - q - r for the basis p, q, r on the stack. */
static void find_curve(void) {
    enum { TOTAL = IMAGES, PRODUCT };
    add(TOTAL, SUM, POWER);
    mul(PRODUCT, SUM, POWER);
    mul(COEFFICIENT, TOTAL, OTHER);
    add(TOTAL, TOTAL, OTHER);
    add(COEFFICIENT, COEFFICIENT, PRODUCT);
    mul(PRODUCT, PRODUCT, OTHER);
    sub(COEFFICIENT, COEFFICIENT, ONE);
    mul(COEFFICIENT, COEFFICIENT, ONE_HALF);
    sqr(COEFFICIENT, COEFFICIENT);
    rns_invert(PRODUCT, PRODUCT, SPARE);
    mul(COEFFICIENT, COEFFICIENT, PRODUCT);
    sub(COEFFICIENT, COEFFICIENT, TOTAL);
    settle(COEFFICIENT, COEFFICIENT);
}

/* j = 256 (A^2 - 3 C^2)^3 / (C^4 (A^2 - 4 C^2)), with A and C both scaled by 4. */
static void encode_j_invariant(uint8_t *out) {
    enum { J = IMAGES, T, CC };
    add(T, CURVE, CURVE);
    sub(T, T, CURVE + 1);
    settle(T, T);
    add(T, T, T);
    sqr(T, T);
    sqr(CC, CURVE + 1);
    for (int i = 0; i < 3; i++)
        sub(T, T, CC);
    sqr(J, T);
    mul(J, J, T);
    sub(T, T, CC);
    sqr(CC, CC);
    mul(T, T, CC);
    rns_invert(T, T, STACK);
    mul(J, J, T);
    set(T, 256);
    mul(J, J, T);
    encode(out, J);
}

static void agree(uint8_t *shared, const uint8_t *secret, const uint8_t *public_key, enum side side) {
    decode_basis(STACK, public_key);
    find_curve();
    walk(side, secret, STACK);
    if (side == SIDE_B)
        sub(CURVE + 1, CURVE, CURVE + 1);
    encode_j_invariant(shared);
}

void sidh_keygen_a(uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], const uint8_t secret[SIDH_SECRET_A_BYTES]) {
    keygen(public_key, secret, SIDE_A);
}

void sidh_keygen_b(uint8_t public_key[SIDH_PUBLIC_KEY_BYTES], const uint8_t secret[SIDH_SECRET_B_BYTES]) {
    keygen(public_key, secret, SIDE_B);
}

void sidh_agree_a(uint8_t shared[SIDH_SHARED_BYTES], const uint8_t secret[SIDH_SECRET_A_BYTES],
                  const uint8_t public_key[SIDH_PUBLIC_KEY_BYTES]) {
    agree(shared, secret, public_key, SIDE_A);
}

void sidh_agree_b(uint8_t shared[SIDH_SHARED_BYTES], const uint8_t secret[SIDH_SECRET_B_BYTES],
                  const uint8_t public_key[SIDH_PUBLIC_KEY_BYTES]) {
    agree(shared, secret, public_key, SIDE_B);
}
#endif
