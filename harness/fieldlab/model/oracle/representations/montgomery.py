"""x·R mod p in limbs of one word each, where R is a power of two."""

from collections.abc import Sequence
from random import Random

from gmpy2 import mpz

from fieldlab.base.c_text import c_words
from fieldlab.base.errors import Unsupported
from fieldlab.base.numbers import ceil_div, trailing_zeros
from fieldlab.model.oracle.patterns import edges_below, structured_below
from fieldlab.model.oracle.representations.base import Representation


class Montgomery(Representation):
    """The limbs spell an integer below multiple·p. By default they are full words, the fewest that hold p
    (or 4p, for the range 2p, so that products need no final subtraction), and R is their span."""

    def __init__(
        self,
        p: int,
        word_bits: int,
        *,
        multiple: int = 1,
        limb_bits: int | None = None,
        limbs: int | None = None,
        radix_bits: int | None = None,
    ) -> None:
        self.p, self.word_bits, self.multiple = p, word_bits, multiple
        self.limb_bits = limb_bits or word_bits
        self.limbs = limbs or ceil_div((multiple**2 * p).bit_length(), self.limb_bits)
        self.radix_bits = self.limb_bits * self.limbs if radix_bits is None else radix_bits
        self.bound = multiple * p
        if multiple not in (1, 2):
            raise ValueError("the range is p or 2p")
        if self.limb_bits > word_bits:
            raise Unsupported(
                f"limbs of {self.limb_bits} bits do not fit this target's {word_bits}-bit words"
            )
        if self.bound.bit_length() > self.limb_bits * self.limbs:
            raise Unsupported(
                f"{self.limbs} limbs of {self.limb_bits} bits cannot hold {self.describe_range()}"
            )

        self.size = self.limbs * word_bits // 8
        # GMP's integers, because kat converts a million elements.
        self._modulus = mpz(p)
        self._radix = pow(2, self.radix_bits, self._modulus)
        self._inverse_radix = pow(2, -self.radix_bits, self._modulus)
        self._is_saturated = self.limb_bits == word_bits
        self.limb_bytes = self.size if self._is_saturated else word_bits // 8
        self.weights = [self.value(1 << position) for position in range(0, 8 * self.size, 32)]
        self._limb_mask = self.to_stored((1 << self.limb_bits * self.limbs) - 1)

    @property
    def is_word_montgomery(self) -> bool:
        """Whether textbook word-by-word reduction applies and lands in the range."""
        span = self.word_bits * self.limbs
        return self._is_saturated and self.radix_bits == span and self.multiple**2 * self.p < 1 << span

    def wide(self) -> "Montgomery":
        """That of fp_wide: a product carries R twice, and is below p·R."""
        product = Montgomery(self.p, self.word_bits, limbs=2 * self.limbs)
        product.bound = self.p << self.radix_bits
        return product

    def to_integer(self, stored: int) -> int:
        if self._is_saturated:
            return stored
        mask = (1 << self.word_bits) - 1
        return sum((stored >> self.word_bits * i & mask) << self.limb_bits * i for i in range(self.limbs))

    def to_stored(self, integer: int) -> int:
        if self._is_saturated:
            return integer
        mask = (1 << self.limb_bits) - 1
        return sum((integer >> self.limb_bits * i & mask) << self.word_bits * i for i in range(self.limbs))

    def value(self, stored: int) -> int:
        return int(self._inverse_radix * self.to_integer(stored) % self._modulus)

    def forms(self, value: int) -> Sequence[int]:
        least = int(self._radix * value % self._modulus)
        spare = (self.bound - 1) // self.p
        return [self.to_stored(least + k * self.p) for k in dict.fromkeys((0, spare))]

    def in_range(self, stored: int) -> bool:
        return not stored & ~self._limb_mask and self.to_integer(stored) < self.bound

    def extremes_in_range(self, largest: int, largest_limbs: int) -> bool:
        return self.in_range(largest) and not largest_limbs & ~self._limb_mask

    def edges(self) -> list[int]:
        integers = edges_below(self.bound, self.p, self.limb_bits)
        return [*map(self.to_stored, integers), self.forms(1)[0], self.forms(self.p - 1)[0]]

    def structured(self, rng: Random) -> int:
        return self.to_stored(structured_below(rng, self.bound, self.p, self.limb_bits))

    def uniform(self, rng: Random) -> int:
        return self.to_stored(rng.randrange(self.bound))

    def describe_range(self) -> str:
        limit = {self.p: "p", 2 * self.p: "2p"}.get(self.bound, "p*R")
        return f"[0, {limit})" + (
            f" with limbs below 2^{self.limb_bits}" if self.limb_bits < self.word_bits else ""
        )

    def constants(self) -> dict[str, str]:
        def limbs(value: int) -> str:
            return c_words(value, self.limb_bits, self.limbs)

        return {
            "FP_IS_MONTGOMERY": "1",
            "FP_IS_WORD_MONTGOMERY": str(int(self.is_word_montgomery)),
            "FP_LIMB_BITS": str(self.limb_bits),
            "FP_RADIX_BITS": str(self.radix_bits),
            "FP_RANGE": str(self.multiple),
            "FP_MU": f"{-pow(self.p, -1, 1 << self.limb_bits) % (1 << self.limb_bits):#x}",
            "FP_ZERO_WORDS": str(trailing_zeros(self.p + 1) // self.limb_bits),
            "FP_P_LIMBS": limbs(self.p),
            "FP_P_PLUS_ONE_LIMBS": limbs(self.p + 1),
            "FP_BOUND_LIMBS": limbs(self.bound),
            "FP_R_LIMBS": limbs(int(self._radix)),
            "FP_R_SQUARED_LIMBS": limbs(int(self._radix**2 % self.p)),
        }


REPRESENTATION = Montgomery
