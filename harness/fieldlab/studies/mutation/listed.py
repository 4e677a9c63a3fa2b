"""Faults in C, which a variant lists as replacements in a faults.toml beside its manifest."""

from collections.abc import Iterator
from typing import Literal

from fieldlab.base.errors import UsageError
from fieldlab.base.numbers import trailing_zeros
from fieldlab.base.tomlfile import Table, read_text, read_toml, tables_of, validate
from fieldlab.build.layers import Composition
from fieldlab.model.fields import parse_field
from fieldlab.studies.mutation.mutant import FaultKind, Mutant

FAULTS = "faults.toml"


class Fault(Table):
    kind: FaultKind
    file: str
    find: str
    replace: str  # FOUND stands for the text found, and INDEX for each index in turn
    ops: list[str] = []
    fields: list[str] | None = None
    # INDEX counts an element's words or a product's columns, less those skipped at either end. A column
    # of a reduction is counted from the first word of p + 1 that is not zero.
    over: Literal["words", "columns", "reduction columns"] | None = None
    skip: list[int] = [0, 0]


def _indices(fault: Fault, composition: Composition) -> range:
    if fault.over is None:
        return range(1)
    p, word_bits = composition.field.p, composition.target.word_bits
    words = composition.representation.size * 8 // word_bits
    zero_words = trailing_zeros(p + 1) // word_bits
    first = zero_words if fault.over == "reduction columns" else 0
    return range(first + fault.skip[0], (words if fault.over == "words" else 2 * words) - fault.skip[-1])


def listed_mutants(composition: Composition) -> Iterator[Mutant]:
    folder = composition.layers[0].variant.folder
    path = folder / FAULTS
    for number, table in enumerate(
        tables_of(read_toml(path), "fault", str(path)) if path.exists() else [], 1
    ):
        where = f"{path}: [[fault]] {number}"
        fault = validate(Fault, table, where)
        if fault.fields is not None and composition.field not in map(parse_field, fault.fields):
            continue
        text = read_text(folder / fault.file)
        if text.count(fault.find) != 1:
            raise UsageError(
                f"{where}: key 'find': expected one match in {fault.file}, found {text.count(fault.find)}"
            )
        start = text.index(fault.find)
        line = text.count("\n", 0, start) + 1
        for index in _indices(fault, composition):
            yield Mutant(
                fault.kind,
                fault.file,
                (start, start + len(fault.find)),
                fault.replace.replace("INDEX", str(index)).replace("FOUND", fault.find),
                f"{fault.file}:{line}, fault {number}" + (f" at index {index}" if fault.over else ""),
                tuple(fault.ops),
            )
