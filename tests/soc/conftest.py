import contextlib
from pathlib import Path

import pytest

from fieldlab.base.config import load_config
from fieldlab.boards.driver import driver_for
from fieldlab.boards.facts import load_boards
from fieldlab.boards.link.protocol import Command, unpack_words
from fieldlab.build.image import build_image
from fieldlab.build.layers import compose
from fieldlab.build.toolchain import Toolchain
from fieldlab.build.variants import load_variants
from fieldlab.model.fields import parse_field
from fieldlab.model.workloads.contract import OPERATIONS
from fieldlab.suites.common.bench import Cases, open_bench


class Soc:
    """`soc-virtual` below the level of a run. The default prime is small, so its images build quickly."""

    probe = Path(__file__).parent / "probe"
    small_prime = "2^130-5"

    def __init__(self):
        self.driver = driver_for(load_boards(load_config())["soc-virtual"])

    def image(self, variant, *impls, field=small_prime):
        target = self.driver.board.instruction_set
        composition = compose(load_variants(impls)[variant], parse_field(field), target)
        return build_image(composition, Toolchain(target), self.driver)

    @contextlib.contextmanager
    def bench(self, variant, *impls, field=small_prime):
        with open_bench(self.driver, self.image(variant, *impls, field=field)) as bench:
            yield bench

    @staticmethod
    def watch(bench, operation, mode, *operands):
        """The difference, its place, and the counts by class."""
        staged = bench.stage(Cases.listed(OPERATIONS[operation], [[(each,) for each in operands]]))
        difference, address, *counts = unpack_words(bench.run(staged, Command.WATCH, 0, 1, [mode])[1])
        return difference, bench.image.locate(address), counts


@pytest.fixture
def soc():
    return Soc()
