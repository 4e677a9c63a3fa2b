"""Fp(i) on big integers."""

from dataclasses import dataclass

import gmpy2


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


@dataclass(slots=True)
class Fp2:
    re: int
    im: int
    p: int

    def _of(self, other: "Fp2 | int") -> "Fp2":
        return other if isinstance(other, Fp2) else Fp2(other, 0, self.p)

    def __add__(self, other: "Fp2 | int") -> "Fp2":
        b, p = self._of(other), self.p
        return Fp2((self.re + b.re) % p, (self.im + b.im) % p, p)

    def __sub__(self, other: "Fp2 | int") -> "Fp2":
        b, p = self._of(other), self.p
        return Fp2((self.re - b.re) % p, (self.im - b.im) % p, p)

    def __mul__(self, other: "Fp2 | int") -> "Fp2":
        b, p = self._of(other), self.p
        return Fp2((self.re * b.re - self.im * b.im) % p, (self.re * b.im + self.im * b.re) % p, p)

    def __truediv__(self, other: "Fp2") -> "Fp2":
        return self * other.inverse()

    def __bool__(self) -> bool:
        return bool(self.re or self.im)

    @property
    def pair(self) -> tuple[int, int]:
        return int(self.re), int(self.im)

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
