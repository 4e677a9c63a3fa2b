"""Code size: what the linker keeps when only some operations are wanted."""

import json
from collections.abc import Sequence
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from fieldlab.base import process
from fieldlab.base.cache import cached, digest, files_digest
from fieldlab.build.image import Image

_UNWINDING = (".ARM.ex", ".eh_frame", ".note")


def _loaded_bytes(path: Path) -> int:
    with path.open("rb") as file:
        return sum(
            section["sh_size"]
            for section in ELFFile(file).iter_sections()
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC
            and section["sh_type"] != "SHT_NOBITS"
            and not section.name.startswith(_UNWINDING)
        )


def code_bytes(image: Image, operations: Sequence[str]) -> int:
    """Code and constants that these operations reach, the variant's libraries included and libc not."""
    toolchain = image.toolchain
    libraries = [name for layer in image.composition.layers for name in layer.variant.manifest.libraries]
    options = [
        *toolchain.target.flags,
        "-nostdlib",
        "-static",
        "-fno-use-linker-plugin",
        f"-Wl,-e,{operations[0]}",
    ]
    options += ["-Wl,--gc-sections,--unresolved-symbols=ignore-all,--noinhibit-exec"]
    options += [f"-Wl,-u,{name}" for name in operations]

    def measure(folder: Path) -> None:
        linked = folder / "linked.elf"
        archives = [f"-l{name}" for name in (*libraries, "gcc")]
        process.run_tool([toolchain.gnu("gcc"), *options, *image.objects, *archives, "-o", linked])
        (folder / "bytes").write_text(json.dumps(_loaded_bytes(linked)))
        linked.unlink()

    key = digest(files_digest(image.objects), options, image.sha256 if libraries else None)
    return int((cached("footprint", key, measure) / "bytes").read_text())
