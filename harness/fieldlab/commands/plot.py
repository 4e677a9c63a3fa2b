"""Draw a plot for a paper: speedups, or cycles against the prime's size or against memory."""

import argparse
from pathlib import Path

from fieldlab.commands._figures import (
    PLOT_ENDINGS,
    add_filters,
    add_runs,
    checked_ending,
    filters_from,
    setups_from,
)
from fieldlab.report import plots


def configure(parser: argparse.ArgumentParser) -> None:
    add_runs(parser)
    parser.add_argument("--kind", choices=plots.KINDS, default="speedup", help="what to draw (speedup)")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=", ".join(PLOT_ENDINGS))
    add_filters(parser)


def execute(arguments: argparse.Namespace) -> int:
    checked_ending(arguments.out, PLOT_ENDINGS)
    plots.save(plots.plot(setups_from(arguments, filters_from(arguments)), arguments.kind), arguments.out)
    return 0
