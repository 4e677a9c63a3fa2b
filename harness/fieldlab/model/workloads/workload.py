"""One workload's folder, and its operations."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from fieldlab.base.cache import files_digest, visible_files
from fieldlab.base.errors import UsageError, unknown_name
from fieldlab.base.tomlfile import read_text
from fieldlab.model.operations import Chain, Kind, Level, Operation, Parameter, Role
from fieldlab.model.workloads.code import Code
from fieldlab.model.workloads.manifest import MANIFEST, Manifest, OperationEntry

# Where a manifest gives no cost, an operation is taken to call each one that it needs this often.
_ASSUMED_CALLS = 4
# What a formula's C may call, by the degree of its elements. Its graph is recorded only when it is built.
_FORMULA_NEEDS = {
    1: ["fp_add", "fp_sub", "fp_neg", "fp_mul", "fp_sqr", "fp_sop2"],
    2: ["fp2_add", "fp2_sub", "fp_neg", "fp2_mul", "fp2_sqr"],
}


@dataclass(frozen=True, eq=False)
class Workload:
    folder: Path
    manifest: Manifest
    code: Code
    added_from: Path | None = None  # the folder that the user named, or None for one of the lab's own

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def include_dirs(self) -> list[Path]:
        return [folder for folder in [self.folder / "include"] if folder.is_dir()]


def oracle_digest(folder: Path) -> str:
    """Of all in a workload's folder that can judge a variant. Its C shows in the images instead."""
    return files_digest(path for path in visible_files(folder) if path.suffix not in (".c", ".h", ".md"))


def _parameters(entry: OperationEntry, kinds: Mapping[str, Kind]) -> tuple[Parameter, ...]:
    """In the order of the C function's, and then what it returns."""
    parameters = []
    for name, shape in (entry.outputs | entry.inputs).items():
        role, kind = Role(0), kinds[shape]
        if name in entry.outputs:
            role |= Role.OUTPUT | Role.RETURNED if kind.is_number else Role.OUTPUT
        if name in entry.inputs:
            role |= Role.INPUT | Role.BY_VALUE if kind.is_number else Role.INPUT
            if name not in entry.public:
                role |= Role.SECRET
        parameters.append(Parameter(name, kind, role))
    return tuple(sorted(parameters, key=lambda parameter: Role.RETURNED in parameter.role))


def _level(entry: OperationEntry) -> Level:
    shapes = {*entry.outputs.values(), *entry.inputs.values()} - {"fp", "fp_bytes", "flag", "uint32"}
    if entry.group:
        return Level(entry.group)
    if "fp_wide" in shapes:
        return Level.WIDE
    return Level.FP if not shapes else Level.FP2 if shapes == {"fp2"} else Level.CURVE


def _chain(entry: OperationEntry, kinds: Mapping[str, Kind]) -> Chain:
    outputs, inputs = list(entry.outputs.values()), list(entry.inputs.values())
    if entry.name == "fp_redc":
        return Chain.LOW_HALF
    if entry.accepts or entry.sample or len(set(outputs)) > 1 or not kinds[outputs[0]].elements:
        return Chain.REPEATED
    works_in_place = len(outputs) == 1 or entry.outputs.keys() <= entry.inputs.keys()
    return Chain.IN_PLACE if works_in_place and inputs[: len(outputs)] == outputs else Chain.REPEATED


def _needs(entry: OperationEntry, folder: Path, kinds: Mapping[str, Kind], names: list[str]) -> list[str]:
    """Unless the manifest lists them, the operations that its sources name."""
    for name in entry.needs or []:
        if name not in names:
            raise UsageError(
                f"{folder / MANIFEST}: {entry.name}: key 'needs': {unknown_name('operation', name, names)}"
            )
    if entry.needs is not None:
        return entry.needs
    if entry.formula:
        degrees = {degree for shape in entry.inputs.values() for degree in kinds[shape].degrees}
        return sorted({name for degree in degrees for name in _FORMULA_NEEDS[degree]})
    code = re.sub(
        r"/\*.*?\*/|//[^\n]*", "", "\n".join(read_text(folder / name) for name in entry.sources), flags=re.S
    )
    words = set(re.findall(r"\w+", code)) - {entry.name}
    return [name for name in names if name in words]


def operations_of(
    workload: Workload, earlier: Mapping[str, Operation], names: list[str]
) -> dict[str, Operation]:
    """`earlier` are those of the workloads before it, and `names` those of all."""
    code, operations = workload.code, dict[str, Operation]()
    for entry in workload.manifest.operation:
        needs = _needs(entry, workload.folder, code.kinds, names)
        sources = [entry.formula.partition(":")[0]] if entry.formula else entry.sources
        products, per_bit = entry.products, entry.products_per_bit
        if not (products or per_bit):
            needed = [known for name in needs if (known := operations.get(name) or earlier.get(name))]
            products = 1 + _ASSUMED_CALLS * sum(each.products for each in needed)
            per_bit = _ASSUMED_CALLS * sum(each.products_per_bit for each in needed)
        operations[entry.name] = Operation(
            entry.name,
            _level(entry),
            _parameters(entry, code.kinds),
            _chain(entry, code.kinds),
            products,
            per_bit,
            workload=workload.name,
            meaning=code.meaning(entry),
            requires=partial(code.why_not, entry.requires) if entry.requires else None,
            header=entry.header or workload.manifest.header,
            sources=tuple(workload.folder / name for name in sources),
            formula=cache(partial(code.source.ask, "graph", entry.name)) if entry.formula else None,
            needs=tuple(needs),
        )
    return operations
