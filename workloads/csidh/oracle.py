"""The group action by the textbook: affine, in variable time, and sharing no formula with the C's isogenies.

A curve is its coefficient A, and a point its x-coordinate, or None at infinity.
"""

import math
from itertools import count

from gmpy2 import invert, legendre, mpz

from .keyspace import DEGREES, P

_P = mpz(P)


def _multiple(a: int, x: int | None, k: int) -> int | None:
    """Montgomery's ladder."""
    if not x:  # of order 1 or 2
        return x if k % 2 else None
    a24 = (a + 2) * ((_P + 1) // 4) % _P
    low_x, low_z, high_x, high_z = mpz(1), mpz(0), x, mpz(1)
    for bit in f"{k:b}":
        if bit == "1":
            low_x, low_z, high_x, high_z = high_x, high_z, low_x, low_z
        plus, minus = low_x + low_z, low_x - low_z
        s, t = minus * (high_x + high_z) % _P, plus * (high_x - high_z) % _P
        plus, minus = plus * plus % _P, minus * minus % _P
        high_x, high_z = (s + t) ** 2 % _P, x * (s - t) ** 2 % _P
        low_x, low_z = plus * minus % _P, (plus - minus) * (minus + a24 * (plus - minus)) % _P
        if bit == "1":
            low_x, low_z, high_x, high_z = high_x, high_z, low_x, low_z
    return low_x * invert(low_z, _P) % _P if low_z else None


def _isogeny(a: int, kernel: int, degree: int, points: list[int | None]) -> tuple[int, list[int | None]]:
    """Costello and Hisil, "A simple and compact algorithm for SIDH with arbitrary degree isogenies"."""
    half = [kernel]
    if degree > 3:
        half.append(_multiple(a, kernel, 2) or 0)
    while len(half) < degree // 2:
        *_, before, last = half[-2:]
        half.append((last * kernel - 1) ** 2 * invert((last - kernel) ** 2 * before, _P) % _P)
    product, total = mpz(1), a
    for x in half:
        product, total = product * x % _P, total + 6 * (invert(x, _P) - x)

    def image(x: int | None) -> int | None:
        if x is None:
            return None
        numerator = denominator = mpz(1)
        for each in half:
            numerator, denominator = numerator * (x * each - 1) % _P, denominator * (x - each) % _P
        return x * (numerator * invert(denominator, _P)) ** 2 % _P if denominator else None

    return total * product**2 % _P, list(map(image, points))


def _walk(a: int, points: list[int | None], degrees: list[int], taken: list[int]) -> int:
    """Takes an isogeny for each of these degrees that divides the last point's order, and removes that point.
    Maps the others in place."""
    x = points.pop()
    if x is None:
        return a
    if len(degrees) == 1:
        a, points[:] = _isogeny(a, x, degrees[0], points)
        taken += degrees
        return a
    # Mapping a point costs more than multiplying it, so only a few of the smallest degrees go first.
    first, rest = degrees[: len(degrees) // 4 or 1], degrees[len(degrees) // 4 or 1 :]
    points += [x, _multiple(a, x, math.prod(rest))]
    return _walk(_walk(a, points, first, taken), points, rest, taken)


def act(a: int, exponents: list[int]) -> int:
    """For a supersingular curve, and exponents of any size."""
    left, x = dict(zip(DEGREES, exponents, strict=True)), mpz(1)
    while any(left.values()):
        x += 1
        side = legendre(x**3 + a * x**2 + x, _P)
        degrees, taken = [degree for degree in DEGREES if left[degree] * side > 0], list[int]()
        if degrees:
            a = _walk(a, [_multiple(a, x, (P + 1) // math.prod(degrees))], degrees, taken)
        for degree in taken:
            left[degree] -= side
    return int(a)


def is_supersingular(a: int) -> bool:
    """Hasse's interval holds only one multiple of an order above 4 sqrt(p)."""
    if a in (2, P - 2):
        return False
    small, large = DEGREES[:32], DEGREES[32:]
    for x in count(mpz(1000)):
        point = _multiple(a, x, 4 * math.prod(small))
        if _multiple(a, point, math.prod(large)) is not None:
            return False
        order = [degree for degree in large if _multiple(a, point, math.prod(large) // degree) is not None]
        if math.prod(order) ** 2 > 16 * P:
            break
    return True
