"""The files that a compilation read, and those that it would have read instead had they existed."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from fieldlab.base import paths, sandbox

_ASSEMBLER_INCLUDE = re.compile(rb"\.inc(lude|bin)\b", re.IGNORECASE)
_QUOTED = re.compile(rb"""(?=["']([^"'\\\n\0]{1,255})\\?["'])""")


def could_be_read(path: Path) -> bool:
    """A submitted source may name any file, and what its tools could not see stays unread out here too."""
    if not os.path.isfile(path):  # noqa: PTH113 (it takes a name of any length)
        return False
    if (box := sandbox.for_next_child()) is None:
        return True
    real = path.resolve()
    lab = paths.AGENT, paths.BOARDS, paths.IMPLS, paths.WORKLOADS, paths.cache_directory()
    roots = [*lab, *box.trees, *map(Path, ("/usr", *box.limits.readable))]
    is_mounted = any(map(real.is_relative_to, roots))
    return is_mounted and not any(real.is_relative_to(hidden) for hidden in box.masked)


def from_rule(rule: str) -> list[str]:
    """The prerequisites of a Makefile rule."""
    _, _, names = rule.replace("\\\n", " ").partition(": ")
    return [re.sub(r"\\([ #])", r"\1", name).replace("$$", "$") for name in re.findall(r"(?:\\ |\S)+", names)]


def search_path(source: Path, flags: Sequence[str]) -> list[Path]:
    return [source.parent, *(source.parent / flag[2:] for flag in flags if flag.startswith("-I"))]


def assembler_includes(files: Iterable[Path]) -> bool:
    return any(_ASSEMBLER_INCLUDE.search(path.read_bytes()) for path in files)


def named_in(text: bytes, folders: Sequence[Path]) -> set[Path]:
    """For a tool that does not say what it read: every file that a string in the text names, and so on."""
    found: set[Path] = set()
    texts = [text]
    while texts:
        for name in set(_QUOTED.findall(texts.pop())):
            for path in (folder / os.fsdecode(name) for folder in folders):
                if path not in found and could_be_read(path):
                    found.add(path)
                    texts.append(path.read_bytes())
    return found


def with_rivals(read: Iterable[Path], folders: Sequence[Path]) -> list[Path]:
    """A file that appears under the same name elsewhere on the search path may take a file's place."""
    files = set(read)
    names = {path.relative_to(folder) for path in files for folder in folders if path.is_relative_to(folder)}
    return sorted(files | {folder / name for folder in folders for name in names})


def gateware_includes(sources: Iterable[Path], folders: Sequence[Path]) -> list[Path]:
    """What SystemVerilog takes with `include or $readmem, other than the .svh files in those folders."""
    named = set[Path]()
    for source in sources:
        text = b"\n".join(re.findall(rb"(?:`include|`define|\$readmem)[^\n]*", source.read_bytes()))
        named |= named_in(text, [source.parent, *folders])
    return sorted(path for path in named if not (path.suffix == ".svh" and path.parent in folders))
