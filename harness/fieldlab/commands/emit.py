"""Write a variant as headers, sources and a self-test for another project."""

import argparse
import shlex
from pathlib import Path

from fieldlab.base.config import load_config
from fieldlab.base.errors import pick
from fieldlab.boards.facts import load_boards
from fieldlab.build.layers import compose
from fieldlab.commands._selection import add_impls, variants_from
from fieldlab.model.fields import parse_field
from fieldlab.model.operations import Level
from fieldlab.model.workloads.contract import own_contract
from fieldlab.studies.emit.package import check_destination, make_package, try_out, write


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("variant", metavar="VARIANT", help="a variant that needs no accelerator")
    parser.add_argument(
        "--field", required=True, metavar="F", help="a field's name, or a prime as a formula or a number"
    )
    parser.add_argument("--board", default="host", metavar="B", help="gives the instruction set (host)")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder to write")
    parser.add_argument(
        "--with",
        dest="levels",
        action="append",
        default=[],
        choices=[Level.CURVE.value, Level.PROTOCOL.value, *own_contract().workloads],
        help="also emit this group of operations, or this workload's",
    )
    parser.add_argument("--force", action="store_true", help="replace files in DIR that differ")
    add_impls(parser)


def execute(arguments: argparse.Namespace) -> int:
    variant = pick("variant", arguments.variant, variants_from(arguments))
    board = pick("board", arguments.board, load_boards(load_config()))
    composition = compose(variant, parse_field(arguments.field), board.instruction_set)
    package = make_package(composition, arguments.levels)
    check_destination(package, arguments.out, force=arguments.force)
    has_run = try_out(package)
    write(package, arguments.out)
    outcome = "their self-test passes" if has_run else "this machine cannot run their self-test"
    print(f"Wrote {len(package.files)} files to {arguments.out}. They build, and {outcome}. In that folder:")
    print(f"  {shlex.join(package.command)}")
    return 0
