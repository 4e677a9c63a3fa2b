"""Typical operands, for measuring an operation."""

from random import Random

from fieldlab.model.operations import Kind, Operation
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
