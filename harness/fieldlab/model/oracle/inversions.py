"""Integers whose greatest common divisor with p takes the most steps. Random ones take far fewer than the
bounds, so an inversion whose fixed count of steps is too small passes on them.

The division steps are those of Bernstein and Yang, "Fast constant-time gcd computation and modular
inversion". Delta is doubled here, so that a start of 1 is their 1/2.
"""

import heapq
import math
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from fieldlab.base.cache import cached, digest, file_digest
from fieldlab.model.operations import Operation, Value
from fieldlab.model.oracle.elements import is_square, square_root
from fieldlab.model.oracle.representations.base import Representation
from fieldlab.model.oracle.representations.montgomery import Montgomery

# Those that a gcd may compute.
OPERATIONS = ("fp_inv", "fp_is_square", "fp2_inv")

_WALKS_PER_DELTA = 40
_WIDEST_DELTA = 8
_FREE_BITS = 10


class _Walk(NamedTuple):
    """(f, g) has become (u f + v g, q f + r g), up to a scale that all walks of one length share."""

    size: float
    u: float
    v: float
    q: float
    r: float
    parities: int  # of g at each step, the first in the lowest bit


def divsteps(p: int, g: int, delta: int) -> int:
    """How many it takes to reach g = 0."""
    f, steps = p, 0
    while g:
        if g & 1:
            f, g, delta = (g, g - f, -delta) if delta > 0 else (f, g + f, delta)
        zeros = (g & -g).bit_length() - 1 if g else 1
        g, delta, steps = g >> zeros, delta + 2 * zeros, steps + zeros
    return steps


def _slowest_walks(length: int, start: int) -> list[int]:
    """The parities that shrink (f, g) least. Walks compete only with those of the same delta."""
    walks = {start: [_Walk(2, 1, 0, 0, 1, 0)]}
    for step in range(length):
        longer: dict[int, list[_Walk]] = {}
        scale = max(walk.size for rivals in walks.values() for walk in rivals) ** -0.5
        for delta, rivals in walks.items():
            for _, *matrix, parities in rivals:
                u, v, q, r = (scale * entry for entry in matrix)
                odd = (2 - delta, q, r, q - u, r - v) if delta > 0 else (delta + 2, u, v, q + u, r + v)
                for parity, (after, a, b, c, d) in enumerate([(delta + 2, u, v, q, r), odd]):
                    if abs(after) <= _WIDEST_DELTA:
                        size = a * a + b * b + (c * c + d * d) / 4
                        walk = _Walk(size, a, b, c / 2, d / 2, parities | parity << step)
                        longer.setdefault(after, []).append(walk)
        walks = {delta: heapq.nlargest(_WALKS_PER_DELTA, rivals) for delta, rivals in longer.items()}
    return [max(rivals).parities for delta, rivals in walks.items() if abs(delta) <= 2]


def _low_bits(p: int, parities: int, length: int, delta: int) -> int:
    """The g below 2^length whose first steps have these parities: each bit of g decides one."""
    u, v, q, r, g = 1, 0, 0, 1, 0
    for step in range(length):
        parity = parities >> step & 1
        g |= ((q * p + r * g) >> step & 1 ^ parity) << step
        if parity and delta > 0:
            u, v, q, r, delta = q, r, q - u, r - v, -delta
        elif parity:
            q, r = q + u, r + v
        u, v, delta = 2 * u, 2 * v, delta + 2
    return g


def _search(p: int, delta: int) -> int:
    """The low bits of g steer as many steps. The top ones are tried in turn for the longest rest."""
    length = p.bit_length() - _FREE_BITS
    lows = [_low_bits(p, parities, length, delta) for parities in _slowest_walks(length, delta)]
    return max((g for low in lows for g in range(low, p, 1 << length)), key=lambda g: divsteps(p, g, delta))


def most_divsteps(p: int, delta: int) -> int:
    """The slowest g below p that the search finds. That takes seconds, so it is cached."""
    key = digest(hex(p), delta, file_digest(Path(__file__)))
    folder = cached("divsteps", key, lambda folder: (folder / "g").write_text(hex(_search(p, delta))))
    return int((folder / "g").read_text(), 16)


def _hard_integers(p: int) -> Iterator[int]:
    yield most_divsteps(p, 2)
    yield most_divsteps(p, 1)
    yield 1 << p.bit_length() - 1  # the binary gcd then removes one bit a step, of either number in turn
    yield (math.isqrt(5 * p * p) - p) // 2  # p over the golden ratio: Euclid's quotients are 1


def _with_norm(norm: int, p: int, rng: Random) -> Value:
    while not is_square(rest := (norm - (im := rng.randrange(p)) ** 2) % p, p):
        continue
    return square_root(rest, p), im


def hard_operands(operation: Operation, representation: Representation, rng: Random) -> list[Value]:
    """Code may run its gcd on the stored form or on the value. Those for the stored form come first."""
    p = representation.p
    radix_bits = 8 * representation.size
    if isinstance(representation, Montgomery):
        radix_bits = representation.radix_bits
    integers = list(_hard_integers(p))
    values = dict.fromkeys([*(each * pow(2, -radix_bits, p) % p for each in integers), *integers])
    return [_with_norm(value, p, rng) if operation.name == "fp2_inv" else (value,) for value in values]
