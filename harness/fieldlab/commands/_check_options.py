"""The options that a check has wherever it runs."""

import argparse
from pathlib import Path

from fieldlab.unattended.check.output import DEFAULT_FOLDER


def add_check_options(parser: argparse.ArgumentParser) -> None:
    for name, metavar, text in (
        ("field", "F", "a field's name or a prime (each variant's first home field); may be repeated"),
        ("op", "OP", "an operation or a group (those that the change affects); may be repeated"),
    ):
        parser.add_argument(f"--{name}", action="append", default=[], metavar=metavar, help=text)
    parser.add_argument(
        "--out", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help="where the report goes (%(default)s)"
    )
