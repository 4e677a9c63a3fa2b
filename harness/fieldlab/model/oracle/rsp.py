"""Reading a NIST known-answer file for a key encapsulation: records of count, seed, pk, sk, ct and ss."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fieldlab.base.errors import UsageError, shorten
from fieldlab.base.tomlfile import read_text
from fieldlab.model.fields import Field, named_fields
from fieldlab.model.operations import OPERATIONS, why_not_defined
from fieldlab.model.oracle.known_answers import ANSWER_KEYS, SEED_BYTES, KnownAnswer
from fieldlab.model.oracle.sike import sike_parameters

MAX_BYTES = 16 << 20
_KEYS = ("count", "seed", *ANSWER_KEYS)


@dataclass(frozen=True)
class _Entry:
    line: int
    key: str
    text: str


class _LineError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def _entries(lines: list[str]) -> Iterator[_Entry]:
    for number, line in enumerate(lines, 1):
        line = line.partition("#")[0].strip()
        if not line or (line.startswith("[") and line.endswith("]")):
            continue
        key, equals, text = line.partition("=")
        key = key.strip().lower()
        if not equals or key not in _KEYS:
            raise _LineError(
                number, f"expected `key = value` with a key among {', '.join(_KEYS)}; found {shorten(line)!r}"
            )
        yield _Entry(number, key, "".join(text.split()))


def _records(lines: list[str]) -> list[dict[str, _Entry]]:
    """`count` starts a record, so blank lines do not matter."""
    records: list[dict[str, _Entry]] = []
    for entry in _entries(lines):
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
        if absent := [key for key in _KEYS if key not in record]:
            last = max(entry.line for entry in record.values())
            raise _LineError(
                last,
                f"the record from line {record['count'].line} is truncated: it lacks {', '.join(absent)}",
            )
    return records


def _lengths(field: Field) -> dict[str, int]:
    sike = sike_parameters(field.p)
    sizes = (
        SEED_BYTES,
        sike.public_key_bytes,
        sike.secret_key_bytes,
        sike.ciphertext_bytes,
        sike.message_bytes,
    )
    return dict(zip(_KEYS[1:], sizes, strict=True))


def _field_of(record: dict[str, _Entry], named: Field | None) -> Field:
    """Goes by most of the lengths, so that one damaged line is reported as that."""
    sidh = [
        field for field in named_fields().values() if not why_not_defined(OPERATIONS["sike_keygen"], field)
    ]
    for field in [named, *sidh] if named else sidh:
        if sum(len(record[key].text) == 2 * _lengths(field)[key] for key in ("pk", "sk", "ct")) >= 2:
            if named and field != named:
                raise _LineError(record["pk"].line, f"these are keys for {field.name}, not for {named.name}")
            return field
    if named is None and record["pk"].text:
        raise _LineError(
            record["pk"].line,
            f"a pk of {len(record['pk'].text) // 2} bytes fits no named field; give its prime with --field",
        )
    return named or sidh[0]


def _bytes(entry: _Entry, length: int, field: Field) -> bytes:
    if not entry.text:
        raise _LineError(
            entry.line, f"`{entry.key}` is empty, as in a .req file; a .rsp file has the answers"
        )
    if bad := re.search("[^0-9a-fA-F]", entry.text):
        raise _LineError(entry.line, f"`{entry.key}` holds {bad[0]!r}, which is not a hexadecimal digit")
    if len(entry.text) != 2 * length:
        raise _LineError(
            entry.line,
            f"`{entry.key}` has the wrong length: {len(entry.text)} hexadecimal digits, "
            f"where {field.name} needs {2 * length} ({length} bytes)",
        )
    return bytes.fromhex(entry.text)


def read_rsp(path: Path, named: Field | None = None) -> tuple[Field, list[KnownAnswer]]:
    """The file's field, which must be `named` if that is given, and all its records."""
    if named and (reason := why_not_defined(OPERATIONS["sike_keygen"], named)):
        raise UsageError(f"{path} cannot be for {named.name}: {reason}")
    try:
        records = _records(re.split("\r\n?|\n", read_text(path, MAX_BYTES).rstrip()))
        field = _field_of(records[0], named)
        answers = []
        for record in records:
            values = {key: _bytes(record[key], length, field) for key, length in _lengths(field).items()}
            count = record["count"]
            answers.append(
                KnownAnswer(f"record {count.text} at line {count.line} of {path}", values.pop("seed"), values)
            )
    except _LineError as error:
        raise UsageError(f"{path}: {error}") from error
    return field, answers
