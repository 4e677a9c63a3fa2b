"""Store run records from files, and send every run that is still waiting in the outbox."""

import argparse
from pathlib import Path

from fieldlab.base.config import load_config
from fieldlab.base.errors import LabFault, UsageError
from fieldlab.store import Store
from fieldlab.store.records import read_record


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="a record written by `run --json`"
    )


def execute(arguments: argparse.Namespace) -> int:
    store = Store(load_config())
    for run in [read_record(path) for path in arguments.files]:
        store.keep(run)
    print(store.deliver())
    return LabFault.exit_status if store.pending() else UsageError.exit_status if store.refused else 0
