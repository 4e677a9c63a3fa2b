"""Check the variants that a change affects, and compare them with the merge base and the best."""

import argparse
from pathlib import Path

from fieldlab.base import paths
from fieldlab.base.config import load_config
from fieldlab.base.errors import INTERRUPTED
from fieldlab.commands._check_options import add_check_options
from fieldlab.commands._selection import add_workloads
from fieldlab.unattended.check.output import clear_folder, publish
from fieldlab.unattended.check.planning import CheckRequest
from fieldlab.unattended.check.running import run_check


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="DIR",
        help="a variant or a workload, a folder of variants, or a checkout of fieldlab (the current one)",
    )
    parser.add_argument(
        "--board",
        action="append",
        default=[],
        metavar="B",
        help="a board (host and virtual); may be repeated",
    )
    add_check_options(parser)
    add_workloads(parser)
    parser.add_argument("--base", metavar="REV", help="the branch that the change is for (the main branch)")
    parser.add_argument("--no-sandbox", action="store_true", help="for code that you trust")


def _default_folder() -> Path:
    here = Path.cwd()
    is_elsewhere_in_checkout = here.is_relative_to(paths.RESOURCES) and not any(
        [*here.glob("variant.toml"), *here.glob("*/variant.toml")]
    )
    return paths.RESOURCES if is_elsewhere_in_checkout else here


def execute(arguments: argparse.Namespace) -> int:
    config = load_config()
    clear_folder(arguments.out)
    request = CheckRequest(arguments.board, arguments.field, arguments.op, arguments.workloads)
    folder = arguments.folder or _default_folder()
    report, run = run_check(folder, arguments.base, request, config, sandboxed=not arguments.no_sandbox)
    publish(report, arguments.out)
    (arguments.out / "run.json").write_text(run.model_dump_json(indent=1) + "\n")
    return INTERRUPTED if run.interrupted else report.exit_status
