"""Fp and Fp(i) on big integers. As in the contract, 1/0 is 0."""

from dataclasses import dataclass
from operator import index
from typing import Any, cast

import gmpy2

from fieldlab.model.oracle.unknowns import Unknown


def inverse(a: int, p: int) -> int:
    """1/a, and 0 for 0."""
    return int(gmpy2.invert(a, p)) if a % p else 0


def is_square(a: int, p: int) -> bool:
    return bool(gmpy2.jacobi(a, p) >= 0)


def square_root(a: int, p: int) -> int:
    """A root of the square a: one exponentiation for p = 3 mod 4, and otherwise Cipolla's method."""
    if p % 4 == 3 or a == 0:
        return int(gmpy2.powmod(a, (p + 1) // 4, p))
    t = next(t for t in range(p) if not is_square((t * t - a) % p, p))
    return int(gmpy2.lucasv_mod(2 * t, a, (p + 1) // 2, p)) * (p + 1) // 2 % p


def integer_of(number: Any) -> int:
    """Of an Fp or any kind of integer. An unknown stands in for one."""
    if isinstance(number, Fp):
        number = number.value
    return cast(int, number) if isinstance(number, Unknown) else index(number)


class _Element:
    """The operators that follow from +, * and inverse."""

    __slots__ = ()

    def __neg__(self: Any) -> Any:
        return self * -1

    def __radd__(self: Any, other: int) -> Any:
        return self + other

    def __rsub__(self: Any, other: int) -> Any:
        return -self + other

    def __rmul__(self: Any, other: int) -> Any:
        return self * other

    def __rtruediv__(self: Any, other: int) -> Any:
        return self.inverse() * other


@dataclass(slots=True, eq=False)
class Fp(_Element):
    value: int
    p: int

    def _reduced(self, value: int) -> "Fp":
        return Fp(value % self.p, self.p)

    # With an Fp2 on the right, these give way to its reflected operators.
    def __add__(self, other: "Fp | int") -> "Fp":
        return NotImplemented if isinstance(other, Fp2) else self._reduced(self.value + integer_of(other))

    def __sub__(self, other: "Fp | int") -> "Fp":
        return self + -other

    def __mul__(self, other: "Fp | int") -> "Fp":
        return NotImplemented if isinstance(other, Fp2) else self._reduced(self.value * integer_of(other))

    def __truediv__(self, other: "Fp | int") -> "Fp":
        return NotImplemented if isinstance(other, Fp2) else self * inverse(integer_of(other), self.p)

    def __pow__(self, exponent: int) -> "Fp":
        base = self if exponent >= 0 else self.inverse()
        return Fp(pow(base.value, abs(exponent), self.p), self.p)

    def __eq__(self, other: object) -> bool:
        return not self - other if isinstance(other, Fp | int) else NotImplemented

    def __bool__(self) -> bool:
        return bool(self.value)

    def __index__(self) -> int:
        return int(self.value)

    def inverse(self) -> "Fp":
        return Fp(inverse(self.value, self.p), self.p)

    def is_square(self) -> bool:
        return is_square(self.value, self.p)

    def square_root(self) -> "Fp":
        """A root, if there is one."""
        return Fp(square_root(self.value, self.p) if self.is_square() else 0, self.p)


@dataclass(slots=True, eq=False)
class Fp2(_Element):
    re: int
    im: int
    p: int

    def _of(self, other: "Fp2 | Fp | int") -> "Fp2":
        return other if isinstance(other, Fp2) else Fp2(integer_of(other), 0, self.p)

    def __add__(self, other: "Fp2 | Fp | int") -> "Fp2":
        b, p = self._of(other), self.p
        return Fp2((self.re + b.re) % p, (self.im + b.im) % p, p)

    def __sub__(self, other: "Fp2 | Fp | int") -> "Fp2":
        b, p = self._of(other), self.p
        return Fp2((self.re - b.re) % p, (self.im - b.im) % p, p)

    def __mul__(self, other: "Fp2 | Fp | int") -> "Fp2":
        b, p = self._of(other), self.p
        return Fp2((self.re * b.re - self.im * b.im) % p, (self.re * b.im + self.im * b.re) % p, p)

    def __truediv__(self, other: "Fp2 | Fp | int") -> "Fp2":
        return self * self._of(other).inverse()

    def __pow__(self, exponent: int) -> "Fp2":
        if exponent <= 0:
            return self.inverse() ** -exponent if exponent else self._of(1)
        power = self
        for bit in f"{exponent:b}"[1:]:
            power = power.square() * self if bit == "1" else power.square()
        return power

    def __eq__(self, other: object) -> bool:
        return not self - other if isinstance(other, Fp2 | Fp | int) else NotImplemented

    def __bool__(self) -> bool:
        return bool(self.re or self.im)

    @property
    def pair(self) -> tuple[int, int]:
        return integer_of(self.re), integer_of(self.im)

    def norm(self) -> int:
        return (self.re * self.re + self.im * self.im) % self.p

    def square(self) -> "Fp2":
        return Fp2((self.re + self.im) * (self.re - self.im) % self.p, 2 * self.re * self.im % self.p, self.p)

    def inverse(self) -> "Fp2":
        scale = inverse(self.norm(), self.p)
        return Fp2(self.re * scale % self.p, -self.im * scale % self.p, self.p)

    def is_square(self) -> bool:
        return is_square(self.norm(), self.p)

    def square_root(self) -> "Fp2":
        """A root, if there is one."""
        p = self.p
        if self.im == 0:
            root = square_root(self.re, p)
            return Fp2(root, 0, p) if is_square(self.re, p) else Fp2(0, root, p)
        norm_root, half = square_root(self.norm(), p), (p + 1) // 2
        x_squared = (self.re + norm_root) * half % p
        x = square_root(x_squared if is_square(x_squared, p) else (x_squared - norm_root) % p, p)
        return Fp2(x, self.im * inverse(2 * x, p) % p, p)
