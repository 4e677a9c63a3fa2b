"""Typical operands, for measuring an operation."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random

from fieldlab.model.operations import Kind, Operation, Value
from fieldlab.model.oracle.operands import Stored
from fieldlab.suites.common.bench import Bench


def sample_inputs(bench: Bench, operation: Operation, rng: Random) -> list[Stored]:
    """Valid inputs whose values depend on `rng` alone, so that all variants are measured on the same ones."""
    shapes = [bench.shape(parameter.kind) for parameter in operation.inputs]
    if sample := operation.meaning.sample:
        return [
            shape.canonical(value) for shape, value in zip(shapes, sample(bench.field.p, rng), strict=True)
        ]
    return [
        (shape.representation.uniform(rng),)
        if parameter.kind is Kind.WIDE
        else shape.canonical([rng.randrange(shape.representation.p) for _ in range(shape.elements)])
        for parameter, shape in zip(operation.inputs, shapes, strict=True)
    ]


@lru_cache(maxsize=256)
def _sampled(operation: Operation, p: int, seed: int) -> Sequence[Value] | None:
    return operation.meaning.sample(p, Random(seed)) if operation.meaning.sample else None


def numbered_sample(bench: Bench, operation: Operation, seed: int) -> list[Stored]:
    """The same, made once for all variants: a protocol's inputs may take seconds."""
    if (values := _sampled(operation, bench.field.p, seed)) is None:
        return sample_inputs(bench, operation, Random(seed))
    return [
        bench.shape(each.kind).canonical(value) for each, value in zip(operation.inputs, values, strict=True)
    ]
