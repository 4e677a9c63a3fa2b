"""A representation that only the variant knows."""

from fieldlab.base.numbers import round_up
from fieldlab.model.oracle.representations.base import Integers


class Opaque(Integers):
    """The oracle works on plain values; the variant's fp_decode and fp_encode convert them on the board."""

    def __init__(self, p: int, word_bits: int, *, element_bytes: int) -> None:
        super().__init__(p, round_up(element_bytes, word_bits // 8), word_bits)


REPRESENTATION = Opaque
