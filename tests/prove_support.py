"""Small programs for the prover, without the rest of the lab."""

import shutil
import subprocess

import pytest

from fieldlab.machine.proof.claims import Claim, Layout, Parameter, Program
from fieldlab.model.targets import all_targets

FIRST = Program((("input", 0, 0),), (0,))
SUM = Program((("input", 0, 0), ("input", 1, 0), ("+", 0, 1)), (2,))
DIFFERENCE = Program((("input", 0, 0), ("input", 1, 0), ("-", 0, 1)), (2,))
PRODUCT = Program((("input", 0, 0), ("input", 1, 0), ("*", 0, 1)), (2,))


def link(folder, target, source, suffix=".s", flags=()):
    """An executable with nothing but this source in it."""
    target = all_targets()[target]
    compiler = f"{target.gnu_prefix}gcc"
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    path = folder / f"program{suffix}"
    path.write_text(source + "\n")
    options = [*target.flags, *flags, "-nostdlib", "-static", "-fno-pie", "-Wl,-e,0,-z,noexecstack"]
    done = subprocess.run(
        [compiler, *options, path, "-o", folder / "program"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return folder / "program"


def claim(function, layout: Layout, program, inputs="ab"):
    """Of function(out, a, b), whose operands may coincide."""
    out = Parameter("out", layout, is_input=False, is_output=True)
    parameters = (out, *(Parameter(name, layout) for name in inputs))
    pairs = tuple((i, j) for j in range(len(parameters)) for i in range(j))
    return Claim(function, parameters, (((), program),), pairs)
