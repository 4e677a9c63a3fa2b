"""Figures that need no board: counts, parameters, code size and synthesis estimates.

Each is named by the first word of a probe, and takes the other words as its arguments.
"""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import gmpy2

from fieldlab.base import paths
from fieldlab.base.config import Config
from fieldlab.boards.driver import driver_for
from fieldlab.boards.facts import load_boards
from fieldlab.boards.fpga_soc import synthesis
from fieldlab.build.footprint import code_bytes
from fieldlab.build.image import Image, build_image
from fieldlab.build.layers import compose
from fieldlab.build.toolchain import Toolchain
from fieldlab.build.variants import load_variants
from fieldlab.model.fields import parse_field
from fieldlab.model.workloads.contract import own_contract
from fieldlab.studies.moduli import census
from fieldlab.studies.moduli.space import parse_space
from fieldlab.suites.common.counting import count_calls


@dataclass(frozen=True)
class Figure:
    value: float
    source: str  # one of the record's, or "exact" for a count
    origin: str


def _count(primes: str, bits: str) -> Figure:
    return Figure(census.count(parse_space(primes, bits)), "exact", "fieldlab moduli count")


@cache
def _iffm(module: str) -> dict[str, Any]:
    return runpy.run_path(str(paths.IMPLS / "iffm" / f"{module}.py"))


def _digits(field: str, what: str) -> Figure:
    found = _iffm("parameters")["general"](parse_field(field).p)
    powers = {name: gmpy2.remove(found.radix, prime)[1] for name, prime in (("twos", 2), ("threes", 3))}
    return Figure(int((powers | vars(found))[what]), "exact", "derived from the prime by g-iffm")


def _operations(variant: str, field: str, operations: str, what: str) -> Figure:
    counts = _iffm("counts")["operation_counts"](variant, field, sike="sike" in operations)
    total = sum(getattr(counts[name], what) for name in operations.split("+"))
    return Figure(total, "exact", f"counted in {variant}")


def _calls(field: str, operation: str) -> Figure:
    """In Alice's key generation, whose calls do not depend on the secret. Fp2 is taken apart into Fp."""
    kinds = {"fp_add": ["fp_add"], "fp_sub": ["fp_sub", "fp_neg"], "fp_mul": ["fp_mul", "fp_sqr"]}
    counted = ["fp_half", "fp_encode", "fp_decode", *(name for names in kinds.values() for name in names)]
    counts = count_calls(own_contract(), parse_field(field), "sidh_keygen_a", counted, [[(0,)]])
    return Figure(
        sum(counts[name] for name in kinds[operation]), "exact", "calls counted in the common ladder"
    )


def _soc_image(variant: str, field: str) -> Image:
    driver = driver_for(load_boards(Config())["soc-virtual"])
    toolchain = Toolchain(driver.board.instruction_set)
    toolchain.require()
    return build_image(
        compose(load_variants()[variant], parse_field(field), toolchain.target), toolchain, driver
    )


def _size(variant: str, field: str, operations: str) -> Figure:
    image = _soc_image(variant, field)
    origin = f"{variant}, {image.toolchain.label} {image.toolchain.recorded_flags}"
    return Figure(code_bytes(image, operations.split("+")), "exact", origin)


def _cells(variant: str, field: str, metric: str) -> Figure:
    accelerator = _soc_image(variant, field).accelerator
    assert accelerator is not None
    return Figure(
        synthesis.estimate(accelerator)[metric], "estimate", f"{variant}, {synthesis.version('yosys')}"
    )


COMPUTED: dict[str, Callable[..., Figure]] = {
    "count": _count,
    "digits": _digits,
    "operations": _operations,
    "calls": _calls,
    "size": _size,
    "cells": _cells,
}
