"""Create, list and revoke the service's tokens, on the machine that has its database."""

import argparse
import os
import sys

from fieldlab.base.config import load_config
from fieldlab.base.errors import UsageError
from fieldlab.report.terminal import new_table, plain_console
from fieldlab.store import database_url
from fieldlab.store.service import schema, tokens


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    create = actions.add_parser("create", help="print a new token; only its hash is kept")
    create.add_argument("name", metavar="NAME")
    create.add_argument(
        "--scope",
        action="append",
        choices=tokens.SCOPES,
        help="may be repeated (submit); every token can read",
    )
    create.add_argument("--from-env", metavar="VARIABLE", help="register the secret in this variable instead")
    actions.add_parser("list", help="show every token's name, scopes and state")
    actions.add_parser("revoke", help="make a token useless at once").add_argument("name", metavar="NAME")


def _create(connection: schema.Connection, arguments: argparse.Namespace) -> None:
    given = None
    if arguments.from_env and not (given := os.environ.get(arguments.from_env, "").strip()):
        raise UsageError(f"--from-env: {arguments.from_env} is not set")
    secret = tokens.create(connection, arguments.name, arguments.scope or ["submit"], given)
    news = f"Token '{arguments.name}' is ready."
    if not given:
        print(secret)
        news += " It is not shown again."
    print(news, file=sys.stderr)


def _list(connection: schema.Connection) -> None:
    table = new_table("name", "scopes", "created", "revoked")
    for row in tokens.listed(connection):
        times = (f"{time:%Y-%m-%d %H:%M}" if time else "" for time in (row["created"], row["revoked"]))
        table.add_row(row["name"], ", ".join(row["scopes"]), *times)
    plain_console().print(table)


def execute(arguments: argparse.Namespace) -> int:
    with database_url(load_config()) as url, schema.connect(url) as connection:
        schema.migrate(url)
        if arguments.action == "create":
            _create(connection, arguments)
        elif arguments.action == "revoke":
            tokens.revoke(connection, arguments.name)
            print(f"Token '{arguments.name}' is revoked.", file=sys.stderr)
        else:
            _list(connection)
    return 0
