"""List the boards, variants, fields, operations and profiles."""

import argparse

from fieldlab.base.config import load_config
from fieldlab.base.errors import shorten
from fieldlab.boards.driver import checked_boards
from fieldlab.commands._selection import add_impls, contract_from, variants_from
from fieldlab.model.fields import named_fields
from fieldlab.record.model import as_text
from fieldlab.report.table import Table
from fieldlab.report.terminal import new_table, plain_console
from fieldlab.run.profiles import all_profiles


def _boards(_: argparse.Namespace) -> Table:
    table = new_table("board", "target", "source", "description")
    for board in checked_boards(load_config()).values():
        table.add_row(board.name, board.instruction_set.name, board.source, as_text(board.description))
    return table


def _variants(arguments: argparse.Namespace) -> Table:
    table = new_table("variant", "base", "targets", "description")
    for variant in variants_from(arguments).values():
        manifest = variant.manifest
        targets = ", ".join(manifest.targets or ["any"])
        table.add_row(variant.name, manifest.base or "", targets, as_text(manifest.description))
    return table


def _fields(_: argparse.Namespace) -> Table:
    table = new_table("field", "bits", "prime", "use")
    for field in named_fields().values():
        table.add_row(field.name, str(field.p.bit_length()), shorten(field.formula), field.use)
    return table


def _operations(arguments: argparse.Namespace) -> Table:
    groups: dict[tuple[str, str], list[str]] = {}
    for operation in contract_from(arguments).operations.values():
        groups.setdefault((operation.workload, operation.level.value), []).append(operation.name)
    table = new_table("workload", "group", "operations")
    for place, names in groups.items():
        table.add_row(*map(as_text, (*place, " ".join(names))))
    return table


def _profiles(_: argparse.Namespace) -> Table:
    table = new_table("profile", "families", "variants", "fields", "suites", "operations")
    for name, profile in all_profiles().items():
        for each in profile.select:
            lists = (each.families or ["all"], each.variants, each.fields, each.suites, each.ops)
            table.add_row(name, *(" ".join(names) for names in lists))
    return table


_TABLES = {
    "boards": _boards,
    "variants": _variants,
    "fields": _fields,
    "operations": _operations,
    "profiles": _profiles,
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", nargs="?", choices=list(_TABLES), help="only this list")
    add_impls(parser)


def execute(arguments: argparse.Namespace) -> int:
    tables = [make(arguments) for name, make in _TABLES.items() if arguments.what in (None, name)]
    console = plain_console()
    for table in tables:
        console.print(table)
        console.print()
    return 0
