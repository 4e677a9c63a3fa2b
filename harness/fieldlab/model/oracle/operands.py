"""How each kind of operand is stored, given the variant's representation."""

from collections.abc import Sequence
from dataclasses import dataclass

from fieldlab.base.numbers import round_up
from fieldlab.model.fields import Field
from fieldlab.model.operations import Kind
from fieldlab.model.oracle.representations.base import Integers, Representation
from fieldlab.model.oracle.representations.montgomery import Montgomery

# One operand: the stored form of each of its elements, in memory order.
Stored = tuple[int, ...]


@dataclass(frozen=True)
class Shape:
    """An operand is an array of `elements` stored forms."""

    representation: Representation
    elements: int = 1

    @property
    def size(self) -> int:
        return self.elements * self.representation.size

    @property
    def padded_size(self) -> int:
        return round_up(self.size, 4)

    def pack(self, operands: Sequence[Stored]) -> bytes:
        step = self.padded_size // self.elements
        return b"".join([element.to_bytes(step, "little") for operand in operands for element in operand])

    def unpack(self, data: bytes, offset: int = 0) -> Stored:
        step = self.representation.size
        return tuple(
            int.from_bytes(data[i : i + step], "little") for i in range(offset, offset + self.size, step)
        )

    def value(self, operand: Stored) -> tuple[int, ...]:
        return tuple(map(self.representation.value, operand))

    def canonical(self, value: Sequence[int]) -> Stored:
        return tuple(self.representation.forms(element)[0] for element in value)


def shape_of(kind: Kind, field: Field, representation: Representation) -> Shape:
    if kind.elements:
        return Shape(representation, kind.elements)
    if kind is Kind.RAW:
        return Shape(representation)
    if kind is Kind.WIDE:
        assert isinstance(representation, Montgomery)
        return Shape(representation.wide())
    if kind is Kind.BYTES:
        return Shape(Integers(field.p, field.byte_length, representation.word_bits))
    if kind is Kind.FLAG:
        return Shape(Integers(2, 4))
    size = kind.length(field.p) if kind.length else 4
    return Shape(Integers(256**size, size))
