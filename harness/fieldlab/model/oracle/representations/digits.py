"""x itself in mixed-radix digits, each a little-endian integer of whole words."""

import math
from collections.abc import Sequence
from random import Random

from fieldlab.model.oracle.patterns import patterned
from fieldlab.model.oracle.representations.base import Representation


class Digits(Representation):
    """Digit i lies below radices[i] and weighs the product of the radices before it. The lowest may exceed
    its largest proper value by `slack`. Each takes `digit_words` words, except that the top takes
    `top_words`. Any such vector is in range, so a value can have several forms."""

    def __init__(
        self,
        p: int,
        word_bits: int,
        *,
        radices: Sequence[int],
        digit_words: int,
        top_words: int | None = None,
        slack: int = 0,
    ) -> None:
        top_words = digit_words if top_words is None else top_words
        if len(radices) < 2 or min(radices) < 2:
            raise ValueError("there must be at least two radices, each at least 2")
        if not 0 <= slack < radices[0]:
            raise ValueError("the slack must be at least 0 and below the lowest radix")
        if not 0 < top_words <= digit_words:
            raise ValueError("top_words must be from 1 to digit_words")

        self.p, self.word_bits, self.radices, self.slack = p, word_bits, list(radices), slack
        self.maxima = [radices[0] - 1 + slack, *(radix - 1 for radix in radices[1:])]
        self.limb_bytes = digit_words * word_bits // 8
        self.size = ((len(radices) - 1) * digit_words + top_words) * word_bits // 8
        self._stride = digit_words * word_bits
        self._places = [math.prod(radices[:i]) for i in range(len(radices))]
        self._largest = math.prod(radices) - 1 + slack
        if max(self.maxima) >> self._stride or self.maxima[-1] >> top_words * word_bits:
            raise ValueError("a digit does not fit its words")
        if not p - 1 <= self._largest < 4 * p:
            raise ValueError("the digits must reach p - 1 and stay below 4p")
        self.weights = [self.value(1 << position) for position in range(0, 8 * self.size, 32)]

    def digits(self, stored: int) -> list[int]:
        mask = (1 << self._stride) - 1
        return [stored >> self._stride * i & mask for i in range(len(self.radices))]

    def stored(self, digits: Sequence[int]) -> int:
        return sum(digit << self._stride * i for i, digit in enumerate(digits))

    def value(self, stored: int) -> int:
        return sum(map(int.__mul__, self.digits(stored), self._places)) % self.p

    def _spelt(self, lowest: int, rest: int) -> int:
        digits = [lowest]
        for radix in self.radices[1:]:
            rest, digit = divmod(rest, radix)
            digits.append(digit)
        return self.stored(digits)

    def forms(self, value: int) -> Sequence[int]:
        found, rest_bound = [], math.prod(self.radices[1:])
        for integer in range(value % self.p, self._largest + 1, self.p):
            rest, lowest = divmod(integer, self.radices[0])
            if rest < rest_bound:
                found.append(self._spelt(lowest, rest))
            if rest and lowest < self.slack:
                found.append(self._spelt(lowest + self.radices[0], rest - 1))
        return found

    def in_range(self, stored: int) -> bool:
        return all(map(int.__le__, self.digits(stored), self.maxima))

    def extremes_in_range(self, largest: int, largest_limbs: int) -> bool:
        return self.in_range(largest_limbs)

    def edges(self) -> list[int]:
        _, *full = self.maxima
        lowest, radix, zeros = self.maxima[0], self.radices[0], [0] * len(full)
        vectors = [[lowest, *full], [0, *zeros], [1, *zeros], [radix - 1, *full], [lowest, *zeros]]
        vectors += [[0, *full], [lowest, *full[:-1], 0], [0, *zeros[1:], full[-1]], [0, *zeros[1:], 1]]
        vectors += [[radix - 1, *zeros], [0, 1, *zeros[1:]], [radix - 1, *full[:-1], 0]]
        values = (0, 1, self.p - 1, (self.p + 1) // 2, (self.p - 1) // 2, 2, self.p - 2)
        forms = [form for value in values for form in self.forms(value)]
        return list(dict.fromkeys([*map(self.stored, vectors), *forms]))

    def _digit(self, rng: Random, radix: int, style: int) -> int:
        if style < 2:  # a carry or a borrow ripples through these
            return style * (radix - 1)
        if style == 2:
            return rng.choice((1, radix - 2, radix // 2, (radix - 1) // 2))
        if style == 3:
            return rng.randrange(radix)
        pattern = patterned(rng, radix.bit_length(), min(self.word_bits, 32)) % radix
        return pattern if style == 4 else radix - 1 - pattern

    def structured(self, rng: Random) -> int:
        """Runs of digits in one style, and often a lowest digit at the top of its range."""
        styles, change = (0, 0, 1, 1, 1, 2, 3, 4, 5), rng.choice((0.15, 0.5, 1))
        digits, style = [], rng.choice(styles)
        for radix in self.radices:
            digits.append(self._digit(rng, radix, style))
            style = rng.choice(styles) if rng.random() < change else style
        if rng.randrange(4) == 0:
            digits[0] = self.maxima[0] - rng.randint(0, self.slack)
        return self.stored(digits)

    def describe_range(self) -> str:
        lazy = f", or for the lowest below its radix + {self.slack}" if self.slack else ""
        return f"of {len(self.radices)} digits, each below its radix{lazy}"


REPRESENTATION = Digits
