"""Reading a NIST known-answer file: records of `key = value` lines, each starting with `count`."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from fieldlab.base.errors import UsageError, shorten
from fieldlab.base.tomlfile import read_text
from fieldlab.model.fields import Field, named_fields
from fieldlab.model.operations import why_not_defined
from fieldlab.model.workloads.answers import Record
from fieldlab.model.workloads.contract import Contract, own_contract
from fieldlab.model.workloads.manifest import KnownAnswers
from fieldlab.model.workloads.workload import Workload

MAX_BYTES = 16 << 20


@dataclass(frozen=True)
class _Entry:
    line: int
    key: str
    text: str


class _LineError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def _entries(lines: list[str], keys: Collection[str]) -> Iterator[_Entry]:
    for number, line in enumerate(lines, 1):
        line = line.partition("#")[0].strip()
        if not line or (line.startswith("[") and line.endswith("]")):
            continue
        key, equals, text = line.partition("=")
        key = key.strip().lower()
        if not equals or key not in keys:
            raise _LineError(
                number, f"expected `key = value` with a key among {', '.join(keys)}; found {shorten(line)!r}"
            )
        yield _Entry(number, key, "".join(text.split()))


def _records(lines: list[str], form: KnownAnswers) -> list[dict[str, _Entry]]:
    """`count` starts a record, so blank lines do not matter."""
    records: list[dict[str, _Entry]] = []
    for entry in _entries(lines, ["count", *form.keys, *form.other_keys]):
        if entry.key == "count":
            if not re.fullmatch("[0-9]{1,9}", entry.text):
                raise _LineError(entry.line, f"count must be a decimal number, not {shorten(entry.text)!r}")
            records.append({})
        if not records:
            raise _LineError(entry.line, f"a record starts with `count`, and this one with `{entry.key}`")
        if (first := records[-1].setdefault(entry.key, entry)) is not entry:
            raise _LineError(
                entry.line, f"`{entry.key}` is repeated from line {first.line}; is a `count` line missing?"
            )
    if not records:
        raise _LineError(len(lines), "the file ends with no records; each starts with `count = N`")
    for record in records:
        if absent := [key for key in form.keys if key not in record]:
            last = max(entry.line for entry in record.values())
            raise _LineError(
                last,
                f"the record from line {record['count'].line} is truncated: it lacks {', '.join(absent)}",
            )
    return records


def _workload_of(lines: list[str], contract: Contract) -> tuple[Workload, KnownAnswers]:
    """Goes by most of the keys, so that one damaged line is reported as that."""
    found = {line.partition("=")[0].strip().lower() for line in lines}
    forms = {
        each: form
        for each in contract.workloads.values()
        if (form := each.manifest.known_answers) and form.keys
    }
    best = max(forms, key=lambda each: len(found.intersection(forms[each].keys)) / len(forms[each].keys))
    return best, forms[best]


def _why_not_for(field: Field, workload: Workload, contract: Contract) -> str | None:
    reasons = [why_not_defined(each, field) for each in contract.named([f"{workload.name}:protocol"])]
    return reasons[0] if all(reasons) else None


def _field_of(
    record: dict[str, _Entry], named: Field | None, workload: Workload, contract: Contract
) -> Field:
    """Goes by most of the lengths, likewise."""

    def misfits(field: Field) -> list[str]:
        lengths = workload.code.record_lengths(field.p)
        return [key for key in lengths if key in record and len(record[key].text) != 2 * lengths[key]]

    fields = [field for field in named_fields().values() if not _why_not_for(field, workload, contract)]
    best = min([named, *fields] if named else fields, key=lambda field: len(misfits(field)), default=None)
    if best is None:
        raise _LineError(
            record["count"].line, f"no named field has {workload.name}; give the prime with --field"
        )
    is_recognised = 2 * len(misfits(best)) <= len(workload.code.record_lengths(best.p))
    if named and best != named and is_recognised:
        raise _LineError(
            record[misfits(named)[0]].line, f"these are keys for {best.name}, not for {named.name}"
        )
    if named is None and not is_recognised and (entry := record[misfits(best)[0]]).text:
        sizes = (f"{workload.code.record_lengths(each.p).get(entry.key)} for {each.name}" for each in fields)
        raise _LineError(
            entry.line,
            f"a {entry.key} of {len(entry.text) // 2} bytes fits no named field; give its prime with --field "
            f"if it has another. In {workload.name} it has {', '.join(sizes)}",
        )
    return named or best


def _bytes(entry: _Entry, length: int | None, field: Field) -> bytes:
    """`length` is None where it varies."""
    if length and not entry.text:
        raise _LineError(
            entry.line, f"`{entry.key}` is empty, as in a .req file; a .rsp file has the answers"
        )
    if bad := re.search("[^0-9a-fA-F]", entry.text):
        raise _LineError(entry.line, f"`{entry.key}` holds {bad[0]!r}, which is not a hexadecimal digit")
    if length is not None and len(entry.text) != 2 * length:
        raise _LineError(
            entry.line,
            f"`{entry.key}` has the wrong length: {len(entry.text)} hexadecimal digits, "
            f"where {field.name} needs {2 * length} ({length} bytes)",
        )
    if len(entry.text) % 2:
        raise _LineError(entry.line, f"`{entry.key}` has an odd number of hexadecimal digits")
    return bytes.fromhex(entry.text)


def read_rsp(
    path: Path, named: Field | None = None, contract: Contract | None = None
) -> tuple[Field, list[Record]]:
    """The file's field, which must be `named` if that is given, and all its records."""
    contract = contract or own_contract()
    lines = re.split("\r\n?|\n", read_text(path, MAX_BYTES).rstrip())
    workload, form = _workload_of(lines, contract)
    try:
        records = _records(lines, form)
        if named and (reason := _why_not_for(named, workload, contract)):
            raise UsageError(f"{path} cannot be for {named.name}: {reason}")
        field = _field_of(records[0], named, workload, contract)
        lengths, answers = workload.code.record_lengths(field.p), []
        for record in records:
            values = {key: _bytes(record[key], lengths.get(key), field) for key in form.keys}
            if fault := workload.code.fault_in_record(field.p, values):
                key, problem = fault
                raise _LineError(record[key].line, f"`{key}` {problem}")
            name = f"record {record['count'].text} at line {record['count'].line} of {path}"
            answers.append(Record(workload.name, name, values.pop("seed", b""), values))
    except _LineError as error:
        raise UsageError(f"{path}: {error}") from error
    return field, answers
