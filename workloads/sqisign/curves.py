"""The oracle's elliptic curves: the affine group law, bases from hints, and canonical models."""

from collections.abc import Iterator
from dataclasses import dataclass

from fieldlab.workload import Fp2, is_square

from .parameters import EVEN_SEARCH, ODD_SEARCH, Level, stored
from .wire import Invalid, decode

Point = tuple[Fp2, Fp2] | None  # None is the point at infinity


def finite(point: Point) -> tuple[Fp2, Fp2]:
    if point is None:
        raise Invalid("a point's order is too low")
    return point


def x_of(point: Point) -> Fp2:
    x, _ = finite(point)
    return x


def negative(point: Point) -> Point:
    x, y = finite(point)
    return x, -y


@dataclass(frozen=True)
class Curve:
    """y^2 = x^3 + a x^2 + x"""

    a: Fp2

    def __post_init__(self) -> None:
        if self.a.square() == 4:
            raise Invalid("a curve is singular")

    def y_squared(self, x: Fp2) -> Fp2:
        return ((x + self.a) * x + 1) * x

    def lift(self, x: Fp2) -> Point:
        if not self.y_squared(x).is_square():
            raise Invalid("a hint leads to the twist")
        return x, self.y_squared(x).square_root()

    def add(self, first: Point, second: Point) -> Point:
        if first is None or second is None:
            return first or second
        (x1, y1), (x2, y2) = first, second
        if x1 != x2:
            slope = (y2 - y1) / (x2 - x1)
        elif y1 + y2:
            slope = ((x1 * 3 + self.a * 2) * x1 + 1) / (y1 + y2)
        else:
            return None
        x = slope.square() - self.a - x1 - x2
        return x, slope * (x1 - x) - y1

    def double(self, point: Point) -> Point:
        return self.add(point, point)

    def times(self, scalar: int, point: Point) -> Point:
        multiple = None
        for bit in f"{scalar:b}":
            multiple = self.double(multiple)
            if bit == "1":
                multiple = self.add(multiple, point)
        return multiple


def canonical_root(square: Fp2) -> Fp2:
    root, p = square.square_root(), square.p
    is_chosen = is_square(root.re, p) if root.re and root.is_square() else not is_square(root.im, p)
    return root if is_chosen else root * -1


def _candidates(curve: Curve, hint: int) -> Iterator[Fp2]:
    a, given = curve.a, hint >> 1
    for index in [given] if given else range(128, 128 + (ODD_SEARCH if hint & 1 else EVEN_SEARCH)):
        if hint & 1:
            z = Fp2(1, index, a.p)
            if given or not (z.is_square() or (a.square() * (z - 1) - z.square()).is_square()):
                yield -a / z
        elif given or curve.y_squared(a * index).is_square():
            yield a * index


def _canonical_difference(curve: Curve, first: Point, second: Point) -> Point:
    """first - second or first + second. With the sign that gives the x which SQIsign chooses."""
    u, v = x_of(first), x_of(second)
    a, b, d = (u - v).square(), (u * v + 1) * (u + v) + curve.a * u * v * 2, (u * v - 1).square()
    if not a:
        raise Invalid("a basis is dependent")
    conjugate = Fp2(a.re, -a.im % a.p, a.p)
    x = (conjugate * b - canonical_root(conjugate.square() * (b.square() - a * d))) / (conjugate * a)
    total = curve.add(first, second)
    return total if x_of(total) == x else curve.add(first, negative(second))


def basis(level: Level, curve: Curve, hint: int, order_bits: int) -> tuple[Point, Point]:
    if not curve.a:
        points = (curve.lift(decode(level, x)) for x in stored(level, "basis").values())
        p, q = (curve.times(1 << level.torsion_bits - order_bits, each) for each in points)
        return p, curve.add(p, negative(_canonical_difference(curve, p, q)))
    if (x := next(_candidates(curve, hint), None)) is None:
        raise Invalid("the search for a basis found nothing")
    p, difference = (curve.times(level.p + 1 >> order_bits, curve.lift(each)) for each in (x, -curve.a - x))
    return p, _canonical_difference(curve, p, difference)


def canonical_curve(x: Fp2, z: Fp2) -> Curve:
    """Of the six models of the curve with the theta null point (x : z), that with the largest coefficient."""
    i, coefficients = Fp2(0, 1, x.p), list[Fp2]()
    for u, v in ((x, z), (x + z, x - z), (i * x + z, x + i * z)):
        if u**4 == v**4:
            raise Invalid("a curve is singular")
        a = (u**4 + v**4) * 2 / (u**4 - v**4)
        coefficients += [a, -a]
    return Curve(max(coefficients, key=lambda a: (a.im, a.re)))
