#include "walk.h"
#include <fieldlab/helpers.h>
#include <fieldlab/sike.h>
#include <fieldlab/sike_formulas.h>
#include <fieldlab/theta.h>

static void point_cswap(point *p, point *q, uint32_t swap) {
    fp_cswap(&p->x.re, &q->x.re, swap);
    fp_cswap(&p->x.im, &q->x.im, swap);
    fp_cswap(&p->z.re, &q->z.re, swap);
    fp_cswap(&p->z.im, &q->z.im, swap);
}

/* sum = P + secret Q, from the lowest bit up. Before bit i, pair.p = 2^i Q and pair.q = sum - pair.p. */
static void three_point_ladder(point *sum, const fp2 basis[3], const uint8_t *secret, int bits,
                               const fp2 *a24) {
    point_pair pair;
    fp2_set_small(&sum->z, 1);
    pair.p.z = pair.q.z = sum->z;
    sum->x = basis[0];
    pair.p.x = basis[1];
    pair.q.x = basis[2];
    uint32_t previous = 0;
    for (int i = 0; i < bits; i++) {
        const uint32_t bit = (secret[i / 8] >> (i % 8)) & 1;
        point_cswap(sum, &pair.q, bit ^ previous);
        previous = bit;
        xdbladd(&pair, &pair, sum, a24);
    }
    point_cswap(sum, &pair.q, previous);
}

/* An odd power of 2 needs one isogeny of degree 2. The known answers take it first. */
static void take_2_isogeny(curve *e, point *generator, point *passengers, int passenger_count) {
    point kernel = *generator;
    for (int i = 1; i < SIDH_EXPONENT_A; i++)
        xdbl(&kernel, &kernel, e);
    fp2_sqr(&e->a24_plus, &kernel.x);
    fp2_sqr(&e->c24, &kernel.z);
    fp2_sub(&e->a24_plus, &e->c24, &e->a24_plus);
    eval_2_isog(generator, generator, &kernel);
    for (int i = 0; i < passenger_count; i++)
        eval_2_isog(&passengers[i], &passengers[i], &kernel);
}

/* A step has degree 4 on side A and 3 on side B. */
typedef union {
    isogeny4 a;
    isogeny3 b;
} step;

static void multiply_by_degree(point *out, const point *p, const curve *e, enum side side) {
    if (side == SIDE_A) {
        xdbl(out, p, e);
        xdbl(out, out, e);
    } else {
        xtpl(out, p, e);
    }
}

static void push_through(point *points, int count, const step *isogeny, enum side side) {
    for (int i = 0; i < count; i++) {
        if (side == SIDE_A)
            eval_4_isog(&points[i], &points[i], &isogeny->a);
        else
            eval_3_isog(&points[i], &points[i], &isogeny->b);
    }
}

/* strategy[n] is how often to multiply a generator that has n steps left. It waits below its multiple, and by
 * the time it is taken up again it has just that many steps left. */
static void take_steps(curve *e, const point *generator, point *passengers, int passenger_count,
                       enum side side) {
    static const uint16_t strategy_a[] = SIDH_STRATEGY_A, strategy_b[] = SIDH_STRATEGY_B;
    const uint16_t *const strategy = side == SIDE_A ? strategy_a : strategy_b;
    point stack[SIDH_STRATEGY_DEPTH + 1];
    stack[0] = *generator;
    int waiting_steps[SIDH_STRATEGY_DEPTH], depth = 0;
    int steps = side == SIDE_A ? SIDH_EXPONENT_A / 2 : SIDH_EXPONENT_B;
    for (;;) {
        for (; steps > 1; steps -= strategy[steps]) {
            waiting_steps[depth++] = strategy[steps];
            multiply_by_degree(&stack[depth], &stack[depth - 1], e, side);
            for (int i = 1; i < strategy[steps]; i++)
                multiply_by_degree(&stack[depth], &stack[depth], e, side);
        }
        step isogeny;
        if (side == SIDE_A)
            get_4_isog(e, &isogeny.a, &stack[depth]);
        else
            get_3_isog(e, &isogeny.b, &stack[depth]);
        push_through(passengers, passenger_count, &isogeny, side);
        if (depth == 0)
            return;
        push_through(stack, depth, &isogeny, side);
        steps = waiting_steps[--depth];
    }
}

void isogeny_walk(curve *codomain, point *passengers, int passenger_count, enum side side, const fp2 *a,
                  const fp2 basis[3], const uint8_t *secret) {
    fp2 t;
    fp2_set_small(&t, 2);
    fp2_add(&codomain->a24_plus, a, &t);
    if (side == SIDE_A)
        fp2_add(&codomain->c24, &t, &t);
    else
        fp2_sub(&codomain->a24_minus, a, &t);

    t = codomain->a24_plus;
    for (int i = 0; i < 2; i++) {
        fp_half(&t.re, &t.re);
        fp_half(&t.im, &t.im);
    }
    point generator;
    three_point_ladder(&generator, basis, secret, side == SIDE_A ? SIDH_SECRET_A_BITS : SIDH_SECRET_B_BITS,
                       &t);
    if (side == SIDE_A && SIDH_EXPONENT_A % 2)
        take_2_isogeny(codomain, &generator, passengers, passenger_count);
    take_steps(codomain, &generator, passengers, passenger_count, side);
}
