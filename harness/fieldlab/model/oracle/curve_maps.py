"""The polynomial maps that fieldlab/curve.h promises."""

from fieldlab.model.oracle.fp2 import Fp2


def xdbl(x: Fp2, z: Fp2, a24_plus: Fp2, c24: Fp2) -> list[Fp2]:
    u, v = (x - z).square(), (x + z).square()
    return [c24 * u * v, (v - u) * (c24 * u + a24_plus * (v - u))]


def xtpl(x: Fp2, z: Fp2, a24_plus: Fp2, a24_minus: Fp2) -> list[Fp2]:
    u, v = (x - z).square(), (x + z).square()
    s = a24_minus * u.square() - a24_plus * v.square()
    t = (x.square() - z.square()) * (a24_plus * v - a24_minus * u) * 2
    return [x * (s + t).square() * 2, z * (s - t).square() * 2]


def get_3_isog(x: Fp2, z: Fp2) -> list[Fp2]:
    above, below = x * 3 + z, x * 3 - z
    return [(x - z) * above * above.square(), (x + z) * below * below.square(), x - z, x + z]


def eval_3_isog(x: Fp2, z: Fp2, difference: Fp2, total: Fp2) -> list[Fp2]:
    s, t = (x + z) * difference, (x - z) * total
    return [x * (s + t).square(), z * (s - t).square()]


def get_4_isog(x: Fp2, z: Fp2) -> list[Fp2]:
    return [x.square().square() * 4, z.square().square() * 4, z.square() * 4, x - z, x + z]


def eval_4_isog(x: Fp2, z: Fp2, scale: Fp2, difference: Fp2, total: Fp2) -> list[Fp2]:
    s, t, w = (x + z) * difference, (x - z) * total, (x.square() - z.square()) * scale
    plus, minus = (s + t).square(), (s - t).square()
    return [plus * (plus + w), minus * (minus - w)]
