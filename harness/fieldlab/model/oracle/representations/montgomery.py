"""x·R mod p in limbs of one word each, where R is a power of two."""

from collections.abc import Sequence
from random import Random

from gmpy2 import mpz

from fieldlab.base.c_text import c_words
from fieldlab.base.errors import Unsupported
from fieldlab.base.numbers import ceil_div, trailing_zeros
from fieldlab.model.oracle.patterns import edges_below, structured_below
from fieldlab.model.oracle.representations.base import Representation

_MOST_BITS = 4096
_LARGEST_INT = (1 << 31) - 1


class Montgomery(Representation):
    """The limbs spell an integer below `bound`, or else below multiple·p. By default they are full words,
    the fewest that hold the range (or 4p, for the range 2p, so that products need no final subtraction), and
    R is their span."""

    def __init__(
        self,
        p: int,
        word_bits: int,
        *,
        multiple: int = 1,
        bound: int | None = None,
        limb_bits: int | None = None,
        limbs: int | None = None,
        radix_bits: int | None = None,
    ) -> None:
        if multiple < 1:
            raise ValueError("the range must hold p")
        self.bound = multiple * p if bound is None else bound
        if not p <= self.bound <= 1 << _MOST_BITS:
            raise Unsupported(f"its range must end between this p and 2^{_MOST_BITS}")
        self.p, self.word_bits, self.multiple = p, word_bits, ceil_div(self.bound, p)
        self.is_regular = self.bound in (p, 2 * p)
        self.limb_bits = limb_bits or word_bits
        largest = self.multiple**2 * p if self.is_regular else self.bound - 1
        self.limbs = limbs or ceil_div(largest.bit_length(), self.limb_bits)
        self.radix_bits = self.limb_bits * self.limbs if radix_bits is None else radix_bits
        self._is_product = False
        if self.limb_bits > word_bits:
            raise Unsupported(
                f"limbs of {self.limb_bits} bits do not fit this target's {word_bits}-bit words"
            )
        if (self.bound - 1).bit_length() > self.limb_bits * self.limbs:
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
    def has_word_radix(self) -> bool:
        """Whether textbook word-by-word reduction applies."""
        return self._is_saturated and self.radix_bits == self.word_bits * self.limbs

    @property
    def is_word_montgomery(self) -> bool:
        """Whether it also takes any product of two elements in range."""
        return self.has_word_radix and self.bound**2 < self.p << self.radix_bits

    def wide(self) -> "Montgomery":
        """That of fp_wide: a product carries R twice, and is below p·R."""
        product = Montgomery(self.p, self.word_bits, limbs=2 * self.limbs)
        product.bound, product._is_product = self.p << self.radix_bits, True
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
        spare = (self.bound - 1 - least) // self.p
        return [self.to_stored(least + k * self.p) for k in dict.fromkeys((0, spare))]

    def in_range(self, stored: int) -> bool:
        return not stored & ~self._limb_mask and self.to_integer(stored) < self.bound

    def extremes_in_range(self, largest: int, largest_limbs: int) -> bool:
        return self.in_range(largest) and not largest_limbs & ~self._limb_mask

    def edges(self) -> list[int]:
        integers = edges_below(self.bound, self.p, self.limb_bits)
        if not self.is_regular:
            last = (self.multiple - 1) * self.p
            near = (each + step for each in (last, 2 * self.p) for step in (0, -1, 1))
            integers[4:4] = [each for each in near if each < self.bound]
        return [*map(self.to_stored, integers), self.forms(1)[0], self.forms(self.p - 1)[0]]

    def structured(self, rng: Random) -> int:
        landmark = self.p if self.is_regular else self.p * rng.randrange(1, self.multiple)
        return self.to_stored(structured_below(rng, self.bound, landmark, self.limb_bits))

    def uniform(self, rng: Random) -> int:
        return self.to_stored(rng.randrange(self.bound))

    def _describe_bound(self) -> str:
        if self._is_product:
            return "p*R"
        if self.bound % self.p == 0:
            return "p" if self.bound == self.p else f"{self.bound // self.p}p"
        return f"2^{self.bound.bit_length() - 1}" if self.bound.bit_count() == 1 else hex(self.bound)

    def describe_range(self) -> str:
        return f"[0, {self._describe_bound()})" + (
            f" with limbs below 2^{self.limb_bits}" if self.limb_bits < self.word_bits else ""
        )

    def constants(self) -> dict[str, str]:
        def limbs(value: int) -> str:
            return c_words(value, self.limb_bits, self.limbs)

        macros = {
            "FP_IS_MONTGOMERY": "1",
            "FP_IS_WORD_MONTGOMERY": str(int(self.is_word_montgomery)),
            "FP_LIMB_BITS": str(self.limb_bits),
            "FP_RADIX_BITS": str(self.radix_bits),
            "FP_RANGE": str(min(self.multiple, _LARGEST_INT)),
            "FP_MU": f"{-pow(self.p, -1, 1 << self.limb_bits) % (1 << self.limb_bits):#x}",
            "FP_ZERO_WORDS": str(trailing_zeros(self.p + 1) // self.limb_bits),
            "FP_P_LIMBS": limbs(self.p),
            "FP_P_PLUS_ONE_LIMBS": limbs(self.p + 1),
            "FP_BOUND_LIMBS": limbs(self.bound % (1 << self.limb_bits * self.limbs)),
            "FP_R_LIMBS": limbs(int(self._radix)),
            "FP_R_SQUARED_LIMBS": limbs(int(self._radix**2 % self.p)),
        }
        if not self.is_regular:
            doublings = (limbs(self.p << k) for k in reversed(range((self.multiple - 1).bit_length())))
            macros["FP_P_DOUBLINGS_LIMBS"] = "{" + ", ".join(doublings) + "}"
        return macros


REPRESENTATION = Montgomery
