"""Between the integers that the harness holds and the objects that a workload's Python sees."""

from collections.abc import Iterator, Sequence
from operator import index
from typing import Any

from fieldlab.model.operations import Kind, Value
from fieldlab.model.oracle.elements import Fp, Fp2, integer_of


def _take(kind: Kind, numbers: Iterator[int], p: int) -> Any:
    if kind.degrees:
        elements = tuple(
            Fp(next(numbers), p) if degree == 1 else Fp2(next(numbers), next(numbers), p)
            for degree in kind.degrees
        )
        return elements[0] if kind in (Kind.FP, Kind.FP2) else elements
    if kind.length:
        return next(numbers).to_bytes(kind.length(p), "little")
    return next(numbers) if kind.is_number else Fp(next(numbers), p)


def to_objects(kinds: Sequence[Kind], numbers: Sequence[int], p: int) -> list[Any]:
    """`numbers` holds the elements of all the operands, in order."""
    remaining = iter(numbers)
    return [_take(kind, remaining, p) for kind in kinds]


def to_value(kind: Kind, item: Any, p: int) -> Value:
    """Raises TypeError or ValueError for what is not of that kind."""
    if kind.length:
        if not isinstance(item, bytes) or len(item) != kind.length(p):
            raise ValueError(f"a {kind.name} is {kind.length(p)} bytes")
        return (int.from_bytes(item, "little"),)
    if kind.is_number:
        return (index(item),)
    is_structure = kind.degrees and kind not in (Kind.FP, Kind.FP2)
    numbers: list[int] = []
    for degree, element in zip(kind.degrees or [1], item if is_structure else [item], strict=True):
        numbers += [integer_of(element) % p] if degree == 1 else (Fp2(0, 0, p) + element).pair
    return tuple(numbers)


def to_values(kinds: Sequence[Kind], items: Sequence[Any], p: int) -> list[Value]:
    if len(items) != len(kinds):
        raise ValueError(f"expected {len(kinds)} operands, found {len(items)}")
    return [to_value(kind, item, p) for kind, item in zip(kinds, items, strict=True)]


def bounds_of(kinds: Sequence[Kind], p: int) -> list[int]:
    """What each of their numbers lies below."""
    bounds = []
    for kind in kinds:
        if kind.length:
            bounds.append(256 ** kind.length(p))
        elif kind.is_number:
            bounds.append(2 if kind is Kind.FLAG else 2**32)
        else:
            bounds += [p] * max(1, kind.elements)
    return bounds
