"""A Cortex-M4 chip: a folder with a chip.toml and start-up code. docs/boards/porting.md has the keys."""

import hashlib
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from fieldlab.base import paths
from fieldlab.base.cache import cached, digest
from fieldlab.base.errors import UsageError
from fieldlab.base.tomlfile import Name, Table, read_toml, validate

BUILT_IN = (paths.BOARDS / "cortex-m4" / "chips").resolve()
# The chip of the boards in board.toml, whose `setup` describes it.
STM32F407 = BUILT_IN / "stm32f407"

_KIB = 1024
_PAGE_KIB = 4  # of the twin's memory
_PERIPHERALS = range(0x4000_0000, 0x6000_0000)  # by the architecture; memory lies below
_STATIC_KIB = 16  # for the agent's own data, and a little of the variant's
_COMPILED = (".c", ".S", ".s")
_CODE = (*_COMPILED, ".h", ".inc")
_MAX_FILES, _MAX_BYTES = 2000, 64 << 20


def _peripheral(address: int) -> int:
    if address not in _PERIPHERALS:
        raise ValueError(f"{address:#x} is not among the peripherals, at 0x40000000 to 0x5fffffff")
    return address


Register = Annotated[int, AfterValidator(_peripheral)]
Bits = Annotated[int, Field(ge=0, lt=1 << 32)]


class Clock(Table):
    hz: Annotated[int, Field(ge=1_000_000, le=1_000_000_000)]
    wait_states: Annotated[int, Field(ge=0, le=31)]


class Memory(Table):
    base: Annotated[int, Field(ge=0)]
    kib: Annotated[int, Field(ge=_PAGE_KIB, le=32 * _KIB, multiple_of=_PAGE_KIB)]

    @property
    def end(self) -> int:
        return self.base + self.kib * _KIB

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if self.base % (_PAGE_KIB * _KIB):
            raise ValueError(f"its base {self.base:#x} is no multiple of {_PAGE_KIB} KiB")
        if self.end > _PERIPHERALS.start:
            raise ValueError(f"it ends at {self.end:#x}, and memory must lie below {_PERIPHERALS.start:#x}")
        return self


class Ram(Memory):
    name: Name
    executable: bool = True
    slow: bool = False  # as the STM32F407's SRAM2 is


class Line(Table):
    data: Register
    status: Register
    bit: Annotated[int, Field(ge=0)]
    ready_when: Annotated[int, Field(ge=0, le=1)] = 1


class Uart(Table):
    baud: Annotated[int, Field(ge=9600, le=12_000_000)]
    receive: Line
    send: Line
    register_bits: Literal[8, 16, 32] = 32

    def check(self) -> None:
        for key, line in (("uart.receive", self.receive), ("uart.send", self.send)):
            if line.bit >= self.register_bits:
                raise ValueError(
                    f"key '{key}': a register of {self.register_bits} bits has no bit {line.bit}"
                )
            if (line.data | line.status) % (self.register_bits // 8):
                raise ValueError(f"key '{key}': its addresses are not aligned to {self.register_bits} bits")
            if line.data in (self.receive.status, self.send.status):
                raise ValueError(f"key '{key}': {line.data:#x} is given as both data and status")
        if (self.receive.status, self.receive.bit) == (self.send.status, self.send.bit):
            raise ValueError("key 'uart': receive and send wait for the same bit")


class PlatformIo(Table):
    board: str = "A Cortex-M4 board"
    vendor: str = ""
    openocd: list[str] = []  # its own scripts, or the folder's


class FixedBits(Table):
    address: Annotated[Register, Field(multiple_of=4)]
    ones: Bits = 0
    zeros: Bits = 0


class Twin(Table):
    peripherals: Literal["plain", "stm32f4"] = "plain"
    registers: list[FixedBits] = []


class Facts(Table):
    name: Name
    sources: Annotated[list[str], Field(min_length=1)]
    clock: Clock
    flash: Memory
    ram: Annotated[list[Ram], Field(min_length=1, max_length=8)]
    stack_kib: Annotated[int, Field(ge=4)] | None = None
    operands_kib: Annotated[int, Field(ge=8)] | None = None
    uart: Uart
    platformio: PlatformIo = PlatformIo()
    twin: Twin = Twin()

    @property
    def stretches(self) -> list[Ram]:
        """RAM, with each block that adjoins the one listed before it joined to that. Images use the first."""
        joined: list[Ram] = []
        for block in self.ram:
            if joined and joined[-1].end == block.base:
                joined[-1] = joined[-1].model_copy(update={"kib": joined[-1].kib + block.kib})
            else:
                joined.append(block)
        return joined

    def _share(self, thirds: int) -> int:
        """A share of the RAM that static data leaves, in KiB."""
        return thirds * min(32, max(4, (self.stretches[0].kib - _STATIC_KIB) // 3))

    @property
    def stack_bytes(self) -> int:
        return (self.stack_kib or self._share(1)) * _KIB

    @property
    def operand_bytes(self) -> int:
        return (self.operands_kib or self._share(2)) * _KIB

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        self.uart.check()
        blocks = [("flash", self.flash), *((block.name, block) for block in self.ram)]
        for (name, one), (other_name, other) in itertools.combinations(blocks, 2):
            if one.base < other.end and other.base < one.end:
                raise ValueError(f"{name} and {other_name} overlap at {max(one.base, other.base):#x}")
        first, needed = self.stretches[0], (self.stack_bytes + self.operand_bytes) // _KIB + _STATIC_KIB
        if first.kib < needed:
            raise ValueError(
                f"key 'ram': the stack, the operands and {_STATIC_KIB} KiB of static data need {needed} KiB, "
                f"and {first.name} has {first.kib} with what adjoins it"
            )
        if self.twin.peripherals == "stm32f4" and self.flash.base != 0x0800_0000:
            raise ValueError("key 'twin.peripherals': an stm32f4 has its flash at 0x8000000")
        return self


def _c_memory(memory: Memory, executable: bool, slow: bool = False) -> str:
    return f"{{{memory.base:#x}, {memory.kib * _KIB}, {int(executable)}, {int(slow)}}}"


def _c_line(line: Line) -> str:
    return f"{{{line.data:#x}, {line.status:#x}, {line.bit}, {line.ready_when}}}"


def _c_facts(facts: Facts) -> str:
    ram = "".join(f"{_c_memory(each, each.executable)}, " for each in facts.stretches)
    blocks = "".join(f"{_c_memory(each, each.executable, each.slow)}, " for each in facts.ram)
    fixed = "".join(
        f"{{{each.address:#x}, {each.ones:#x}, {each.zeros:#x}}}, " for each in facts.twin.registers
    )
    return f"""\
#include "cortex-m4/chip.h"
static const struct chip_memory ram[] = {{{ram}{{0}}}};
static const struct chip_memory blocks[] = {{{blocks}{{0}}}};
static const struct chip_register registers[] = {{{fixed}{{0}}}};
const struct chip_facts chip_facts = {{
    .name = "{facts.name}", .clock_hz = {facts.clock.hz}, .baud = {facts.uart.baud},
    .flash = {_c_memory(facts.flash, True)}, .ram = ram, .blocks = blocks,
    .receive = {_c_line(facts.uart.receive)}, .send = {_c_line(facts.uart.send)},
    .uart_register_bits = {facts.uart.register_bits},
    .is_stm32f4 = {int(facts.twin.peripherals == "stm32f4")}, .registers = registers,
}};
"""


def _memory_script(facts: Facts) -> str:
    ram = facts.stretches[0]
    return f"""\
MEMORY {{
    FLASH (rx) : ORIGIN = {facts.flash.base:#x}, LENGTH = {facts.flash.kib}K
    RAM (rw) : ORIGIN = {ram.base:#x}, LENGTH = {ram.kib}K
}}
stack_bytes = {facts.stack_bytes};
"""


@dataclass(frozen=True)
class Chip:
    facts: Facts
    code: dict[str, bytes]  # the folder's sources and headers, as they were when it was loaded
    scripts: dict[str, bytes]  # those of OpenOCD's that are the folder's

    @property
    def key(self) -> str:
        """A hash of all that can change a timing: not how it is flashed, nor what the twin pretends."""
        code = {name: hashlib.sha256(content).hexdigest() for name, content in self.code.items()}
        return digest(self.facts.model_dump(exclude={"platformio", "twin"}, exclude_defaults=True), code)

    def _copy(self) -> Path:
        """Builds read the chip from the cache, which a sandbox shows them, and never from its own folder."""
        generated = {"chip_facts.c": _c_facts(self.facts), "memory.ld": _memory_script(self.facts)}
        files = {f"chip/{name}": content for name, content in self.code.items()}
        files |= {name: text.encode() for name, text in generated.items()}

        def write(folder: Path) -> None:
            for name, content in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)

        return cached("text", digest(self.key, generated), write)

    @property
    def facts_source(self) -> Path:
        return self._copy() / "chip_facts.c"

    @property
    def sources(self) -> list[Path]:
        return [self._copy() / "chip" / name for name in self.facts.sources]

    @property
    def linker_scripts(self) -> list[Path]:
        return [self._copy() / "memory.ld", paths.BOARDS / "cortex-m4" / "firmware" / "image.ld"]


def _read_files(folder: Path) -> dict[str, bytes]:
    """Only code and scripts: submitted variants can read the copy."""
    found = list(itertools.islice(folder.rglob("*"), _MAX_FILES + 1))
    wanted = [
        path
        for path in sorted(found)
        if path.suffix in (*_CODE, ".cfg") and path.is_file() and not path.name.startswith(".")
    ]
    if len(found) > _MAX_FILES or sum(path.stat().st_size for path in wanted) > _MAX_BYTES:
        raise UsageError(
            f"{folder}: a chip may have {_MAX_FILES:,} files, with {_MAX_BYTES >> 20} MiB of code"
        )
    try:
        return {str(path.relative_to(folder)): path.read_bytes() for path in wanted}
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from error


def load_chip(folder: Path) -> Chip:
    path = folder / "chip.toml"
    facts = validate(Facts, read_toml(path), str(path))
    files = _read_files(folder)
    for name in facts.sources:
        if str(Path(name)) not in files or not name.endswith(_COMPILED):
            raise UsageError(f"{path}: key 'sources': {name!r} is no C or assembly file within {folder}")
    return Chip(
        facts,
        code={name: content for name, content in files.items() if name.endswith(_CODE)},
        scripts={name: content for name, content in files.items() if name.endswith(".cfg")},
    )
