"""Compilers, and compiling one file."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fieldlab.base import paths, process, tools
from fieldlab.base.cache import cached, digest, entry_path, file_digest, locked, scratch_beside, tree_digest
from fieldlab.base.errors import VariantFailure
from fieldlab.model.targets import Target

COMPILERS = ("gcc", "clang")
OPT_LEVELS = ("0", "1", "2", "3", "s")
DEFAULT_OPT = "3"
COMPILE_SECONDS = 300

# These undo what distributions switch on by default, so that Debian and Ubuntu time the same code.
_UNIFORM_FLAGS = ("-fno-pie", "-fno-stack-protector", "-U_FORTIFY_SOURCE")
_LAYOUT_FLAGS = ("-ffunction-sections", "-fdata-sections", "-fno-asynchronous-unwind-tables")
SANITIZER_FLAGS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g1", "-O1")


@cache
def _version_banner(program: str) -> str:
    return process.run_tool([program, "--version"]).splitlines()[0]


@dataclass(frozen=True)
class Toolchain:
    target: Target
    compiler: str = "gcc"
    opt: str = DEFAULT_OPT
    sanitize: bool = False

    @property
    def program(self) -> str:
        return "clang" if self.compiler == "clang" else self.gnu("gcc")

    def gnu(self, tool: str) -> str:
        return self.target.gnu_prefix + tool

    def require(self) -> None:
        tools.require([*self.target.packages, *["clang"] * (self.compiler == "clang")])

    @property
    def banner(self) -> str:
        return _version_banner(self.program)

    @property
    def label(self) -> str:
        """Name and version, as in the record."""
        versions = re.findall(r"\b\d+\.\d+\.\d+\b", re.sub(r"\(.*?\)", "", self.banner))
        return f"{self.compiler} {versions[0] if versions else self.banner}"

    @property
    def machine_flags(self) -> list[str]:
        own = self.target.clang_flags if self.compiler == "clang" else self.target.gcc_flags
        return [*own, *self.target.flags]

    @property
    def recorded_flags(self) -> str:
        return " ".join([f"-O{self.opt}", *self.target.flags])

    @property
    def flags(self) -> list[str]:
        flags = [*self.machine_flags, f"-O{self.opt}", *_UNIFORM_FLAGS, *_LAYOUT_FLAGS]
        if not self.target.has_libc:
            flags.append(f"-I{paths.AGENT / 'freestanding'}")
        return [*flags, *SANITIZER_FLAGS] if self.sanitize else flags


def warning_flags() -> list[str]:
    """For the lab's own C. Warnings stop the tests' builds, and not a user's with a newer compiler."""
    return ["-Wall", "-Wextra", *["-Werror"] * bool(os.environ.get("FIELDLAB_WERROR"))]


def _read_dependencies(makefile: Path) -> list[str]:
    if not makefile.exists():  # plain assembly is not preprocessed
        return []
    _, _, names = makefile.read_text().replace("\\\n", " ").partition(": ")
    return [re.sub(r"\\([ #])", r"\1", name).replace("$$", "$") for name in re.findall(r"(?:\\ |\S)+", names)]


def _portable(words: Iterable[str | Path]) -> list[str]:
    """Without the lab's own place, so that its checkouts share their objects."""
    return [str(word).replace(f"{paths.RESOURCES}/", "") for word in words]


def _object_entry(key: str, dependencies: Sequence[str]) -> Path:
    files = [paths.RESOURCES / name for name in dependencies]
    return entry_path(
        "object", digest(key, [file_digest(path) if path.is_file() else None for path in files])
    )


def compile_object(toolchain: Toolchain, source: Path, flags: Sequence[str] = ()) -> Path:
    """Compiles unless the source and every header it included last time are unchanged."""
    command = [toolchain.program, *toolchain.flags, f"-ffile-prefix-map={paths.RESOURCES}/=", *flags]
    # The assembler's own .include does not show among the dependencies.
    includes_siblings = source.suffix != ".c" and re.search(rb"\.inc(lude|bin)\b", source.read_bytes())
    content = tree_digest(source.parent) if includes_siblings else file_digest(source)
    key = digest(toolchain.banner, _portable([*command, source]), content)
    name = f"{source.stem}.o"
    listing = entry_path("dependencies", key)
    with locked(listing):
        if listing.exists() and (entry := _object_entry(key, json.loads(listing.read_text()))).is_dir():
            return entry / name
        with scratch_beside(entry_path("object", key)) as scratch:
            outputs = ["-MMD", "-MF", str(scratch / "headers.d")] * (source.suffix != ".s")
            try:
                done = process.run(
                    [*command, *outputs, "-c", source, "-o", scratch / name],
                    timeout=COMPILE_SECONDS,
                    cwd=source.parent,
                    env={"LC_ALL": "C"},
                )
            except process.TimedOut as error:
                raise VariantFailure(f"{source.name} does not compile: {error}") from error
            if done.returncode:
                raise VariantFailure(f"{source.name} does not compile:\n{done.stdout.strip()}")
            dependencies = _portable(
                source.parent / name for name in _read_dependencies(scratch / "headers.d")
            )
            entry = _object_entry(key, dependencies)
            if not entry.is_dir():
                scratch.rename(entry)
        partial = listing.with_suffix(".new")
        partial.write_text(json.dumps(dependencies))
        partial.rename(listing)
    return entry / name


def weaken(toolchain: Toolchain, object_file: Path, symbols: Sequence[str]) -> Path:
    """A copy whose definitions of these symbols give way to others."""
    options = [f"--weaken-symbol={symbol}" for symbol in symbols]

    def copy(folder: Path) -> None:
        process.run_tool([toolchain.gnu("objcopy"), *options, object_file, folder / object_file.name])

    return (
        cached("object", digest(file_digest(object_file), object_file.name, options), copy) / object_file.name
    )
