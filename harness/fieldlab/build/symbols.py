"""The functions in an object file or an image."""

import bisect
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from fieldlab.base import process
from fieldlab.base.cache import cached, digest, file_digest
from fieldlab.build.toolchain import Toolchain


@dataclass(frozen=True)
class Symbol:
    name: str
    address: int
    size: int  # 0 where assembly has no .size
    is_global: bool


@lru_cache(maxsize=256)
def _listed_functions(nm: str, binary: Path, content: str) -> tuple[Symbol, ...]:
    def write_listing(folder: Path) -> None:
        argv = [nm, "--quiet", "--defined-only", "--numeric-sort", "--format=posix", str(binary)]
        (folder / "symbols").write_text(process.run_tool(argv))

    symbols = []
    for line in (cached("symbols", digest(nm, content), write_listing) / "symbols").read_text().splitlines():
        name, kind, address, size, *_ = (*line.split(), "0", "0", "0")
        if kind in "tTW" and not name.startswith(("$", ".L")):
            symbols.append(Symbol(name, int(address, 16), int(size, 16), kind != "t"))
    return tuple(symbols)


def functions_in(toolchain: Toolchain, binary: Path) -> tuple[Symbol, ...]:
    """In order of address."""
    return _listed_functions(toolchain.gnu("nm"), binary, file_digest(binary))


def locate(toolchain: Toolchain, image: Path, address: int) -> str:
    """An address with the function that holds it: `0x8000a3e (fp_mul+0x12)`."""
    thumb_bit = int(toolchain.target.abi == "armv7")
    symbols = functions_in(toolchain, image)
    before = symbols[: bisect.bisect_right(symbols, address, key=lambda symbol: symbol.address & ~thumb_bit)]
    # A local label inside a function has no size; prefer the function around it.
    enclosing = (symbol for symbol in reversed(before) if address < symbol.address + symbol.size)
    symbol = next(enclosing, before[-1] if before and not before[-1].size else None)
    if symbol is None:
        return f"{address:#x}"
    return f"{address:#x} ({symbol.name}+{address - (symbol.address & ~thumb_bit):#x})"
