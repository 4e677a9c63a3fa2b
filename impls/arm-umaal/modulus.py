"""A prime, and the representation that suits it."""

from dataclasses import dataclass

from program import WORD_BITS, words_of

from fieldlab.generator import ceil_div, trailing_zeros


@dataclass(frozen=True)
class Modulus:
    p: int

    @property
    def words(self) -> int:
        return ceil_div(self.p.bit_length(), WORD_BITS)

    @property
    def radix(self) -> int:
        return 1 << WORD_BITS * self.words

    @property
    def multiple(self) -> int:
        """Elements lie below 2p where 4p < R, which spares products their final subtraction. Elsewhere
        they lie below p: the subtraction is cheaper than another word."""
        return 2 if 4 * self.p < self.radix else 1

    @property
    def bound(self) -> int:
        return self.multiple * self.p

    @property
    def has_fp2(self) -> bool:
        return self.p % 4 == 3

    @property
    def zero_words(self) -> int:
        """How many end p + 1."""
        return trailing_zeros(self.p + 1) // WORD_BITS

    @property
    def cofactor(self) -> list[int]:
        """The words of p + 1 above those zeros."""
        return words_of(self.p + 1, self.words)[self.zero_words :]

    def can_reduce(self, limit: int) -> bool:
        """Whether one Montgomery reduction brings everything up to `limit` into the range."""
        return limit < self.p * self.radix
