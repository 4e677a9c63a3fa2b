"""The lab's fieldlab.toml. Each part of the lab validates its own section."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fieldlab.base.tomlfile import TableT, read_toml, refuse_unknown_keys, tables_of, validate

SECTIONS = ("board", "server", "regression", "runner", "nightly", "sandbox")


@dataclass(frozen=True)
class Config:
    path: Path = Path("fieldlab.toml")
    document: dict[str, Any] = field(default_factory=dict)

    def section(self, name: str, model: type[TableT]) -> TableT:
        return validate(model, self.document.get(name, {}), f"{self.path}: [{name}]")

    def tables(self, name: str) -> list[dict[str, Any]]:
        return tables_of(self.document, name, str(self.path))


def load_config() -> Config:
    """The file that FIELDLAB_CONFIG names, else fieldlab.toml in the current folder, else the defaults."""
    named = os.environ.get("FIELDLAB_CONFIG")
    path = Path(named or "fieldlab.toml")
    if not named and not path.exists():
        return Config()
    document = read_toml(path)
    refuse_unknown_keys(document, SECTIONS, str(path))
    return Config(path, document)
