"""From a smooth m to primes 2^x·m - 1, under the conditions and in the order of Bos and Friedberger."""

from collections.abc import Iterable
from dataclasses import dataclass

import gmpy2

from fieldlab.studies.moduli.space import Space

# Two isogeny walks need 2^x and m of about the same size.
MAX_IMBALANCE_BITS = 10


@dataclass(frozen=True)
class Wanted:
    word_bits: int = 32
    zero_words: int = 1
    any_shift: bool = False  # keep every balanced x, not only those that suit the reduction


@dataclass(frozen=True)
class Modulus:
    x: int
    m: int
    factors: tuple[tuple[int, int], ...]  # primes and their exponents, rising
    zero_words: tuple[int, ...]  # indices in m, from 0

    @property
    def p(self) -> int:
        return (self.m << self.x) - 1

    @property
    def formula(self) -> str:
        powers = (f"{prime}^{exponent}" if exponent > 1 else str(prime) for prime, exponent in self.factors)
        return f"2^{self.x}*{'*'.join(powers)}-1"

    @property
    def rank(self) -> tuple[int, int, list[tuple[int, int]]]:
        """Lower is better: the least imbalance, then the highest power of 3, then the smallest primes."""
        return abs(self.x - self.m.bit_length()), -dict(self.factors).get(3, 0), list(self.factors[::-1])


def zero_words_of(m: int, word_bits: int) -> tuple[int, ...]:
    mask = (1 << word_bits) - 1
    return tuple(index for index in range(m.bit_length() // word_bits) if not m >> word_bits * index & mask)


def shifts_for(bits: int, wanted: Wanted) -> list[int]:
    """For an m of this many bits. A whole number of words needs no shifting, and with more than two bits
    to spare the reduction needs no final subtraction."""
    balanced = range(max(1, bits - MAX_IMBALANCE_BITS), bits + MAX_IMBALANCE_BITS + 1)
    return [x for x in balanced if wanted.any_shift or (x % wanted.word_bits == 0 and x - bits > 2)]


def moduli_from(space: Space, found: Iterable[int], wanted: Wanted) -> list[Modulus]:
    moduli = []
    for m in found:
        zero_words, exponents = zero_words_of(m, wanted.word_bits), space.exponents_of(m)
        if len(zero_words) >= wanted.zero_words and exponents:
            factors = tuple(
                (each.prime, power) for each, power in zip(space.powers, exponents, strict=True) if power
            )
            candidates = (Modulus(x, m, factors, zero_words) for x in shifts_for(m.bit_length(), wanted))
            moduli += [modulus for modulus in candidates if gmpy2.is_prime(modulus.p)]
    return sorted(moduli, key=lambda modulus: modulus.rank)
