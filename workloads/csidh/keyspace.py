"""CSIDH-512's degrees, and CTIDH's key space over them."""

import math
import random
from itertools import accumulate
from typing import NamedTuple

DEGREES = [*(n for n in range(3, 374, 2) if all(n % factor for factor in range(3, n))), 587]
P = 4 * math.prod(DEGREES) - 1
KEY_BYTES, SEED_BYTES = 64, 32
KEY_FACTOR = pow(2, 8 * KEY_BYTES, P)


class Batch(NamedTuple):
    """Consecutive degrees, whose exponents' absolute values sum to at most the bound."""

    indices: range
    bound: int


_SIZES = [2, 3, 4, 4, 5, 5, 6, 7, 7, 8, 8, 6, 8, 1]
_BOUNDS = [10, 14, 16, 17, 17, 17, 18, 18, 18, 18, 18, 13, 13, 1]
BATCHES = [
    Batch(range(end - size, end), bound)
    for size, end, bound in zip(_SIZES, accumulate(_SIZES), _BOUNDS, strict=True)
]


def exponents_of(secret: bytes) -> list[int]:
    return memoryview(secret).cast("b").tolist()


def secret_of(exponents: list[int]) -> bytes:
    return bytes(exponent % 256 for exponent in exponents)


def in_steps(secret: bytes) -> list[bytes]:
    """The fewest secrets of the key space that add up to this one; at least one."""
    left, steps = exponents_of(secret), list[bytes]()
    while any(left) or not steps:
        step = []
        for indices, room in BATCHES:
            for index in indices:
                taken = max(-room, min(room, left[index]))
                step.append(taken)
                left[index] -= taken
                room -= abs(taken)
        steps.append(secret_of(step))
    return steps


def random_secret(rng: random.Random) -> bytes:
    """Uniform in the key space."""
    return secret_of([exponent for batch in BATCHES for exponent in _random_exponents(batch, rng)])


def _random_exponents(batch: Batch, rng: random.Random) -> list[int]:
    """The gaps between random bars, with signs. Minus zero is refused, or 0 would count twice."""
    count = len(batch.indices)
    while True:
        bars = sorted(rng.sample(range(count + batch.bound), count))
        gaps = [bar - before - 1 for before, bar in zip([-1, *bars], bars, strict=False)]
        signed = [(rng.choice((1, -1)), gap) for gap in gaps]
        if (-1, 0) not in signed:
            return [sign * gap for sign, gap in signed]
