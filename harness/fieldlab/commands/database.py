"""Migrate, back up or restore the results database, or give it a read-only role."""

import argparse
import os
from pathlib import Path

from fieldlab.base.config import load_config
from fieldlab.base.errors import UsageError
from fieldlab.store import backup, database_url
from fieldlab.store.service import schema

_PASSWORD = "FIELDLAB_READER_PASSWORD"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("migrate", help="create the schema, or bring it up to date")
    reader = actions.add_parser("reader", help=f"create Grafana's role, with the password in {_PASSWORD}")
    reader.add_argument("name", nargs="?", default="fieldlab_reader", metavar="NAME")
    for name, text in (
        ("backup", "write a consistent copy"),
        ("restore", "fill an empty database from a copy"),
    ):
        actions.add_parser(name, help=text).add_argument("file", type=Path, metavar="FILE")


def _act(url: str, arguments: argparse.Namespace) -> str:
    if arguments.action == "backup":
        return f"Backed up {backup.dump(url, arguments.file):,} runs to {arguments.file}."
    if arguments.action == "restore":
        return f"Restored {backup.restore(url, arguments.file):,} runs from {arguments.file}."
    revision = schema.migrate(url)
    if arguments.action == "migrate":
        return f"The database is at revision {revision}."
    with schema.connect(url) as connection:
        schema.create_reader(connection, arguments.name, os.environ[_PASSWORD])
    return f"The role '{arguments.name}' can read the views of schema lab."


def execute(arguments: argparse.Namespace) -> int:
    if arguments.action == "reader" and not os.environ.get(_PASSWORD):
        raise UsageError(f"set {_PASSWORD} to the role's password")
    with database_url(load_config()) as url:
        print(_act(url, arguments))
    return 0
