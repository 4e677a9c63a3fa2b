"""Reads the TOML files that users write, with errors that name the file, the key and what is expected."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from fieldlab.base.errors import UsageError, shorten

MAX_BYTES = 1 << 20

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]*$", max_length=64)]
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$", max_length=64)]


class Table(BaseModel):
    """A table with no unknown keys and no silent conversions."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


TableT = TypeVar("TableT", bound=BaseModel)


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """UTF-8, with or without a byte-order mark."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise UsageError(f"{path}: larger than the limit of {max_bytes:,} bytes")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from error


def _unknown_key(key: str, known: Iterable[str]) -> str:
    names = list(known)
    nearest = difflib.get_close_matches(key, names, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"expected one of: {', '.join(names) or 'none'}"
    return f"unknown key {shorten(key)!r}; {hint}"


def refuse_unknown_keys(table: Iterable[str], known: Iterable[str], where: str) -> None:
    for key in table:
        if key not in known:
            raise UsageError(f"{where}: {_unknown_key(key, known)}")


def _explain(problem: ErrorDetails, model: type[BaseModel]) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "missing":
        return f"key '{key}' is required"
    if problem["type"] == "extra_forbidden":
        return _unknown_key(key, model.model_fields) if len(problem["loc"]) == 1 else f"unknown key '{key}'"
    message = problem["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    return f"key '{key}': {message}, found {shorten(repr(problem['input']))}" if key else message


def validate(model: type[TableT], table: object, where: str) -> TableT:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        problems = "; ".join(_explain(problem, model) for problem in error.errors()[:5])
        raise UsageError(f"{where}: {problems}") from error


def tables_of(document: dict[str, Any], key: str, where: str) -> list[dict[str, Any]]:
    """The entries of an array of tables, [[key]]."""
    tables = document.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise UsageError(f"{where}: key '{key}': expected tables written as [[{key}]]")
    return tables


def folders_with(manifest: str, folder: Path) -> list[Path]:
    """The folder itself if it has this file, and otherwise those directly inside it that do. Resolved."""
    if folder.name == manifest and folder.is_file():
        folder = folder.parent
    if not folder.is_dir():
        raise UsageError(f"{folder}: no such folder")
    found = [folder / manifest] if (folder / manifest).exists() else sorted(folder.glob(f"*/{manifest}"))
    if not found:
        raise UsageError(f"{folder}: no {manifest} in this folder or in the folders directly inside it")
    return [path.parent.resolve() for path in found]
