"""The set to search: products of powers of some primes, strictly between two powers of two."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import gmpy2

from fieldlab.base.errors import UsageError, shorten

MAX_BITS = 1024  # so that 2^x·m - 1 can be a field of the lab
MAX_PRIMES = 32
MAX_PRIME = 2**31


@dataclass(frozen=True)
class Powers:
    """prime^least to prime^most."""

    prime: int
    least: int
    most: int

    def __str__(self) -> str:
        return f"{self.prime}^{self.least}:{self.most}"


@dataclass(frozen=True)
class Space:
    powers: tuple[Powers, ...]  # by rising prime
    low_bits: int
    high_bits: int

    @property
    def primes_text(self) -> str:
        return ",".join(map(str, self.powers))

    @property
    def bits_text(self) -> str:
        return f"{self.low_bits}:{self.high_bits}"

    def exponents_of(self, m: int) -> tuple[int, ...] | None:
        """None unless m belongs to the space."""
        exponents, rest = [], m
        for each in self.powers:
            rest, exponent = gmpy2.remove(rest, each.prime)
            if not each.least <= exponent <= each.most:
                return None
            exponents.append(int(exponent))
        return tuple(exponents) if rest == 1 and 1 << self.low_bits < m < 1 << self.high_bits else None


def products_below(powers: Sequence[Powers], limit: int, start: int = 1) -> Iterator[int]:
    if not powers:
        yield start
        return
    *rest, last = powers
    product = start * last.prime**last.least
    for _ in range(last.least, last.most + 1):
        if product >= limit:
            return
        yield from products_below(rest, limit, product)
        product *= last.prime


def _parse_bits(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*:\s*([0-9]{1,9})\s*", text)
    if not match:
        raise UsageError(f"--bits: expected LOW:HIGH, such as 352:480, found {shorten(text)!r}")
    low, high = int(match[1]), int(match[2])
    if low >= high:
        raise UsageError(f"--bits: the range is empty: no number lies strictly between 2^{low} and 2^{high}")
    if high > MAX_BITS:
        raise UsageError(f"--bits: the limit is {MAX_BITS} bits, and the range reaches {high}")
    return low, high


def _parse_powers(text: str, high_bits: int) -> Powers:
    match = re.fullmatch(r"([0-9]{1,12})(?:\^([0-9]{1,9})(:([0-9]{0,9}))?)?", "".join(text.split()))
    if not match:
        raise UsageError(f"--primes: expected P, P^E, P^LEAST: or P^LEAST:MOST, found {shorten(text)!r}")
    prime = int(match[1])
    if prime == 2:
        raise UsageError("--primes: m must be odd, so leave out 2; the search finds the power of 2 itself")
    if not gmpy2.is_prime(prime):
        raise UsageError(f"--primes: {prime} is {'composite, not' if prime > 1 else 'not'} prime")
    if prime >= MAX_PRIME:
        raise UsageError(f"--primes: {prime} is too large; the limit is 2^31")
    fitting = int(high_bits / math.log2(prime))
    least = int(match[2] or 0)
    most = int(match[4]) if match[4] else least if match[2] and not match[3] else max(least, fitting)
    if least > most:
        raise UsageError(f"--primes: the range of exponents of {prime} is empty: {least} to {most}")
    if least > fitting:
        raise UsageError(f"--primes: impossible: {prime}^{least} alone exceeds 2^{high_bits}")
    return Powers(prime, least, min(most, fitting))


def read_space(primes: str, bits: str) -> Space:
    """It may be empty, as a shard at the edge of a search is."""
    low, high = _parse_bits(bits)
    entries = primes.split(",")
    if len(entries) > MAX_PRIMES:
        raise UsageError(f"--primes: the limit is {MAX_PRIMES} primes")
    powers = sorted((_parse_powers(entry, high) for entry in entries), key=lambda each: each.prime)
    for first, second in itertools.pairwise(powers):
        if first.prime == second.prime:
            raise UsageError(f"--primes: {first.prime} is listed twice")
    return Space(tuple(powers), low, high)


def parse_space(primes: str, bits: str) -> Space:
    space = read_space(primes, bits)
    low, high = space.low_bits, space.high_bits
    smallest = math.prod(each.prime**each.least for each in space.powers)
    largest = math.prod(each.prime**each.most for each in space.powers)
    if smallest >= 1 << high or largest <= 1 << low:
        raise UsageError(
            f"impossible range: these exponents give products of {smallest.bit_length()} to "
            f"{largest.bit_length()} bits, none strictly between 2^{low} and 2^{high}"
        )
    return space
