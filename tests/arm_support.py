"""Images for the Arm twins, and a variant that misbehaves on request."""

import subprocess
from functools import cache
from pathlib import Path

from fieldlab.base.config import Config
from fieldlab.boards.arm_twin import build_twin
from fieldlab.boards.chips import STM32F407, load_chip
from fieldlab.build.image import build_image
from fieldlab.build.layers import compose
from fieldlab.model.workloads.contract import OPERATIONS
from fieldlab.run.plan import RunRequest, make_plan
from fieldlab.suites.common.bench import Cases
from support import ROOT

HERE = Path(__file__).parent / "arm"
TWINS = ["m4-virtual", "a8-virtual"]
FIELD = "2^255-19"  # small, so that it compiles quickly

# In the order of tests/arm/tricks/tricks.c.
TRICKS = [
    "nothing", "select", "branch", "branch_to_next", "lookup", "conditional_load", "conditional_store",
    "cancelling_index", "stack_offset", "divide", "late_lookup", "count", "bad_load", "bad_store", "bad_jump",
    "undefined", "overflow", "hang", "sleep", "cold_load", "counter",
]  # fmt: skip


def driver_and_image(board, variant="c-ref", **options):
    """`options` make it a configured board, as in fieldlab.toml."""
    config = Config(document={"board": [{"name": board, **options}]} if options else {})
    request = RunRequest(boards=[board], variants=[variant], fields=[FIELD], suites=["kat"], opts=["Os"],
                         impls=[HERE / "tricks"])  # fmt: skip
    (job,) = make_plan(request, config).jobs
    return job.driver, build_image(
        compose(job.variant, job.field, job.toolchain.target), job.toolchain, job.driver
    )


def stage_trick(bench, trick, values):
    """Case k plays the trick on values[k]."""
    return bench.stage(Cases.listed(OPERATIONS["fp_sub"], [[(v,), (TRICKS.index(trick),)] for v in values]))


def bare_image(folder, source):
    """An STM32F407 image whose reset handler calls `run`; see bare.h."""
    flags = ["-O2", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-nostartfiles"]
    scripts = [f"-T{script}" for script in load_chip(STM32F407).linker_scripts]
    (folder / "bare.c").write_text(f'#include "bare.h"\n{source}\n')
    subprocess.run(
        [
            "arm-none-eabi-gcc",
            *flags,
            f"-I{HERE}",
            *scripts,
            folder / "bare.c",
            "-o",
            folder / "bare.elf",
        ],
        check=True,
    )
    return folder / "bare.elf"


def a8_program(folder, source, *flags):
    (folder / "program.c").write_text(source)
    compiler = ["arm-linux-gnueabihf-gcc", "-O1", "-static", "-mcpu=cortex-a8", "-mfpu=neon", *flags]
    subprocess.run(
        [*compiler, f"-I{ROOT}/boards", folder / "program.c", "-o", folder / "program"], check=True
    )
    return folder / "program"


twin_program = cache(build_twin)


def run_bare(folder, source, stdin="", max_cycles=10**10):
    command = [twin_program("cortex-m4"), bare_image(folder, source), str(max_cycles)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
