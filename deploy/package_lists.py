"""Writes what the images install: `package_lists.py CHECKOUT OUT`. It runs before any library is there."""

import platform
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path


def packages_for_runs(lists: Iterable[Path]) -> list[str]:
    return [
        package
        for path in lists
        for package, facts in tomllib.loads(path.read_text()).items()
        if facts["group"] == "run" and facts.get("machine", "") in ("", platform.machine())
    ]


def main(checkout: Path, out: Path) -> None:
    tools = checkout / "harness/fieldlab/base/tools"
    lists = {
        "python.txt": tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["dependencies"],
        "core.txt": packages_for_runs([tools / "core.toml"]),
        "boards.txt": packages_for_runs(tools.glob("*.toml")),
    }
    out.mkdir()
    for name, entries in lists.items():
        (out / name).write_text("".join(f"{entry}\n" for entry in sorted(set(entries))))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
