"""The polynomial maps that fieldlab/curve.h promises."""

from fieldlab.workload import Fp2

Pair = tuple[Fp2, Fp2]
Triple = tuple[Fp2, Fp2, Fp2]


def xdbl(point: Pair, curve: Pair) -> Pair:
    (x, z), (a24_plus, c24) = point, curve
    u, v = (x - z) ** 2, (x + z) ** 2
    return c24 * u * v, (v - u) * (c24 * u + a24_plus * (v - u))


def xtpl(point: Pair, curve: Pair) -> Pair:
    (x, z), (a24_plus, a24_minus) = point, curve
    u, v = (x - z) ** 2, (x + z) ** 2
    s = a24_minus * u**2 - a24_plus * v**2
    t = 2 * (x**2 - z**2) * (a24_plus * v - a24_minus * u)
    return 2 * x * (s + t) ** 2, 2 * z * (s - t) ** 2


def get_3_isog(kernel: Pair) -> tuple[Pair, Pair]:
    x, z = kernel
    return ((x - z) * (3 * x + z) ** 3, (x + z) * (3 * x - z) ** 3), (x - z, x + z)


def eval_3_isog(point: Pair, isogeny: Pair) -> Pair:
    (x, z), (difference, total) = point, isogeny
    s, t = (x + z) * difference, (x - z) * total
    return x * (s + t) ** 2, z * (s - t) ** 2


def get_4_isog(kernel: Pair) -> tuple[Pair, Triple]:
    x, z = kernel
    return (4 * x**4, 4 * z**4), (4 * z**2, x - z, x + z)


def eval_4_isog(point: Pair, isogeny: Triple) -> Pair:
    (x, z), (scale, difference, total) = point, isogeny
    s, t, w = (x + z) * difference, (x - z) * total, (x**2 - z**2) * scale
    plus, minus = (s + t) ** 2, (s - t) ** 2
    return plus * (plus + w), minus * (minus - w)
