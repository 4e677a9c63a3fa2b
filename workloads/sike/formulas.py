"""The formulas of the SIKE specification. fieldlab/curve.h explains the structs."""

from typing import NamedTuple

from fieldlab.kernels.formulas import Fp2, formula


class Point(NamedTuple):
    x: Fp2
    z: Fp2


class Curve(NamedTuple):
    a24_plus: Fp2
    c24: Fp2  # or a24_minus


class Isogeny3(NamedTuple):
    difference: Fp2
    sum: Fp2


class Isogeny4(NamedTuple):
    scale: Fp2
    difference: Fp2
    sum: Fp2


@formula
def xdbl(p: Point, e: Curve) -> Point:
    u, v = (p.x - p.z) ** 2, (p.x + p.z) ** 2
    scaled = e.c24 * u
    return Point(scaled * v, (scaled + e.a24_plus * (v - u)) * (v - u))


@formula
def xtpl(p: Point, e: Curve) -> Point:
    a24_plus, a24_minus = e
    u, v = (p.x - p.z) ** 2, (p.x + p.z) ** 2
    twice_x, twice_z = 2 * p.x, 2 * p.z
    plus, minus = a24_plus * v, a24_minus * u
    t = (twice_x**2 - u - v) * (plus - minus)  # the first factor is 2 (X^2 - Z^2)
    s = minus * u - plus * v
    return Point(twice_x * (s + t) ** 2, twice_z * (s - t) ** 2)


@formula
def get_3_isog(kernel: Point) -> tuple[Curve, Isogeny3]:
    isogeny = Isogeny3(kernel.x - kernel.z, kernel.x + kernel.z)
    u, v, w = isogeny.difference**2, isogeny.sum**2, (2 * kernel.x) ** 2
    less_u, less_v = w - u, w - v  # (X + Z)(3X - Z) and (X - Z)(3X + Z)
    return Curve(less_v * (2 * (v + less_u) + u), less_u * (2 * (u + less_v) + v)), isogeny


@formula
def eval_3_isog(p: Point, isogeny: Isogeny3) -> Point:
    s, t = (p.x + p.z) * isogeny.difference, (p.x - p.z) * isogeny.sum
    plus, minus = s + t, s - t
    return Point(p.x * plus**2, p.z * minus**2)


@formula
def get_4_isog(kernel: Point) -> tuple[Curve, Isogeny4]:
    difference, total = kernel.x - kernel.z, kernel.x + kernel.z
    twice_zz = 2 * kernel.z**2
    c24, scale = twice_zz**2, 2 * twice_zz
    return Curve((2 * kernel.x**2) ** 2, c24), Isogeny4(scale, difference, total)


@formula
def eval_4_isog(p: Point, isogeny: Isogeny4) -> Point:
    total, difference = p.x + p.z, p.x - p.z
    w = total * difference * isogeny.scale
    s, t = total * isogeny.difference, difference * isogeny.sum
    plus, minus = s + t, s - t
    plus, minus = plus**2, minus**2
    return Point((plus + w) * plus, (minus - w) * minus)


@formula
def eval_2_isog(p: Point, kernel: Point) -> Point:
    """x -> x (k x - 1) / (x - k) for the kernel's x-coordinate k."""
    numerator, denominator = kernel.x * p.x - kernel.z * p.z, kernel.z * p.x - kernel.x * p.z
    return Point(p.x * numerator, p.z * denominator)
