/* The inner steps of SQIsign's verification: a ladder step, and (2,2)-isogenies in theta coordinates.
 *
 * Range, aliasing and timing are as in fp.h. As in curve.h, each operation is the polynomial map written
 * beside it, for any coordinates at all. Products and squares of theta points go by coordinate, and
 * H(x, y, z, t) = (x + y + z + t, x - y + z - t, x + y - z - t, x - y - z + t). */
#ifndef FIELDLAB_THETA_H
#define FIELDLAB_THETA_H

#include <fieldlab/curve.h>

typedef struct {
    point p, q;
} point_pair;

typedef struct {
    fp2 x, y, z, t;
} theta_point;

/* For the null point n, and each up to a factor: inner = 1 / H(n^2) and outer = 1 / n. */
typedef struct {
    theta_point inner, outer;
} theta_surface;

/* out = (2 p, p + q), given the difference p - q = (X : Z) and a24 = (A + 2) / 4. That is,
 * (u v : (v - u)(u + a24 (v - u))) with the u and v of p as in curve.h, and
 * (4 Z (Xp Xq - Zp Zq)^2 : 4 X (Xp Zq - Zp Xq)^2). */
void xdbladd(point_pair *out, const point_pair *pair, const point *difference, const fp2 *a24);

/* out = 2 p = outer H(inner H(p^2)^2) */
void theta_dbl(theta_point *out, const theta_point *p, const theta_surface *surface);

/* out = scale H(H(p)^2): the image of p on the surface whose null point is 1 / scale. */
void theta_eval(theta_point *out, const theta_point *p, const theta_point *scale);

#endif
