"""An image: a variant's operations, the agent and a board's own code, linked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fieldlab.base import paths
from fieldlab.base.cache import cached, digest, file_digest, files_digest, folder_of
from fieldlab.base.errors import LabFault, VariantFailure
from fieldlab.build.layers import Composition, Layer
from fieldlab.build.symbols import functions_in, locate
from fieldlab.build.toolchain import Toolchain, compile_object, warning_flags, weaken
from fieldlab.build.units import Unit, units_of
from fieldlab.model.workloads.contract import OPERATIONS

# The agent's own entries in every image's table. It relies on the empty one being first.
EMPTY = "agent_empty"
KNOWN_FRAMES = {"agent_frame_small": 64, "agent_frame_large": 1024}
INIT = "fp_init"

_AGENT_SOURCES = ("agent.c", "call.c", "frame.c", "measure.c", "sweep.c")


class Platform(Protocol):
    """What a board adds to an image."""

    arena_bytes: int

    def board_sources(self) -> list[Path]:
        """Compiled along with the agent, by gcc at -O2 whatever the variant's compiler is."""

    def link_key(self, toolchain: Toolchain, libraries: Sequence[str]) -> str:
        """A hash of whatever else the link reads: scripts, libraries, its flags."""

    def link(
        self, toolchain: Toolchain, objects: Sequence[Path], libraries: Sequence[str], out: Path
    ) -> None:
        """Writes the ELF file `out`, dropping unused sections, and anything else it likes beside it."""


@dataclass(frozen=True)
class Accelerator:
    """A variant's gateware, ready to elaborate."""

    module: str
    sources: list[Path]
    include_dirs: list[Path]
    parameters: dict[str, int]

    @property
    def digest(self) -> str:
        headers = [path for folder in self.include_dirs for path in sorted(folder.glob("*.svh"))]
        return digest(self.module, files_digest([*self.sources, *headers]), self.parameters)


@dataclass(frozen=True)
class Image:
    path: Path  # the ELF file
    build_id: bytes  # what its agent answers with
    functions: list[str]  # its table, in order
    composition: Composition
    toolchain: Toolchain
    objects: list[Path]  # of the variant and the workloads, without the agent
    accelerator: Accelerator | None

    @property
    def sha256(self) -> str:
        return file_digest(self.path)

    def locate(self, address: int) -> str:
        return locate(self.toolchain, self.path, address)


def accelerator_of(composition: Composition) -> Accelerator | None:
    for layer in composition.layers:
        if gateware := layer.variant.manifest.gateware:
            folder, generated = layer.variant.folder, folder_of(layer.generated.files)
            sources = [generated / name for name in layer.generated.files if name.endswith((".sv", ".v"))]
            sources += [folder / name for name in gateware.sources]
            include_dirs = list(dict.fromkeys([generated, *(source.parent for source in sources)]))
            parameters = gateware.parameters | layer.generated.gateware_parameters
            return Accelerator(gateware.module, sources, include_dirs, parameters)
    return None


def _compile_unit(toolchain: Toolchain, unit: Unit) -> Path:
    compiled = compile_object(toolchain, unit.source, unit.flags)
    return (
        weaken(toolchain, compiled, unit.shadowed)
        if unit.shadowed and unit.source.suffix != ".c"
        else compiled
    )


def _check_promises(layer: Layer, defined: set[str], composition: Composition) -> None:
    """Without this, a forgotten definition would quietly time the base's code under the variant's name."""
    name = layer.variant.name
    if absent := sorted((layer.provides - defined) & set(composition.providers)):
        raise VariantFailure(f"{name} lists {', '.join(absent)} under `provides`, but no source defines it")
    if unlisted := sorted((defined & set(OPERATIONS)) - layer.provides):
        raise VariantFailure(f"{name} defines {', '.join(unlisted)}, but does not list it under `provides`")


def _agent_objects(platform: Platform, toolchain: Toolchain) -> list[Path]:
    target = toolchain.target
    sources = [paths.AGENT / name for name in (*_AGENT_SOURCES, f"abi/{target.abi}.S")]
    if not target.has_libc:
        sources.append(paths.AGENT / "freestanding" / "string.c")
    flags = [f"-I{paths.AGENT}", f"-I{paths.BOARDS}", f"-DAGENT_ARENA_BYTES={platform.arena_bytes}u"]
    try:
        return [
            compile_object(Toolchain(target, opt="2"), source, [*flags, *warning_flags()])
            for source in [*sources, *platform.board_sources()]
        ]
    except VariantFailure as error:
        raise LabFault(f"the agent's {error}") from error


def _function_table(functions: Sequence[str], build_id: bytes) -> Path:
    lines = [f"void {name}(void);" for name in functions]
    lines += [
        f"void (*const agent_functions[])(void) = {{{', '.join(functions)}}};",
        f"const __UINT32_TYPE__ agent_function_count = {len(functions)};",
        f"const unsigned char agent_build_id[] = {{{', '.join(map(str, build_id))}}};",
    ]
    return folder_of({"table.c": "\n".join(lines) + "\n"}) / "table.c"


def build_image(composition: Composition, toolchain: Toolchain, platform: Platform) -> Image:
    """One image holds every operation, so that it does not depend on what a run selects."""
    units = units_of(composition)
    objects = [_compile_unit(toolchain, unit) for unit in units]
    functions = [EMPTY, *KNOWN_FRAMES, *composition.providers]
    for layer in composition.layers:
        own = (path for unit, path in zip(units, objects, strict=True) if unit.layer is layer)
        defined = {
            symbol.name for path in own for symbol in functions_in(toolchain, path) if symbol.is_global
        }
        _check_promises(layer, defined, composition)
        functions += [INIT] * (INIT in defined) + [
            figure.function for figure in layer.variant.manifest.figures
        ]
    functions = list(dict.fromkeys(functions))

    libraries = [library for layer in composition.layers for library in layer.variant.manifest.libraries]
    linked = [*_agent_objects(platform, toolchain), *objects]
    key = digest(files_digest(linked), functions, toolchain.banner, platform.link_key(toolchain, libraries))
    build_id = bytes.fromhex(key[:32])

    def link(folder: Path) -> None:
        table = compile_object(Toolchain(toolchain.target, opt="2"), _function_table(functions, build_id))
        platform.link(toolchain, [*linked, table], libraries, folder / "image.elf")

    path = cached("image", key, link) / "image.elf"
    return Image(path, build_id, functions, composition, toolchain, objects, accelerator_of(composition))
