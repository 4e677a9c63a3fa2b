"""The oracle's isogenies. It shares no formula with the C: it divides, takes steps of degree 2 where the C
takes 4, and glues by the addition formula of theta functions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from fieldlab.workload import Fp2

from .curves import Curve, Point, canonical_curve, finite, negative, x_of
from .wire import Invalid

Theta = tuple[Fp2, ...]
Couple = tuple[Point, Point]


class Domain(Protocol):
    """A kernel is given by points of order 8 above it."""

    def double(self, kernel: Any) -> Any: ...

    def quotient(self, kernel: Any) -> tuple["Domain", Callable[[Any], Any]]: ...


def walk(domain: Domain, generators: Any, steps: int) -> Iterator[tuple[Any, Any]]:
    """Yields each domain with its kernel, and takes that step when asked for the next."""
    waiting = [(generators, steps)]
    while waiting:
        kernel, left = waiting.pop()
        while left > 1:
            waiting.append((kernel, left))
            for _ in range(left // 2):
                kernel = domain.double(kernel)
            left -= left // 2
        yield domain, kernel
        domain, image = domain.quotient(kernel)
        waiting = [(image(each), left - 1) for each, left in waiting]


@dataclass(frozen=True)
class Line:
    """A curve's x-coordinates."""

    curve: Curve

    def double(self, x: Fp2) -> Fp2:
        if not (y_squared := self.curve.y_squared(x)):
            raise Invalid("a point's order is too low")
        return (x.square() - 1).square() / (y_squared * 4)

    def quotient(self, order_8: Fp2) -> tuple["Line", Callable[[Fp2], Fp2]]:
        root = self.double(self.double(order_8))
        if not root or self.curve.y_squared(root):
            raise Invalid("the challenge's kernel has the wrong order, or lies above (0, 0)")
        return Line(Curve(root.square() * -4 + 2)), lambda x: x * (root * x - 1) / (x - root)


def hadamard(point: Iterable[Fp2]) -> Theta:
    x, y, z, t = point
    a, b, c, d = x + y, x - y, z + t, z - t
    return a + c, b + d, a - c, b - d


def squares(point: Theta) -> Theta:
    return tuple(each.square() for each in point)


def product(first: Theta, second: Theta) -> Theta:
    return tuple(a * b for a, b in zip(first, second, strict=True))


def _inverses(point: Iterable[Fp2]) -> Theta:
    return tuple(each.inverse() for each in point)


@dataclass(frozen=True)
class Surface:
    """In dual theta coordinates."""

    null: Theta

    def double(self, pair: list[Theta]) -> list[Theta]:
        inner, outer = _inverses(hadamard(squares(self.null))), _inverses(self.null)
        return [product(outer, hadamard(product(inner, squares(hadamard(squares(each)))))) for each in pair]

    @staticmethod
    def next_null(order_8: list[Theta]) -> Theta:
        (ax, bx, _, _), (az, bw, cz, dw) = (hadamard(squares(hadamard(each))) for each in order_8)
        return ax * az * bw, bx * az * bw, ax * cz * bw, bx * az * dw

    def quotient(self, order_8: list[Theta]) -> tuple["Surface", Callable[[list[Theta]], list[Theta]]]:
        null = self.next_null(order_8)
        if not all(null):
            raise Invalid("the chain splits too early")
        scale = _inverses(null)

        def images(pair: list[Theta]) -> list[Theta]:
            return [product(scale, hadamard(squares(hadamard(each)))) for each in pair]

        (_, _, z, t), _ = images(order_8)
        if z != t:
            raise Invalid("a kernel is not isotropic")
        return Surface(null), images


def _theta_coordinates(curve: Curve, order_8: Iterable[Point]) -> Callable[[Point], tuple[Fp2, Fp2]]:
    """Those in which twice the first point is (1 : 1), and twice the second is (1 : 0)."""
    first, second = map(curve.double, order_8)
    (x1, y1), (x2, y2) = finite(curve.double(first)), finite(curve.double(second))
    if y1 or y2 or x1 == x2:
        raise Invalid("the response's kernel has the wrong order, or dependent halves")
    one, zero, pole = x_of(first), x_of(second), x_of(curve.add(second, (x1, y1)))

    def coordinates(point: Point) -> tuple[Fp2, Fp2]:
        return (x_of(point) - pole) / (one - pole), (x_of(point) - zero) / (one - zero)

    return coordinates


@dataclass(frozen=True)
class Product:
    curves: tuple[Curve, Curve]

    def _add(self, first: Couple, second: Iterable[Point]) -> Couple:
        left, right = (curve.add(a, b) for curve, a, b in zip(self.curves, first, second, strict=True))
        return left, right

    def double(self, pair: list[Couple]) -> list[Couple]:
        return [self._add(each, each) for each in pair]

    def quotient(self, order_8: list[Couple]) -> tuple[Surface, Callable[[list[Couple]], list[Theta]]]:
        """The gluing."""
        on_left, on_right = map(_theta_coordinates, self.curves, zip(*order_8, strict=True))

        def theta(couple: Couple) -> Theta:
            left, right = couple
            (u0, u1), (v0, v1) = on_left(left), on_right(right)
            return u0 * v0 + u1 * v1, u0 * v0 - u1 * v1, u0 * v1 + u1 * v0, u0 * v1 - u1 * v0

        (ax, bx, cy, zero), (az, bw, cz, _) = (hadamard(squares(theta(each))) for each in order_8)
        a, b, c = ax * az, bx * az, ax * cz
        known = [(ax / a, ax / a, cy / c, cy / c), (az / a, bw / b, az / a, bw / b)]

        def image(point: Couple, other: Couple, its_image: Theta) -> Theta:
            plus, minus = theta(self._add(point, other)), theta(self._add(point, map(negative, other)))
            return product(hadamard(product(plus, minus)), _inverses(its_image))

        return Surface((a, b, c, zero)), lambda pair: list(map(image, pair, order_8, known))


def split(null: Theta) -> Curve:
    """The first factor."""
    x, y, z, t = null
    if x.square() - z.square() != y.square() - t.square():
        raise Invalid("the chain does not end on a product")
    canonical_curve(x + z, y + t)
    return canonical_curve(x + z, y - t)
