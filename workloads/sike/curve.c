/* The formulas of the SIKE specification. FP_DERIVE_<operation> is defined for each one needed. */
#include <fieldlab/curve.h>

#ifdef FP_DERIVE_xdbl
void xdbl(point *out, const point *p, const curve *e) {
    fp2 u, v, scaled;
    fp2_sub(&u, &p->x, &p->z);
    fp2_add(&v, &p->x, &p->z);
    fp2_sqr(&u, &u);
    fp2_sqr(&v, &v);
    fp2_mul(&scaled, &e->c24, &u);
    fp2_mul(&out->x, &scaled, &v);
    fp2_sub(&v, &v, &u);
    fp2_mul(&u, &e->a24_plus, &v);
    fp2_add(&scaled, &scaled, &u);
    fp2_mul(&out->z, &scaled, &v);
}
#endif

#ifdef FP_DERIVE_xtpl
void xtpl(point *out, const point *p, const curve *e) {
    fp2 u, v, s, t, twice_x, twice_z, plus, minus;
    fp2_sub(&u, &p->x, &p->z);
    fp2_add(&v, &p->x, &p->z);
    fp2_add(&twice_x, &p->x, &p->x);
    fp2_add(&twice_z, &p->z, &p->z);
    fp2_sqr(&u, &u);
    fp2_sqr(&v, &v);
    fp2_sqr(&t, &twice_x);
    fp2_sub(&t, &t, &u);
    fp2_sub(&t, &t, &v); /* 2 (X^2 - Z^2) */

    fp2_mul(&plus, &e->a24_plus, &v);
    fp2_mul(&minus, &e->a24_minus, &u);
    fp2_mul(&v, &plus, &v);
    fp2_mul(&u, &minus, &u);
    fp2_sub(&s, &u, &v);
    fp2_sub(&plus, &plus, &minus);
    fp2_mul(&t, &t, &plus);

    fp2_add(&u, &s, &t);
    fp2_sub(&v, &s, &t);
    fp2_sqr(&u, &u);
    fp2_sqr(&v, &v);
    fp2_mul(&out->x, &twice_x, &u);
    fp2_mul(&out->z, &twice_z, &v);
}
#endif

#ifdef FP_DERIVE_get_3_isog
void get_3_isog(curve *codomain, isogeny3 *isogeny, const point *kernel) {
    fp2 u, v, less_u, less_v, t;
    fp2_sub(&isogeny->difference, &kernel->x, &kernel->z);
    fp2_add(&isogeny->sum, &kernel->x, &kernel->z);
    fp2_sqr(&u, &isogeny->difference);
    fp2_sqr(&v, &isogeny->sum);
    fp2_add(&t, &kernel->x, &kernel->x);
    fp2_sqr(&t, &t);
    fp2_sub(&less_u, &t, &u); /* (X + Z)(3X - Z) */
    fp2_sub(&less_v, &t, &v); /* (X - Z)(3X + Z) */

    fp2_add(&t, &u, &less_v);
    fp2_add(&t, &t, &t);
    fp2_add(&t, &t, &v); /* (3X - Z)^2 */
    fp2_mul(&codomain->a24_minus, &less_u, &t);
    fp2_add(&t, &v, &less_u);
    fp2_add(&t, &t, &t);
    fp2_add(&t, &t, &u); /* (3X + Z)^2 */
    fp2_mul(&codomain->a24_plus, &less_v, &t);
}
#endif

#ifdef FP_DERIVE_eval_3_isog
void eval_3_isog(point *out, const point *p, const isogeny3 *isogeny) {
    fp2 s, t, sum;
    fp2_add(&s, &p->x, &p->z);
    fp2_sub(&t, &p->x, &p->z);
    fp2_mul(&s, &s, &isogeny->difference);
    fp2_mul(&t, &t, &isogeny->sum);
    fp2_add(&sum, &s, &t);
    fp2_sub(&t, &s, &t);
    fp2_sqr(&sum, &sum);
    fp2_sqr(&t, &t);
    fp2_mul(&out->x, &p->x, &sum);
    fp2_mul(&out->z, &p->z, &t);
}
#endif

#ifdef FP_DERIVE_get_4_isog
void get_4_isog(curve *codomain, isogeny4 *isogeny, const point *kernel) {
    fp2 t;
    fp2_sub(&isogeny->difference, &kernel->x, &kernel->z);
    fp2_add(&isogeny->sum, &kernel->x, &kernel->z);
    fp2_sqr(&t, &kernel->z);
    fp2_add(&t, &t, &t);
    fp2_sqr(&codomain->c24, &t);
    fp2_add(&isogeny->scale, &t, &t);
    fp2_sqr(&t, &kernel->x);
    fp2_add(&t, &t, &t);
    fp2_sqr(&codomain->a24_plus, &t);
}
#endif

#ifdef FP_DERIVE_eval_4_isog
void eval_4_isog(point *out, const point *p, const isogeny4 *isogeny) {
    fp2 s, t, w, sum;
    fp2_add(&s, &p->x, &p->z);
    fp2_sub(&t, &p->x, &p->z);
    fp2_mul(&w, &s, &t);
    fp2_mul(&s, &s, &isogeny->difference);
    fp2_mul(&t, &t, &isogeny->sum);
    fp2_mul(&w, &w, &isogeny->scale);
    fp2_add(&sum, &s, &t);
    fp2_sub(&t, &s, &t);
    fp2_sqr(&sum, &sum);
    fp2_sqr(&t, &t);
    fp2_add(&s, &sum, &w);
    fp2_sub(&w, &t, &w);
    fp2_mul(&out->x, &s, &sum);
    fp2_mul(&out->z, &w, &t);
}
#endif
