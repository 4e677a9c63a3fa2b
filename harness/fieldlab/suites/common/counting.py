"""How often a protocol's portable C calls each field operation. It runs on the host, over c-ref."""

import json
from collections.abc import Sequence
from pathlib import Path

from fieldlab.base import process
from fieldlab.base.c_text import c_array
from fieldlab.base.cache import cached, digest, files_digest, folder_of
from fieldlab.build.layers import COMMON, Composition, compose
from fieldlab.build.toolchain import Toolchain, compile_object
from fieldlab.build.units import units_of
from fieldlab.build.variants import load_variants
from fieldlab.model.fields import Field
from fieldlab.model.operations import Operation, Role, Value
from fieldlab.model.oracle.operands import shape_of
from fieldlab.model.targets import native_target
from fieldlab.model.workloads.contract import FIELD, Contract
from fieldlab.report.results import CALLS
from fieldlab.suites.common.job import Job
from fieldlab.suites.common.judge import input_values
from fieldlab.suites.common.samples import numbered_sample

_METHOD = "mean calls by the portable C over the samples, without those inside another field operation"


def _arguments(composition: Composition, operation: Operation, inputs: Sequence[Value]) -> list[str]:
    given, arguments = dict(zip(operation.inputs, inputs, strict=True)), []
    for parameter in operation.parameters:
        shape = shape_of(parameter.kind, composition.field, composition.representation)
        data = shape.pack([shape.canonical(given[parameter])]) if parameter in given else bytes(shape.size)
        if Role.BY_VALUE in parameter.role:
            arguments.append(f"{int.from_bytes(data, 'little')}u")
        elif Role.RETURNED not in parameter.role:
            union = f"union {{ uint8_t bytes[{len(data)}]; uint64_t alignment; }}"
            arguments.append(f"(word)&({union}){{{c_array(data)}}}")
    return arguments


def _program(operation: Operation, counted: Sequence[str], calls: Sequence[Sequence[str]]) -> Path:
    lines = [f'#include "{Path(__file__).with_suffix(".h").name}"', *(f"COUNT({name})" for name in counted)]
    lines += [f"word {operation.name}({', '.join('word' for _ in calls[0])});", "int main(void) {"]
    lines += [f"{operation.name}({', '.join(arguments)});" for arguments in calls]
    lines += [*(f'printf("%lu\\n", calls_of_{name});' for name in counted), "}", ""]
    return folder_of({"counter.c": "\n".join(lines)}) / "counter.c"


def count_calls(
    contract: Contract, field: Field, name: str, counted: Sequence[str], samples: Sequence[Sequence[Value]]
) -> dict[str, float]:
    """The mean over the samples of inputs. A call from inside a counted operation does not count."""
    toolchain = Toolchain(native_target())
    toolchain.require()
    composition = compose(load_variants(contract=contract)["c-ref"], field, toolchain.target)
    operation, counted = (
        contract.operations[name],
        [each for each in counted if each in composition.providers],
    )
    program = _program(operation, counted, [_arguments(composition, operation, each) for each in samples])
    objects = [compile_object(toolchain, unit.source, unit.flags) for unit in units_of(composition)]
    objects.append(compile_object(toolchain, program, [f"-I{Path(__file__).parent}"]))

    def count(folder: Path) -> None:
        wraps = [f"-Wl,--wrap={each}" for each in counted]
        process.run_tool([toolchain.program, "-no-pie", *objects, *wraps, "-o", folder / "counter"])
        totals = list(map(int, process.run_tool([folder / "counter"]).split()))
        (folder / "counter").unlink()
        (folder / "totals.json").write_text(json.dumps(totals))

    totals = json.loads((cached("calls", digest(files_digest(objects)), count) / "totals.json").read_text())
    return {each: total / len(samples) for each, total in zip(counted, totals, strict=True)}


def record_calls(job: Job, operation: Operation, seeds: Sequence[int]) -> None:
    """On the samples of these seeds. A variant that brings the whole protocol would have other counts."""
    if not operation.is_protocol or job.built.composition.providers[operation.name] != COMMON:
        return
    bench, contract = job.bench, job.variant.contract
    samples = [input_values(bench, operation, numbered_sample(bench, operation, seed)) for seed in seeds]
    counted = [each.name for each in contract.named([FIELD])]
    for name, count in count_calls(contract, job.field, operation.name, counted, samples).items():
        if count:
            job.add_result(operation.name, CALLS + name, count, _METHOD)
