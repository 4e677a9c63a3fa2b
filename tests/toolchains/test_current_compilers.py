"""The lab's C under the newest gcc and clang, with warnings as errors. That gcc is for this machine only."""

import functools
import os
import shutil
import subprocess

import pytest

from conda_support import from_conda_forge
from fieldlab.base.cache import folder_of
from fieldlab.base.errors import Unsupported
from fieldlab.boards.arm_twin import twin_libraries
from fieldlab.boards.fpga_soc import verilator
from fieldlab.boards.fpga_soc.design import twin_design
from fieldlab.build.layers import compose
from fieldlab.build.toolchain import Toolchain
from fieldlab.build.units import units_of
from fieldlab.build.variants import load_variants
from fieldlab.kernels import timing
from fieldlab.machine.taint.steps import numbers_header
from fieldlab.model.fields import parse_field
from fieldlab.model.targets import all_targets, native_target
from git_support import git
from support import ROOT, run

pytestmark = [pytest.mark.full, pytest.mark.timeout(3600)]

# Between them they bring in every workload.
FIELDS = ["p434", "sqisign326", "csidh512"]
FIRMWARE = {
    "boards/arm-twin/agent_watch.c": "cortex-m4",
    "boards/cortex-m4/firmware/": "cortex-m4",
    "boards/cortex-m4/chips/": "cortex-m4",
    "boards/cortex-a8/board.c": "cortex-a8",
    "boards/fpga-soc/firmware/": "rv32im",
    "harness/agent/freestanding/": "rv32im",
}
# conda-forge's compilers bring a C library of their own, without the headers of Valgrind and GMP.
SYSTEM_HEADERS = ["-idirafter/usr/include", f"-idirafter/usr/include/{native_target().gnu_prefix[:-1]}"]
STRICT = ["-Wall", "-Wextra", "-Werror"]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return from_conda_forge(tmp_path_factory.mktemp("conda") / "compilers", "gcc", "gxx", "clang")


@pytest.fixture(params=["gcc", "clang"])
def compiler(request):
    return request.param


def complaints(programs, toolchain, source, flags):
    headers = SYSTEM_HEADERS if toolchain.target == native_target() else []
    command = [programs / toolchain.compiler, *toolchain.flags, *flags, *headers, *STRICT]
    done = subprocess.run(
        [*command, "-c", source, "-o", "out.o"], capture_output=True, text=True, check=False
    )
    return [done.stderr] if done.returncode else []


def tracked_c(*folders):
    return [ROOT / name for name in git(ROOT, "ls-files", *folders).splitlines() if name.endswith(".c")]


def units(variant, field, target):
    try:
        return units_of(compose(variant, parse_field(field), target))
    except Unsupported:
        return []


@functools.cache
def contract_flags(target_name):
    *_, topmost = units(load_variants()["c-ref"], "p434", all_targets()[target_name])
    return [f"-I{folder}" for folder in topmost.include_dirs]


def test_a_warning_is_a_complaint(programs, compiler, tmp_path):
    (tmp_path / "planted.c").write_text("int f(int unused) { return 0; }\n")
    (found,) = complaints(programs, Toolchain(native_target(), compiler), "planted.c", [])
    assert "unused" in found


def test_variants_and_workloads(programs, compiler):
    """A committed file is compiled for the first variant that uses it, and a generated one for each."""
    others = [all_targets()[name] for name in ("cortex-m4", "cortex-a8", "rv32im")]
    variants, seen, found = load_variants(), set(), []
    for variant in [variants["c-ref"], *variants.values()]:
        manifest = variant.manifest
        fields = (
            FIELDS if variant.name == "c-ref" else (manifest.home_fields or manifest.fields or FIELDS)[:1]
        )
        for target in [native_target(), *others] if compiler == "clang" else [native_target()]:
            for unit in [unit for field in fields for unit in units(variant, field, target)]:
                key = unit.source, target.word_bits
                if key not in seen:
                    seen.add(key)
                    found += complaints(programs, Toolchain(target, compiler), unit.source, unit.flags)
    assert not found, "\n".join(found)
    if compiler == "clang":
        missed = set(tracked_c("impls", "workloads")) - {source for source, _ in seen}
        assert missed <= {ROOT / "impls/iffm/counter.c"}


def test_the_agent_the_boards_the_twins_and_the_studies(programs, compiler):
    flags = [f"-I{ROOT / 'boards'}", f"-I{ROOT / 'harness/agent'}", "-O2", "-DAGENT_ARENA_BYTES=65536u"]
    flags += [f"-isystem{library.with_name('include')}" for library in twin_libraries()]
    generated = {"timing_rules.h": timing.c_header(), "numbers.h": numbers_header()}
    flags.append(f"-I{folder_of(generated)}")
    found = []
    for source in tracked_c("boards", "harness"):
        names = [name for place, name in FIRMWARE.items() if source.is_relative_to(ROOT / place)]
        target = all_targets()[names[0]] if names else native_target()
        if compiler == "clang" or target == native_target():
            found += complaints(
                programs, Toolchain(target, compiler), source, [*flags, *contract_flags(target.name)]
            )
    assert not found, "\n".join(found)


def test_the_socs_twin(programs, tmp_path):
    """The lab builds it without warnings, since it shares a file with what Verilator writes."""
    options = [*verilator._TRANSLATION, "-Wno-lint", "-Wno-style", "--Mdir", tmp_path]
    subprocess.run(verilator._verilator(twin_design(), options), check=True)
    folders = [tmp_path, verilator._includes(), verilator._includes() / "vltstd"]
    flags = [*(f"-isystem{folder}" for folder in folders), f"-I{ROOT / 'harness/agent'}", *STRICT]
    subprocess.run(
        [programs / "g++", "-O2", *flags, "-c", ROOT / "boards/fpga-soc/twin/main.cpp"], check=True
    )


@pytest.mark.parametrize(
    ("compiler", "board"),
    [("gcc", "host"), ("clang", "host"), ("clang", "m4-virtual"), ("clang", "a8-virtual")],
)
def test_portable_c_stays_right_and_constant_time(programs, compiler, board, tmp_path):
    """The new compiler makes the objects, and the system's links them."""
    name = Toolchain(native_target(), compiler).program
    headers = " ".join(SYSTEM_HEADERS) if board == "host" else ""
    (tmp_path / name).write_text(
        '#!/bin/sh\ncase " $* " in *" -c "* | *" --version "*)\n'
        f'    exec {programs / compiler} {headers} "$@"\nesac\n'
        f'exec {shutil.which(name)} "$@"\n'
    )
    (tmp_path / name).chmod(0o755)
    variants = ["c-ref", "g-iffm"] if board == "host" else ["c-ref"]  # g-iffm has code for 64-bit words
    selection = {"variant": variants, "field": "p434", "op": ["fp_add", "fp_sub", "fp_mul", "fp_cswap"]}
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    outcome = run(board=board, compiler=compiler, suite=["kat", "ct"], env=path, **selection)
    outcome.assert_all_passed()
    version = subprocess.check_output([programs / compiler, "-dumpversion"], text=True).strip()
    assert outcome.check(suite="kat", variant="c-ref")["compiler"].startswith(f"{compiler} {version}")
