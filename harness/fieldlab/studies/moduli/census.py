"""How large a space is: exactly, or quickly. The quick answer also cuts it into shards of even size."""

import bisect
import itertools
import math
from collections.abc import Iterator

from fieldlab.base.errors import UsageError
from fieldlab.studies.moduli.space import Powers, Space, products_below

_BINS_PER_BIT = 64
# An exact count holds the products of the small primes in memory and looks up each product of the others.
_MAX_TABLE = 2_000_000
_MAX_LOOKUPS = 30_000_000


def _bins(prime: int) -> int:
    return round(_BINS_PER_BIT * math.log2(prime))


class Census:
    """Counts products by their rounded logarithms, which is right to a few percent for a wide range."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._low, self._high = (_BINS_PER_BIT * bits for bits in (space.low_bits, space.high_bits))
        # _below[k][b] counts the products of the first k primes in bins under b. Exponents count from
        # their least, whose logarithms are added exactly.
        self._floor = round(_BINS_PER_BIT * sum(each.least * math.log2(each.prime) for each in space.powers))
        histogram = [1] + [0] * self._high
        self._below = [[0, *itertools.accumulate(histogram)]]
        for each in space.powers:
            step, span = _bins(each.prime), _bins(each.prime) * (each.most - each.least + 1)
            for index in range(step, len(histogram)):
                histogram[index] += histogram[index - step]
            histogram[span:] = [
                more - excess for more, excess in zip(histogram[span:], histogram, strict=False)
            ]
            self._below.append([0, *itertools.accumulate(histogram)])

    def _in_range(self, primes: int, offset: int) -> int:
        below = self._below[primes]
        return below[max(0, self._high - offset)] - below[max(0, self._low - offset)]

    @property
    def size(self) -> int:
        return self._in_range(len(self._space.powers), self._floor)

    def size_without_lower_limit(self, primes: int) -> int:
        """Of the products of the first primes alone."""
        return self._below[primes][max(0, self._high - self._floor)]

    def shards(self, target: int) -> Iterator[tuple[Space, int]]:
        """A partition of the space into parts of at most about `target`, each with its estimated size."""
        return self._split(len(self._space.powers), (), self._floor, target)

    def _split(
        self, primes: int, fixed: tuple[Powers, ...], offset: int, target: int
    ) -> Iterator[tuple[Space, int]]:
        space, each = self._space, self._space.powers[primes - 1]

        def part(least: int, most: int) -> Space:
            powers = (*space.powers[: primes - 1], Powers(each.prime, least, most), *fixed)
            return Space(powers, space.low_bits, space.high_bits)

        first, gathered = each.least, 0
        for exponent in range(each.least, each.most + 1):
            shifted = offset + (exponent - each.least) * _bins(each.prime)
            size = self._in_range(primes - 1, shifted)
            if gathered + size > target and first < exponent:
                yield part(first, exponent - 1), gathered
                first, gathered = exponent, 0
            if size > target and primes > 1:
                yield from self._split(
                    primes - 1, (Powers(each.prime, exponent, exponent), *fixed), shifted, target
                )
                first = exponent + 1
            else:
                gathered += size
        if first <= each.most:
            yield part(first, each.most), gathered


def count(space: Space) -> int:
    census, powers = Census(space), space.powers
    low, high = 1 << space.low_bits, 1 << space.high_bits

    def lookups(split: int) -> int:
        return Census(Space(powers[split:], 0, space.high_bits)).size

    table_sizes = {k: census.size_without_lower_limit(k) for k in range(len(powers) + 1)}
    split = min(
        (k for k, size in table_sizes.items() if size <= _MAX_TABLE),
        key=lambda k: table_sizes[k] + lookups(k),
    )
    if lookups(split) > _MAX_LOOKUPS:
        raise UsageError(
            f"too many to count exactly: about {census.size:.2g} products. Use fewer primes or exponents"
        )
    least_large = math.prod(each.prime**each.least for each in powers[split:])
    table = sorted(products_below(powers[:split], high // least_large + 1))
    return sum(
        bisect.bisect_right(table, (high - 1) // large) - bisect.bisect_right(table, low // large)
        for large in products_below(powers[split:], high)
    )
