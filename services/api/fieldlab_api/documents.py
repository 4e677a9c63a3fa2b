"""Reading a submitted record, and refusing one that could not be stored as it stands."""

import gzip
import hashlib
import json
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from typing import Any
from uuid import UUID

from pydantic import ValidationError

from fieldlab.base.errors import UsageError, shorten
from fieldlab.record.model import SCHEMA, Result, Run

# Far beyond any measurement, and close enough that no ratio of two figures overflows.
_SMALLEST, _LARGEST = 1e-30, 1e30
_CLOCK_SKEW = timedelta(days=1)


class Unacceptable(UsageError):
    pass


@dataclass(frozen=True)
class Document:
    run: Run
    compressed: bytes

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.compressed).hexdigest()

    def says_the_same_as(self, stored: bytes) -> bool:
        unset = {"started"} - self.run.model_fields_set
        return _essence(self.run, unset) == _essence(parse_record(stored), unset)


def explain(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's complaints in one line, without echoing the input, which may be huge or not finite."""
    lines = []
    for problem, _ in zip(problems, range(5), strict=False):
        place = ".".join(shorten(str(part)) for part in problem["loc"])
        if place == "schema":
            return f"schema: this service reads schema {SCHEMA} only; a newer record needs a newer service"
        lines.append(f"{place}: {problem['msg']}" if place else problem["msg"])
    return "; ".join(lines)


def _check_bounds(run: Run) -> None:
    if not datetime(1970, 1, 2, tzinfo=UTC) <= run.started <= datetime.now(UTC) + _CLOCK_SKEW:
        raise Unacceptable("started: expected a time between 1970 and now; is the machine's clock right?")
    for kind, parts in (("boards", run.boards), ("fields", run.fields)):
        if len({part.name for part in parts}) < len(parts):
            raise Unacceptable(f"{kind}: a name is described twice")
    for index, result in enumerate(run.results):
        if result.value and not _SMALLEST <= abs(result.value) <= _LARGEST:
            raise Unacceptable(f"results.{index}.value: expected 0, or a size from {_SMALLEST} to {_LARGEST}")
        if not (0 <= (result.batches or 0) < 2**31 and 0 <= (result.chain or 0) < 2**31):
            raise Unacceptable(f"results.{index}: batches and chain must lie between 0 and 2^31 - 1")


def _essence(run: Run, unset: set[str]) -> str:
    """Independent of the layout of the text, and of keys that a later release adds with defaults."""
    return run.model_dump_json(exclude=unset, exclude_defaults=True)


def _load(content: bytes | str) -> object:
    """Turns each result into its model as it is read, so that no tree of the whole record is ever built.
    With the sharing below, this takes a third of the memory of `Run.model_validate_json`."""
    validate, all_keys = Result.__pydantic_validator__.validate_python, set(Result.model_fields)

    def convert(item: dict[str, Any]) -> object:
        if "metric" not in item:
            return item
        try:
            result = validate(item)
        except ValidationError:
            return item  # validating the whole record will say where it is
        object.__setattr__(result, "__pydantic_fields_set__", all_keys)  # else 2 kB a result
        return result

    try:
        return json.loads(content, object_hook=convert)
    except (ValueError, RecursionError) as error:
        raise Unacceptable(f"Invalid JSON: {error}") from None


def parse_record(content: bytes | str) -> Run:
    """A record with no id takes one from its content, so that sending it again is harmless too."""
    try:
        run = Run.model_validate(_load(content))
    except ValidationError as error:
        raise Unacceptable(explain(error.errors(include_input=False, include_url=False))) from None
    if "schema_version" not in run.model_fields_set:
        raise Unacceptable("schema: Field required")
    _check_bounds(run)
    if "id" not in run.model_fields_set:
        essence = _essence(run, {"id", "started"} - run.model_fields_set)
        run.id = UUID(bytes=hashlib.sha256(essence.encode()).digest()[:16], version=4)
    return run


def read_document(content: bytes) -> Document:
    compress = partial(gzip.compress, compresslevel=1, mtime=0)
    with ThreadPoolExecutor(1) as helper:
        compressed = helper.submit(compress, content)  # on another core, while this one parses
        run = parse_record(content)
    is_complete = "started" in run.model_fields_set and str(run.id).encode() in content
    return Document(run, compressed.result() if is_complete else compress(run.model_dump_json().encode()))
