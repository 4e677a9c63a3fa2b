"""x-only arithmetic over Fp, and the pieces of an isogeny of odd degree.

Isogenies work in the Edwards coordinate y = t / s, where s = X + Z and t = X - Z. With h(y) the product of
y - y_k over half of the kernel, x maps to x (h(-y) / h(y))^2, and h(0) / h(infinity) gives the new curve.
"""

from typing import Any, NamedTuple

from fieldlab.kernels.formulas import Formula, Fp, formula


class FpPoint(NamedTuple):
    x: Fp
    z: Fp


class FpCurve(NamedTuple):
    """(A + 2C : 4C). The Edwards coefficients are a and d = a - c."""

    a: Fp
    c: Fp


class Pair(NamedTuple):
    plus: Fp
    minus: Fp


class Baby(NamedTuple):
    """For a multiple j of the kernel's generator and any other i, (y - y_(i+j)) (y - y_(i-j)) is proportional
    to y^2 at_infinity(Y^2) - y Y cross + at_zero(Y^2), where y_i = Y / denominator. Constant terms first."""

    at_infinity: tuple[Fp, Fp]
    at_zero: tuple[Fp, Fp]
    cross: Fp


class Scales(NamedTuple):
    """What all babies share."""

    d: Fp
    square: Fp  # of the denominator
    a_square: Fp
    cross: Fp


class Squares(NamedTuple):
    ss: Fp
    st: Fp
    tt: Fp


class Quadratic(NamedTuple):
    terms: tuple[Fp, Fp, Fp]


@formula
def sum_and_difference(p: FpPoint) -> Pair:
    return Pair(p.x + p.z, p.x - p.z)


@formula
def double_point(p: FpPoint, e: FpCurve) -> FpPoint:
    s, t = sum_and_difference(p)
    ss, tt = s**2, t**2
    scaled, gap = e.c * tt, ss - tt
    return FpPoint(scaled * ss, (e.a * gap + scaled) * gap)


@formula
def velu_factors(p: Pair, q: Pair) -> Pair:
    """y_p + y_q and y_p - y_q, over one denominator."""
    first, second = p.minus * q.plus, p.plus * q.minus
    return Pair(first + second, first - second)


@formula
def add_points(p: FpPoint, q: FpPoint, difference: FpPoint) -> FpPoint:
    plus, minus = velu_factors(sum_and_difference(p), sum_and_difference(q))
    plus, minus = plus**2, minus**2
    return FpPoint(difference.z * plus, difference.x * minus)


@formula
def squares_of(p: Pair) -> Squares:
    return Squares(p.plus**2, p.plus * p.minus, p.minus**2)


@formula
def scales_of(e: FpCurve, denominator: Fp) -> Scales:
    square = denominator**2
    return Scales(e.a - e.c, square, e.a * square, 2 * e.c * denominator)


@formula
def baby_of(p: FpPoint, e: FpCurve, scales: Scales) -> Baby:
    ss, st, tt = squares_of(sum_and_difference(p))
    gap = tt - ss
    leading = scales.d * gap
    middle = e.c * ss - leading
    return Baby((middle * scales.square, leading), (scales.a_square * gap, middle), st * scales.cross)


@formula
def quadratic_of(baby: Baby, p: Squares) -> Quadratic:
    """The baby's polynomial in Y, at minus the point's y."""
    constant, leading = (
        p.ss * zero + p.tt * infinity for zero, infinity in zip(baby.at_zero, baby.at_infinity, strict=True)
    )
    return Quadratic((constant, p.st * baby.cross, leading))


@formula
def image_of(p: FpPoint, products: Pair) -> FpPoint:
    return FpPoint(p.x * products.plus**2, p.z * products.minus**2)


@formula
def montgomery_coefficient(e: FpCurve) -> Fp:
    """A, over the denominator c."""
    return 2 * (2 * e.a - e.c)


@formula
def curve_equation(p: FpPoint, e: FpCurve) -> Fp:
    """x^3 + A x^2 + x, times a square."""
    xz = p.x * p.z
    return e.c * xz * (e.c * (p.x - p.z) ** 2 + 4 * e.a * xz)


HELPERS: list[Formula[..., Any]] = [
    sum_and_difference,
    double_point,
    velu_factors,
    add_points,
    squares_of,
    scales_of,
    baby_of,
    quadratic_of,
    image_of,
    montgomery_coefficient,
    curve_equation,
]
