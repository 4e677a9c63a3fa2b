"""Searching a space on one core."""

import math
from functools import cache
from pathlib import Path

from fieldlab.base import process, tools
from fieldlab.base.cache import cached, digest, file_digest
from fieldlab.boards.linux import cpu_facts
from fieldlab.build.toolchain import warning_flags
from fieldlab.studies.moduli.space import Space

_SOURCE = Path(__file__).with_name("search.c")
_BOX_BITS = 30
_MAX_BOX = 16384


@cache
def program() -> Path:
    """Compiled for this very CPU, to get its widest vectors."""
    tools.require(["gcc", "libc6-dev"])
    command = ["gcc", "-O3", "-march=native", "-ffp-contract=fast", *warning_flags()]
    model, features = cpu_facts(Path("/proc/cpuinfo").read_text())

    def build(folder: Path) -> None:
        process.run_tool([*command, _SOURCE, "-o", folder / "search", "-lm"])

    return cached("moduli", digest(file_digest(_SOURCE), command, model, sorted(features)), build) / "search"


def box_sides(space: Space) -> list[int]:
    """Grows, side by side, the box that adds most entries for each bit that its largest entry gains."""
    sides = [1] * len(space.powers)
    while True:
        largest = math.prod(each.prime ** (side - 1) for each, side in zip(space.powers, sides, strict=True))
        gains = {
            index: math.log((side + 1) / side) / math.log(each.prime)
            for index, (each, side) in enumerate(zip(space.powers, sides, strict=True))
            if side <= each.most - each.least
            and largest * each.prime < 1 << _BOX_BITS
            and each.prime ** (side + 1) < 1 << 32
            and math.prod(sides) // side * (side + 1) <= _MAX_BOX
        }
        if not gains:
            return sides
        sides[max(gains, key=gains.__getitem__)] += 1


def search(space: Space, below: int = 1, plain: bool = False) -> list[int]:
    """Every m in the space with a 32-bit word less than `below`, other than its lowest and its top one."""
    sides = [1] * len(space.powers) if plain else box_sides(space)
    numbers = [below, space.low_bits, space.high_bits]
    for each, side in zip(space.powers, sides, strict=True):
        numbers += [each.prime, each.least, each.most, side]
    output = process.run_tool([program(), "plain" if plain else "boxed", *map(str, numbers)], timeout=86_400)
    return sorted(m for m in (int(line, 16) for line in output.split()) if space.exponents_of(m))
