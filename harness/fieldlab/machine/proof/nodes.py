"""Expressions over unsigned integers, and their values."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

# The kinds without operands. Their `width` is their size in bits.
LIMB, UNKNOWN, POINTER = "limb", "unknown", "pointer"


@dataclass(eq=False, slots=True, repr=False)
class Node:
    kind: str
    width: int  # of the operation, where the result depends on that
    operands: "tuple[Value, ...]"
    bits: int  # the value is below 2^bits
    serial: int  # an operand's is smaller
    address: int  # of the instruction that first computed it
    step: int  # the number of instructions before that one


Value: TypeAlias = int | Node


def ones(bits: int) -> int:
    return (1 << bits) - 1


def bits_of(value: Value) -> int:
    return value.bit_length() if isinstance(value, int) else value.bits


def signed(value: int, width: int) -> int:
    return value - (value >> width - 1 << width)


def _overflows(value: int, width: int) -> int:
    return int(value != signed(value & ones(width), width))


# Each takes the width, then the operands. The prover has no rules for those in capitals, which keep p-code's
# names, so a result must not depend on them.
MEANINGS: dict[str, Callable[..., int]] = {
    "add": lambda width, x, y: x + y & ones(width),
    "sub": lambda width, x, y: x - y & ones(width),
    "mul": lambda width, x, y: x * y & ones(width),
    "and": lambda _, x, y: x & y,
    "or": lambda _, x, y: x | y,
    "xor": lambda _, x, y: x ^ y,
    "carry": lambda width, x, y, bit: x + y + bit >> width,
    "borrow": lambda _, x, y, bit: int(x < y + bit),
    "zero": lambda _, x: int(x == 0),
    "slice": lambda width, x, start: x >> start & ones(width),
    "join": lambda width, low, high: low | high << width,
    "spread": lambda width, bit: bit * ones(width),
    "select": lambda _, bit, if_one, if_zero: if_one if bit else if_zero,
    "INT_LEFT": lambda width, x, y: x << min(y, width) & ones(width),
    "INT_RIGHT": lambda width, x, y: x >> min(y, width),
    "INT_SRIGHT": lambda width, x, y: signed(x, width) >> min(y, width) & ones(width),
    "INT_SLESS": lambda width, x, y: int(signed(x, width) < signed(y, width)),
    "INT_SCARRY": lambda width, x, y: _overflows(signed(x, width) + signed(y, width), width),
    "INT_SBORROW": lambda width, x, y: _overflows(signed(x, width) - signed(y, width), width),
    "POPCOUNT": lambda _, x: x.bit_count(),
    "LZCOUNT": lambda width, x: width - x.bit_length(),
}


def cone(roots: Iterable[Value]) -> list[Node]:
    """The roots and all that they depend on, operands first."""
    found = {root for root in roots if isinstance(root, Node)}
    pending = list(found)
    while pending:
        for operand in pending.pop().operands:
            if isinstance(operand, Node) and operand not in found:
                found.add(operand)
                pending.append(operand)
    return sorted(found, key=lambda node: node.serial)


def evaluate(nodes: Sequence[Node], values: dict[Node, int]) -> dict[Node, int]:
    """Adds the value of each node of a cone to `values`, and returns them. A leaf that is not given is 0."""
    for node in nodes:
        if node.operands:
            operands = [each if isinstance(each, int) else values[each] for each in node.operands]
            values[node] = MEANINGS[node.kind](node.width, *operands)
        else:
            values.setdefault(node, 0)
    return values
