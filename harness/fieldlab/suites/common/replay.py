"""One case as text: how a failure is shown, and the argument of --case that runs it again."""

import re
from collections.abc import Sequence

from fieldlab.base.errors import UsageError, shorten
from fieldlab.model.operations import Operation, Parameter
from fieldlab.model.oracle.operands import Stored
from fieldlab.record.model import Counterexample
from fieldlab.suites.common.bench import Bench, Cases, unaliased
from fieldlab.suites.common.job import Job
from fieldlab.suites.common.judge import Finding
from fieldlab.suites.common.vectors import aliased_inputs, aliasings, describe_aliasing


def _named_hex(parameters: Sequence[Parameter], operands: Sequence[Stored]) -> dict[str, str]:
    return {
        each.name: ":".join(map(hex, operand)) for each, operand in zip(parameters, operands, strict=True)
    }


def counterexample_of(job: Job, finding: Finding) -> Counterexample:
    operation = finding.cases.operation
    operands = _named_hex(operation.inputs, finding.cases.inputs(finding.index))
    aliasing = describe_aliasing(operation, finding.cases.aliasing)
    case = ",".join(operands.values()) + (f"/{aliasing}" if aliasing else "")
    return Counterexample(
        op=operation.name,
        problem=finding.problem,
        aliasing=aliasing,
        operands=operands,
        expected=_named_hex(operation.outputs, finding.expected),
        actual=_named_hex(operation.outputs, finding.actual),
        replay=job.command("--suite", "kat", "--op", operation.name, "--case", case),
    )


def describe(example: Counterexample) -> str:
    lines = [f"{example.op}: {example.problem}" + (f" (with {example.aliasing})" if example.aliasing else "")]
    for label, values in (
        ("", example.operands),
        ("expected ", example.expected),
        ("actual ", example.actual),
    ):
        lines += [f"  {label + name:<13} = {value}" for name, value in values.items()]
    return "\n".join([*lines, f"  replay: {example.replay}"])


def parse_case(bench: Bench, operation: Operation, text: str) -> Cases:
    """`A,B/out=a`: stored operands in hexadecimal with `:` between elements, then any aliasing."""
    operands_text, _, aliasing_text = text.partition("/")
    allowed = {
        describe_aliasing(operation, each): each for each in [unaliased(operation), *aliasings(operation)]
    }
    if aliasing_text not in allowed:
        choices = " or ".join(filter(None, allowed)) or "nothing"
        raise UsageError(
            f"--case: after '/', {operation.name} takes {choices}, not {shorten(aliasing_text)!r}"
        )
    operands = operands_text.split(",")
    if len(operands) != len(operation.inputs):
        names = ",".join(parameter.name for parameter in operation.inputs)
        raise UsageError(
            f"--case: {operation.name} takes the operands {names}, and {len(operands)} were given"
        )

    inputs = []
    for parameter, operand in zip(operation.inputs, operands, strict=True):
        shape, parts = bench.shape(parameter.kind), operand.strip().split(":")
        if len(parts) != shape.elements or not all(
            re.fullmatch(r"(0x)?[0-9a-f]+", part, re.I) for part in parts
        ):
            raise UsageError(
                f"--case: {parameter.name} must be {shape.elements} hexadecimal number(s), joined by ':'"
            )
        inputs.append(tuple(int(part, 16) for part in parts))
        if not all(map(shape.representation.in_range, inputs[-1])):
            raise UsageError(f"--case: {parameter.name} is outside {shape.representation.describe_range()}")
    aliasing = allowed[aliasing_text]
    return Cases.listed(operation, [aliased_inputs(operation, aliasing, inputs)], aliasing)
