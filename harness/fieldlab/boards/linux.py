"""What the boards that run Linux share: the agent is a static executable."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from fieldlab.base import paths, process
from fieldlab.base.cache import digest, files_digest
from fieldlab.base.errors import Unsupported, VariantFailure
from fieldlab.boards.driver import Driver
from fieldlab.build.toolchain import SANITIZER_FLAGS, Toolchain

HOST_FOLDER = paths.BOARDS / "host"


def cpu_facts(cpuinfo: str) -> tuple[str, frozenset[str]]:
    """The model and the features of the first processor in the text of /proc/cpuinfo."""
    first = dict(re.findall(r"^(.+?)\s*: *(.*)$", cpuinfo.split("\n\n")[0], re.MULTILINE))
    # A hypervisor may give every generation one name, so the numbers belong to the model.
    keys = ("cpu family", "model", "stepping", "CPU implementer", "CPU part", "CPU revision")
    numbers = ", ".join(f"{key} {first[key]}" for key in keys if key in first)
    features = first.get("flags") or first.get("Features", "")
    return f"{first.get('model name', 'unnamed')} ({numbers})", frozenset(features.split())


@cache
def _static_library(gcc: str, name: str) -> Path:
    return Path(process.run_tool([gcc, f"-print-file-name=lib{name}.a"]).strip())


def _link_command(toolchain: Toolchain) -> list[str]:
    # A static image runs on any board as it is, and its hash covers the libraries it calls. The sanitizers
    # need their own compiler's run-time and the dynamic loader.
    if toolchain.sanitize:
        return [toolchain.program, *toolchain.machine_flags, *SANITIZER_FLAGS, "-no-pie", "-Wl,--gc-sections"]
    return [toolchain.gnu("gcc"), *toolchain.target.flags, "-static", "-Wl,--gc-sections,-z,noexecstack"]


class LinuxDriver(Driver):
    arena_bytes = 1 << 20

    def board_sources(self) -> list[Path]:
        names = "linux.c", "perf.c", "counter_guard.c", "fences.c", "interrupts.c"
        return [HOST_FOLDER / name for name in names]

    def link_key(self, toolchain: Toolchain, libraries: Sequence[str]) -> str:
        archives = {name: _static_library(toolchain.gnu("gcc"), name) for name in (*libraries, "c")}
        for name, archive in archives.items():
            if not archive.is_absolute():
                raise Unsupported(f"it needs lib{name}.a, which is not installed for {toolchain.target.name}")
        return digest(_link_command(toolchain), files_digest(archives.values()))

    def link(
        self, toolchain: Toolchain, objects: Sequence[Path], libraries: Sequence[str], out: Path
    ) -> None:
        command = [*_link_command(toolchain), *map(str, objects), *(f"-l{name}" for name in libraries)]
        done = process.run([*command, "-o", out], env={"LC_ALL": "C"})
        if done.returncode:
            raise VariantFailure(f"the image does not link:\n{done.stdout.strip()}")
