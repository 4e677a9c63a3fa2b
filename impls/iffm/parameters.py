"""What each method derives from a prime. A prime of the wrong shape raises Unsupported."""

import math
from dataclasses import dataclass
from fractions import Fraction

import gmpy2

from fieldlab.generator import Unsupported, ceil_div, round_up, trailing_zeros

MAX_FOLD = 16
DIGIT_COUNTS = range(3, 17)
RADIX_BITS = range(24, 161)


def words(bits: int, word_bits: int) -> int:
    return ceil_div(bits, word_bits)


@dataclass(frozen=True)
class Divisor:
    """Division of anything up to `largest`. Its fields are those of `divisor` in divide.h."""

    modulus: int
    largest: int
    low_bits: int
    dropped_bits: int
    scale_bits: int
    skipped_columns: int = 0

    @property
    def reciprocal(self) -> int:
        return (1 << self.dropped_bits + self.scale_bits) // self.modulus

    @property
    def input_bits(self) -> int:
        return self.largest.bit_length()

    @property
    def quotient_bits(self) -> int:
        return (self.largest // self.modulus).bit_length()

    def columns(self, word_bits: int) -> list[tuple[int, int]]:
        """The word indices of every product in the estimate, skipped or not."""
        top = range(words(self.input_bits - self.dropped_bits, word_bits))
        return [(i, j) for i in top for j in range(words(self.reciprocal.bit_length(), word_bits))]

    def shortfall(self, word_bits: int) -> Fraction:
        """A bound on how far the estimate falls short before it is rounded down. At most 1 is enough."""
        mask = (1 << word_bits) - 1
        lost = Fraction(1 << self.dropped_bits + self.scale_bits, self.modulus) - self.reciprocal
        skipped = sum(
            mask * (self.reciprocal >> word_bits * j & mask) << word_bits * (i + j)
            for i, j in self.columns(word_bits)
            if i + j < self.skipped_columns
        )
        # Bits that the modulus also ends in do not change the quotient.
        dropped = (1 << self.dropped_bits) - (1 << min(self.dropped_bits, trailing_zeros(self.modulus)))
        scaled_error = (self.largest >> self.dropped_bits) * lost + skipped
        return Fraction(dropped, self.modulus) + scaled_error / (1 << self.scale_bits)


def published_divisor(modulus: int, largest: int) -> Divisor:
    """Algorithms 2, 3 and 5 of the IFFM paper, with the least alpha that covers the input."""
    low_bits = trailing_zeros(modulus)
    return Divisor(modulus, largest, low_bits, low_bits, largest.bit_length() - low_bits)


def fitted_divisor(modulus: int, largest: int, word_bits: int) -> Divisor:
    """The IBR of the G-IFFM paper, with the two free shifts of its Eq. 3 chosen for the fewest word
    products. The power of two is split off only where that shortens the remainder by a word."""
    bits, low_bits = modulus.bit_length(), trailing_zeros(modulus)
    if words(bits - low_bits + 1, word_bits) == words(bits + 1, word_bits):
        low_bits = 0
    least_scale = (largest // modulus).bit_length()
    aligned = round_up(least_scale, word_bits)
    candidates = (
        Divisor(modulus, largest, low_bits, dropped, scale, skipped)
        for dropped in range(bits - 1, max(0, bits - word_bits - 4) - 1, -1)
        for scale in (aligned, aligned + word_bits, least_scale + 3)
        for skipped in range(words(scale, word_bits))
    )

    def cost(divisor: Divisor) -> int:
        products = sum(i + j >= divisor.skipped_columns for i, j in divisor.columns(word_bits))
        return 4 * products + bool(divisor.dropped_bits % word_bits) + bool(divisor.scale_bits % word_bits)

    return next(each for each in sorted(candidates, key=cost) if each.shortfall(word_bits) <= 1)


@dataclass(frozen=True)
class General:
    """G-IFFM: p = radix^digits / fold - 1. The paper calls these R, n and 1/f'."""

    radix: int
    digits: int
    fold: int

    @property
    def radices(self) -> list[int]:
        return [*[self.radix] * (self.digits - 1), self.radix // self.fold]

    @property
    def largest_coefficients(self) -> list[int]:
        """Of Eq. 16, with the lazy lowest digit at its largest."""
        n, most = self.digits, [self.radix, *(radix - 1 for radix in self.radices[1:])]
        return [sum(most[i] * most[j - i] * (self.fold if i > j else 1) for i in range(n)) for j in range(n)]

    @property
    def bias_multiple(self) -> int:
        """The least x of Eq. 35 that keeps every coefficient of a difference of products non-negative."""
        pairs = zip(self.largest_coefficients, self.radices, strict=True)
        return max(ceil_div(largest, self.radix * (radix - 1)) for largest, radix in pairs)

    @property
    def biases(self) -> list[int]:
        return [self.bias_multiple * self.radix * (radix - 1) for radix in self.radices]


def general(p: int) -> General:
    """The most digits, and for those the smallest fold. This gives Table 2 of the G-IFFM paper."""
    for digits in reversed(DIGIT_COUNTS):
        for fold in range(1, MAX_FOLD + 1):
            root, is_exact = gmpy2.iroot(fold * (p + 1), digits)
            if is_exact and root % (2 * fold) == 0 and root.bit_length() in RADIX_BITS:
                return General(int(root), digits, fold)
    raise Unsupported(
        f"G-IFFM needs F*(p+1) = R^n with F at most {MAX_FOLD}, n from {DIGIT_COUNTS[0]} to "
        f"{DIGIT_COUNTS[-1]}, and R a multiple of 2F of {RADIX_BITS[0]} to {RADIX_BITS[-1]} bits"
    )


@dataclass(frozen=True)
class Quadratic:
    """IFFM: p = factor·radix² + sign, with each digit of one operand entering in `rounds` pieces."""

    radix: int
    factor: int
    sign: int
    rounds: int

    @property
    def radices(self) -> list[int]:
        return [self.radix, self.radix, 2][: self.factor + 1]

    @property
    def slack(self) -> int:
        return self.sign + 1

    @property
    def digit_bits(self) -> int:
        return (self.radix + self.slack).bit_length()

    @property
    def piece_bits(self) -> int:
        """The paper's k."""
        return words(self.digit_bits, self.rounds)

    @property
    def divisor(self) -> Divisor:
        """Its input_bits are the paper's alpha. The coefficient of R is the larger one: two products, a
        quotient, and in the multi-precision form the shifted digit of the round before."""
        if self.rounds > 1:
            return published_divisor(self.radix, 3 * self.radix << self.piece_bits)
        return published_divisor(self.radix, 2 * self.radix * (self.radix + self.slack) - 1)


FORMS = {"minus": (2, -1), "o-plus": (2, 1), "e-plus": (1, 1)}


def quadratic(p: int, form: str, rounds: int = 1) -> Quadratic:
    factor, sign = FORMS[form]
    radix = math.isqrt((p - sign) // factor)
    if factor * radix**2 + sign != p or radix % 2:
        raise Unsupported(f"this method needs p = {'2*' * (factor - 1)}R^2{sign:+} with R even")
    return Quadratic(radix, factor, sign, rounds)


def ffm2_sign(p: int) -> int:
    """p = span + sign, for a span with a large power of two."""
    sign = -1 if p % 4 == 3 else 1
    if 4 * trailing_zeros(p - sign) < p.bit_length():
        raise Unsupported("FFM2 needs p = f*2^x*b^y+1 or -1, with x at least a quarter of the bits of p")
    return sign
