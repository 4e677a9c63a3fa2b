"""Operation counts, taken by running a variant's own C on this machine with its hooks switched on."""

import platform
from dataclasses import dataclass
from pathlib import Path

from fieldlab.base import process
from fieldlab.base.cache import cached, files_digest
from fieldlab.build.layers import compose
from fieldlab.build.toolchain import Toolchain, compile_object
from fieldlab.build.units import units_of
from fieldlab.build.variants import load_variants
from fieldlab.model.fields import parse_field
from fieldlab.model.targets import all_targets


@dataclass(frozen=True)
class Counts:
    # Whole steps of g-iffm, g-iffm-split32 and mont-split32. An unreduced sum is not an addition.
    integer_products: int
    reductions: int
    additions: int
    subtractions: int
    divisions: int  # calls of BR or IBR
    word_products: int  # of 64 bits, or of their low halves; a split one counts once
    # For IFFM and its baselines, in units of one N x N product and one N + N addition for a prime of N bits.
    # The additions include those that constant time always makes, and none inside a product.
    normalised_products: float
    normalised_additions: float


def operation_counts(variant: str, field: str, sike: bool = False) -> dict[str, Counts]:
    """By operation: fp_mul, fp_sqr, the four ring operations of Fp2 and, if asked, the three of SIKE."""
    prime = parse_field(field)
    target = all_targets()[platform.machine().replace("_", "-")]
    toolchain = Toolchain(target, opt="s")  # it compiles fastest, and the counts are the same
    toolchain.require()
    units = units_of(compose(load_variants()[variant], prime, target))
    objects = [compile_object(toolchain, unit.source, [*unit.flags, "-DIFFM_COUNTING"]) for unit in units]
    # The last unit is a workload's, and sees all the headers.
    flags = [*units[-1].flags, "-DIFFM_COUNTING"]
    if sike:
        flags.append("-DCOUNT_SIKE")
    objects.append(compile_object(toolchain, Path(__file__).resolve().with_name("counter.c"), flags))

    def run(folder: Path) -> None:
        process.run_tool([toolchain.program, "-no-pie", *objects, "-o", folder / "counter"])
        (folder / "counts.txt").write_text(process.run_tool([folder / "counter"]))

    counts, bits = {}, prime.p.bit_length()
    for line in (cached("counts", files_digest(objects), run) / "counts.txt").read_text().splitlines():
        operation, *numbers = line.split()
        products, reductions, sums, differences, divisions, words, area, width = map(int, numbers)
        counts[operation] = Counts(
            products, reductions, sums, differences, divisions, words, area / bits**2, width / bits
        )
    return counts
