"""Writes json/NAME.json for each NAME.py of this folder that defines `dashboard()`."""

import argparse
import importlib
import json
import sys
import warnings
from pathlib import Path
from typing import Any

from grafana_foundation_sdk.cog.encoder import JSONEncoder
from parts import GRAFANA_VERSION

FOLDER = Path(__file__).resolve().parent


def _complete(document: dict[str, Any]) -> None:
    """What the SDK's builders cannot say."""
    for number, panel in enumerate(document["panels"], 1):
        panel |= {"id": number, "pluginVersion": GRAFANA_VERSION}
    # The SDK places all of these in the controls menu, where Grafana leaves out links to dashboards.
    for control in (*document["links"], *document["annotations"].get("list", [])):
        del control["placement"]


def generated() -> dict[Path, str]:
    # The SDK prefers its newer model, which file provisioning reads only in the latest releases of Grafana.
    warnings.simplefilter("ignore", DeprecationWarning)
    files = {}
    for source in sorted(FOLDER.glob("*.py")):
        if "\ndef dashboard(" in source.read_text() and source.stem != "generate":
            document = json.loads(
                JSONEncoder().encode(importlib.import_module(source.stem).dashboard().build())
            )
            _complete(document)
            files[FOLDER / "json" / f"{source.stem}.json"] = (
                json.dumps(document, indent=1, sort_keys=True) + "\n"
            )
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if a file is out of date"
    )
    check, files = parser.parse_args().check, generated()
    present = {path: path.read_text() for path in (FOLDER / "json").glob("*.json")}
    stale = sorted(path for path in files | present if files.get(path) != present.get(path))
    if check and stale:
        sys.exit(f"out of date: {', '.join(path.name for path in stale)}; run dashboards/generate.py")
    for path in stale:
        if path in files:
            path.write_text(files[path])
        else:
            path.unlink()


if __name__ == "__main__":
    main()
