/* x-only arithmetic and isogenies on Montgomery curves C y^2 = C x^3 + A x^2 + C x over Fp(i).
 *
 * Range, aliasing and timing are as in fp.h. Each operation is the polynomial map written beside it, for
 * any coordinates at all, so a variant that provides one can mix it with the lab's others. Below,
 * u = (X - Z)^2 and v = (X + Z)^2 for the point (X : Z). */
#ifndef FIELDLAB_CURVE_H
#define FIELDLAB_CURVE_H

#include <fieldlab/fp.h>

typedef struct {
    fp2 x, z;
} point;

/* Doubling and 4-isogenies use (A + 2C : 4C); tripling and 3-isogenies use (A + 2C : A - 2C). */
typedef struct {
    fp2 a24_plus;
    union {
        fp2 c24;
        fp2 a24_minus;
    };
} curve;

/* X - Z and X + Z of the kernel's generator. */
typedef struct {
    fp2 difference, sum;
} isogeny3;

/* 4 Z^2, X - Z and X + Z of the kernel's generator. */
typedef struct {
    fp2 scale, difference, sum;
} isogeny4;

/* out = 2 p = (c24 u v : (v - u)(c24 u + a24_plus (v - u))) */
void xdbl(point *out, const point *p, const curve *e);

/* out = 3 p = (2 X (s + t)^2 : 2 Z (s - t)^2), where s = a24_minus u^2 - a24_plus v^2 and
 * t = 2 (X^2 - Z^2)(a24_plus v - a24_minus u). */
void xtpl(point *out, const point *p, const curve *e);

/* For a kernel of order 3, the codomain ((X - Z)(3X + Z)^3 : (X + Z)(3X - Z)^3). */
void get_3_isog(curve *codomain, isogeny3 *isogeny, const point *kernel);

/* out = (X (s + t)^2 : Z (s - t)^2), where s = (X + Z) difference and t = (X - Z) sum. */
void eval_3_isog(point *out, const point *p, const isogeny3 *isogeny);

/* For a kernel of order 4 with X != Z and X != -Z, the codomain (4 X^4 : 4 Z^4). */
void get_4_isog(curve *codomain, isogeny4 *isogeny, const point *kernel);

/* out = ((s + t)^2 ((s + t)^2 + w) : (s - t)^2 ((s - t)^2 - w)), with s and t as in eval_3_isog and
 * w = (X^2 - Z^2) scale. */
void eval_4_isog(point *out, const point *p, const isogeny4 *isogeny);

#endif
