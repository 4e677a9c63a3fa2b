"""Portable C gets a carry as the top bit of a bitwise formula in two words and their sum or difference.

That bit of the sum shows what was carried into it, so the three top bits settle what is carried out. A
formula is that carry if the two agree for all eight values of the three bits.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from fieldlab.machine.proof.nodes import MEANINGS, Node, Value, bits_of, ones

BITWISE = ("and", "or", "xor")
_DEEPEST = 6


class Overflow(NamedTuple):
    kind: str  # "carry" or "borrow"
    x: Value
    y: Value
    bit: Value
    is_negated: bool = False


def _words(formula: Value, depth: int = _DEEPEST) -> Iterator[Value]:
    if isinstance(formula, Node) and formula.kind in BITWISE and depth:
        for operand in formula.operands:
            yield from _words(operand, depth - 1)
    else:
        yield formula


def _top_bit(formula: Value, width: int, given: dict[Value, int], depth: int = _DEEPEST) -> int | None:
    if isinstance(formula, int) or formula.bits < width:
        return formula >> width - 1 & 1 if isinstance(formula, int) else 0
    if formula in given or formula.kind not in BITWISE or not depth:
        return given.get(formula)
    bits = [_top_bit(operand, width, given, depth - 1) for operand in formula.operands]
    return None if None in bits else MEANINGS[formula.kind](0, *bits)


def _addends(total: Node) -> Iterator[list[tuple[int, Value]]]:
    """Each with its sign: its two operands, and then with either one taken apart."""
    x, y = total.operands
    addends = [(1, x), (1 if total.kind == "add" else -1, y)]
    yield [*addends, (1, 0)]
    for (sign, inner), other in (addends, addends[::-1]):
        if isinstance(inner, Node) and inner.kind in ("add", "sub") and inner.width == total.width:
            first, second = inner.operands
            yield [(sign, first), (sign if inner.kind == "add" else -sign, second), other]


def _readings(total: Node) -> Iterator[Overflow]:
    """Of it as x + y + bit or x - y - bit. A constant may change its sign."""
    for addends in _addends(total):
        for (x_sign, x), (y_sign, y), (bit_sign, bit) in itertools.permutations(addends):
            for sign, kind in ((1, "carry"), (-1, "borrow")):
                if x_sign == 1 and bits_of(bit) <= 1 and (bit_sign == sign or bit == 0):
                    if y_sign == sign:
                        yield Overflow(kind, x, y, bit)
                    elif isinstance(y, int):
                        yield Overflow(kind, x, -y & ones(total.width), bit)


def overflow_in(formula: Node, width: int) -> Overflow | None:
    """What bit `width` - 1 of the formula is, if it is such a flag."""
    for total in dict.fromkeys(_words(formula)):
        if not isinstance(total, Node) or total.kind not in ("add", "sub") or total.width != width:
            continue
        for reading in _readings(total):
            differences = set()
            for x, y, result in itertools.product((0, 1), repeat=3):
                given = {reading.x: x, reading.y: y, total: result}
                if (_top_bit(reading.x, width, given), _top_bit(reading.y, width, given)) == (x, y):
                    carried = x ^ y ^ result
                    flag = x + y + carried > 1 if reading.kind == "carry" else x < y + carried
                    bit = _top_bit(formula, width, given)
                    differences.add(None if bit is None else bit ^ flag)
            if differences in ({0}, {1}):
                return reading._replace(is_negated=differences == {1})
    return None
