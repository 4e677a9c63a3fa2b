"""The twins' modules, each a C file with its header, depend on each other one way only."""

import re
import shutil
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest

from support import ROOT


def order_of_modules(boards):
    needs = defaultdict(set)
    for path in [*boards.glob("arm-twin/*.[ch]"), *boards.glob("cortex-*/twin/*.[ch]")]:
        module = path.with_suffix("")
        for name in re.findall(r'#include "(.+)\.h"', path.read_text()):
            needs[module] |= {(boards if "/" in name else path.parent) / name} - {module}
    return [module.name for module in TopologicalSorter(needs).static_order()]


def test_no_module_depends_on_itself():
    order = order_of_modules(ROOT / "boards")
    chain = ["cpu", "memory", "blocks", "watch", "machine", "requests"]
    assert [name for name in order if name in chain] == chain


def test_a_planted_circle_is_found(tmp_path):
    memory = shutil.copytree(ROOT / "boards/arm-twin", tmp_path / "arm-twin") / "memory.c"
    memory.write_text('#include "machine.h"\n' + memory.read_text())
    with pytest.raises(CycleError):
        order_of_modules(tmp_path)
