"""The system packages that the lab needs, listed in the TOML files of this folder.

`./lab` asks on every start, so this module imports nothing heavy.
"""

import glob
import os
import platform
import shutil
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fieldlab.base.errors import LabFault


@dataclass(frozen=True)
class Tool:
    package: str  # its name in Debian and Ubuntu
    reason: str
    group: str  # "run", "test", "full", or "optional" for what ./lab never installs
    probe: str  # a program's name, or a pattern for an absolute path
    machine: str = ""  # needed only on this architecture

    def is_present(self) -> bool:
        if self.probe.startswith("/"):
            return bool(glob.glob(self.probe))  # noqa: PTH207 (Path.glob takes no absolute pattern)
        return shutil.which(self.probe, path=f"{os.environ.get('PATH', '')}:/usr/sbin") is not None


@cache
def all_tools() -> dict[str, Tool]:
    tools = {}
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        for package, facts in tomllib.loads(path.read_text()).items():
            tool = Tool(package, **facts)
            if tool.machine in ("", platform.machine()):
                tools[package] = tool
    return tools


def require(packages: Iterable[str]) -> None:
    known = all_tools()
    missing = [known[name] for name in dict.fromkeys(packages) if not known[name].is_present()]
    if missing:
        raise LabFault(
            f"missing {', '.join(f'{tool.package} ({tool.reason})' for tool in missing)}. "
            f"Run `apt-get install {' '.join(tool.package for tool in missing)}`; "
            "`fieldlab doctor` lists all that the lab needs"
        )
