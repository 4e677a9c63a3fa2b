"""A signed integer, held as its residues modulo pairwise coprime moduli."""

import math
import operator
import struct
from collections.abc import Sequence
from functools import lru_cache
from random import Random

from gmpy2 import invert, mpz

from fieldlab.model.oracle.patterns import edges_below, patterned, structured_below
from fieldlab.model.oracle.representations.base import Representation

_SLOT_BITS = 64


class Residues(Representation):
    """Each residue lies below its modulus, in a 64-bit slot; any further slots are zero. Together they stand
    for the integer of least magnitude, which must be below multiple·p."""

    def __init__(
        self, p: int, word_bits: int, *, moduli: Sequence[int], multiple: int = 1, slots: int | None = None
    ) -> None:
        self.p, self.word_bits, self.moduli, self.multiple = p, word_bits, list(moduli), multiple
        self.slots = len(moduli) if slots is None else slots
        self.bound = multiple * p
        self.product = math.prod(moduli)
        if not all(1 < modulus <= 1 << _SLOT_BITS for modulus in moduli):
            raise ValueError(f"each modulus must be from 2 to 2^{_SLOT_BITS}")
        if math.lcm(*moduli) != self.product:
            raise ValueError("the moduli must be pairwise coprime")
        if self.slots < len(moduli):
            raise ValueError(f"{self.slots} slots cannot hold {len(moduli)} residues")
        if multiple < 1 or self.product < 2 * self.bound:
            raise ValueError(f"the moduli cannot hold the integers of magnitude below {multiple}p")

        self.size = self.slots * _SLOT_BITS // 8
        self._channel_bits = max(moduli).bit_length()
        cofactors = [self.product // modulus for modulus in moduli]
        # GMP's integers, because kat converts a million elements.
        self._basis = [each * invert(each, modulus) for each, modulus in zip(cofactors, moduli, strict=True)]
        self._gmp_moduli, self._gmp_product = list(map(mpz, moduli)), mpz(self.product)
        self._half_product = self.product // 2
        self._words = struct.Struct(f"<{len(moduli)}Q")
        # The judge asks for the value of each result, and then for its range.
        self._read = lru_cache(maxsize=16)(self._integer_and_validity)

    def to_stored(self, integer: int) -> int:
        return int.from_bytes(self._words.pack(*map(mpz(integer).__mod__, self._gmp_moduli)), "little")

    def _integer_and_validity(self, stored: int) -> tuple[int, bool]:
        residues = self._words.unpack_from(stored.to_bytes(self.size, "little"))
        integer = int(sum(map(operator.mul, self._basis, residues)) % self._gmp_product)
        is_valid = all(map(operator.lt, residues, self.moduli)) and not stored >> 8 * self._words.size
        return integer - self.product if integer > self._half_product else integer, is_valid

    def to_integer(self, stored: int) -> int:
        return self._read(stored)[0]

    def value(self, stored: int) -> int:
        return self.to_integer(stored) % self.p

    def forms(self, value: int) -> Sequence[int]:
        integers = [*range(value, self.bound, self.p), *range(value - self.p, -self.bound, -self.p)]
        return list(map(self.to_stored, integers))

    def in_range(self, stored: int) -> bool:
        integer, is_valid = self._read(stored)
        return is_valid and abs(integer) < self.bound

    def edges(self) -> list[int]:
        """Both signs of each. Every residue of -1 is the largest of its channel."""
        magnitudes = edges_below(self.bound, self.p, self._channel_bits)
        magnitudes += [modulus for modulus in (self.moduli[0], self.moduli[-1]) if modulus < self.bound]
        integers = (sign * magnitude for magnitude in magnitudes for sign in (1, -1))
        return list(map(self.to_stored, dict.fromkeys(integers)))

    def structured(self, rng: Random) -> int:
        if rng.getrandbits(1):
            return self.to_stored(self._with_patterned_residues(rng))
        magnitude = structured_below(rng, self.bound, self.p, self._channel_bits)
        return self.to_stored(rng.choice((magnitude, -magnitude)))

    def _with_patterned_residues(self, rng: Random) -> int:
        """The range leaves only some channels free: as many as fit get a pattern, and fix the others."""
        integer, step = mpz(0), mpz(1)
        for modulus in rng.sample(self.moduli, len(self.moduli)):
            if step * modulus > self.bound:
                break
            pattern = patterned(rng, self._channel_bits, rng.choice((self._channel_bits + 1 >> 1, 32)))
            residue = rng.choice((0, 1, -1, -2, modulus // 2, modulus // 2 + 1, pattern, pattern, -pattern))
            integer += step * ((residue - integer) * invert(step, modulus) % modulus)
            step *= modulus
        least = (integer + self.bound - 1) % step - self.bound + 1
        return rng.randrange(int(least), self.bound, int(step))

    def uniform(self, rng: Random) -> int:
        return self.to_stored(rng.randrange(1 - self.bound, self.bound))

    def describe_range(self) -> str:
        limit = f"{self.multiple}p" if self.multiple > 1 else "p"
        return f"(-{limit}, {limit}) with each residue below its modulus"


REPRESENTATION = Residues
