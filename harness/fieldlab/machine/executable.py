"""A linked, little-endian ELF file, as it lies in memory before it starts."""

import bisect
import struct
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

_FUNCTION, _INDIRECT_FUNCTION, _THREAD_LOCAL = 2, 10, 6
_IRELATIVE = {"EM_X86_64": 37, "EM_386": 42, "EM_ARM": 160, "EM_AARCH64": 1032}


@dataclass(frozen=True)
class Section:
    start: int
    size: int
    data: bytes  # empty for one that starts as zeros
    is_writable: bool

    def read(self, address: int, size: int) -> bytes:
        """Shorter than `size` where the section ends first."""
        offset = address - self.start
        return self.data[offset : offset + size] if self.data else bytes(min(size, self.size - offset))


class Executable:
    """A Thumb function's address is odd, as in a pointer to it."""

    def __init__(self, path: Path) -> None:
        self.sections: list[Section] = []
        self.symbols: dict[str, int] = {}  # a global one wins over a local one of its name
        self.indirect_functions: set[int] = set()  # those that the C library chooses at start-up
        self.indirect_slots: dict[int, int] = {}  # where it leaves its choice, to that function's address
        self._functions: list[tuple[int, str]] = []
        with path.open("rb") as file:
            elf = ELFFile(file)
            relocations: list[RelocationSection] = []
            for section in elf.iter_sections():
                flags = section["sh_flags"]
                if isinstance(section, SymbolTableSection):
                    self._read_symbols(section, elf)
                elif isinstance(section, RelocationSection):
                    relocations.append(section)
                elif flags & SH_FLAGS.SHF_ALLOC and not flags & SH_FLAGS.SHF_TLS and section["sh_size"]:
                    data = b"" if section["sh_type"] == "SHT_NOBITS" else section.data()
                    is_writable = bool(flags & SH_FLAGS.SHF_WRITE)
                    self.sections.append(Section(section["sh_addr"], section["sh_size"], data, is_writable))
            self.sections.sort(key=lambda section: section.start)
            self._starts = [section.start for section in self.sections]
            for table in relocations:
                self._read_slots(table, elf)

    def _read_symbols(self, table: SymbolTableSection, elf: ELFFile) -> None:
        """In bulk: pyelftools takes a third of a second over the symbols of a static C library."""
        names = table.stringtable.data()
        layout = "<IBxHQ8x" if elf.elfclass == 64 else "<II4xBxH"
        for fields in struct.iter_unpack(layout, table.data()):
            if elf.elfclass == 64:
                start, info, section, address = fields
            else:
                start, address, info, section = fields
            name, kind = names[start : names.index(0, start)].decode(errors="replace"), info & 15
            is_global = info >> 4 != 0
            if not name or not section or kind == _THREAD_LOCAL or name.startswith(("$", ".L")):
                continue
            self.symbols[name] = address  # ELF lists the global ones last
            if kind == _INDIRECT_FUNCTION:
                self.indirect_functions.add(address)
            if kind == _FUNCTION or is_global:
                self._functions.append((address & ~1 if elf["e_machine"] == "EM_ARM" else address, name))
        self._functions.sort()

    def _read_slots(self, table: RelocationSection, elf: ELFFile) -> None:
        for relocation in table.iter_relocations():
            if relocation["r_info_type"] == _IRELATIVE.get(elf["e_machine"]):
                slot = relocation["r_offset"]
                in_place = int.from_bytes(self.read(slot, elf.elfclass // 8), "little")
                self.indirect_slots[slot] = relocation["r_addend"] if relocation.is_RELA() else in_place

    def section_at(self, address: int) -> Section | None:
        index = bisect.bisect_right(self._starts, address) - 1
        if index >= 0 and address < self.sections[index].start + self.sections[index].size:
            return self.sections[index]
        return None

    def read(self, address: int, size: int) -> bytes:
        """Shorter than `size` where the section ends first, and empty outside every section."""
        section = self.section_at(address)
        return section.read(address, size) if section else b""

    def locate(self, address: int) -> str:
        """As `fp_mul+0x1c`."""
        index = bisect.bisect_right(self._functions, address, key=lambda function: function[0]) - 1
        if index < 0:
            return hex(address)
        start, name = self._functions[index]
        return f"{name}+{address - start:#x}"
