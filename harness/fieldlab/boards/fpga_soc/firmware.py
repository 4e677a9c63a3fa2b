"""What the SoC's twin and its real board share: one image, and one account of what affects timing."""

import struct
from collections.abc import Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile

from fieldlab.base import process
from fieldlab.base.cache import digest, file_digest, files_digest
from fieldlab.base.errors import Unsupported, VariantFailure
from fieldlab.boards.driver import Driver
from fieldlab.boards.fpga_soc.design import FOLDER, soc_sources
from fieldlab.build.image import Image
from fieldlab.build.toolchain import Toolchain
from fieldlab.record.model import Setup

BAUD = 1_000_000

_FIRMWARE = FOLDER / "firmware"
_SCRIPT = _FIRMWARE / "link.ld"
_LINK_FLAGS = ("-nostdlib", "-static", "-Wl,--gc-sections,--build-id=none")


def _writes_the_counter(instruction: int) -> bool:
    """A CSR instruction on mcycle or mcycleh. One that sets or clears no bits only reads."""
    opcode, kind, source = instruction & 0x7F, instruction >> 12 & 3, instruction >> 15 & 31
    return opcode == 0x73 and instruction >> 20 in (0xB00, 0xB80) and (kind == 1 or (kind > 1 and source > 0))


def _refuse_counter_writes(image: Image) -> None:
    """The core lets any code set its counter, and on silicon nothing could tell afterwards."""
    with image.path.open("rb") as file:
        text = ELFFile(file).get_section_by_name(".text")
        assert text is not None
        start, code = text["sh_addr"], text.data()
    for index, word in enumerate(struct.unpack_from(f"<{len(code) // 4}I", code)):
        if _writes_the_counter(word):
            address = start + 4 * index
            span = f"--start-address={address}", f"--stop-address={address + 4}"
            if "mcycle" in process.run_tool(
                [image.toolchain.gnu("objdump"), "-d", *span, image.path]
            ):  # no data
                raise VariantFailure(f"writes the cycle counter at {image.locate(address)}")


def flat_binary(image: Image) -> Path:
    """The bytes that go into the RAM, from the reset vector on."""
    _refuse_counter_writes(image)
    return image.path.with_suffix(".bin")


class SocDriver(Driver):
    arena_bytes = 64 * 1024
    has_accelerators = True

    def setup(self) -> Setup:
        return {**super().setup(), "rtl": files_digest(soc_sources())[:12]}

    def board_sources(self) -> list[Path]:
        return [_FIRMWARE / "soc_start.S", _FIRMWARE / "soc_board.c"]

    def link_key(self, toolchain: Toolchain, libraries: Sequence[str]) -> str:
        if libraries:
            raise Unsupported(f"it needs lib{libraries[0]}.a, and the SoC has no libraries")
        return digest(_LINK_FLAGS, file_digest(_SCRIPT))

    def link(
        self, toolchain: Toolchain, objects: Sequence[Path], libraries: Sequence[str], out: Path
    ) -> None:
        command = [toolchain.gnu("gcc"), *toolchain.target.flags, *_LINK_FLAGS, "-T", str(_SCRIPT)]
        done = process.run([*command, *objects, "-lgcc", "-o", out], env={"LC_ALL": "C"})
        if done.returncode:
            raise VariantFailure(f"the image does not link:\n{done.stdout.strip()}")
        process.run_tool([toolchain.gnu("objcopy"), "-O", "binary", out, out.with_suffix(".bin")])
