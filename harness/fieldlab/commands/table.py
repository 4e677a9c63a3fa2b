"""Write a table for a paper: variants against primes or operations, from one run or several."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from fieldlab.commands._figures import add_filters, add_runs, checked_ending, filters_from, setups_from
from fieldlab.report.paper import KEYS, Tables


def configure(parser: argparse.ArgumentParser) -> None:
    add_runs(parser)
    parser.add_argument("--rows", choices=KEYS, metavar="KEY", help=f"{', '.join(KEYS)} (variant)")
    parser.add_argument(
        "--columns", choices=KEYS, metavar="KEY", help="likewise (field, or op if there is one field)"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help=".tex, .md, .csv or .html (Markdown on standard output)"
    )
    add_filters(parser)
    parser.epilog = "It shows cycles, unless --metric names others. Each setup gets its own table."


def execute(arguments: argparse.Namespace) -> int:
    ending = checked_ending(arguments.out, (".tex", ".md", ".csv", ".html")) if arguments.out else ".md"
    wanted = filters_from(arguments) | {"metric": arguments.metric or ["cycles"]}
    tables = Tables(setups_from(arguments, wanted), arguments.rows, arguments.columns)
    writers: dict[str, Callable[[], str]] = {
        ".tex": lambda: tables.as_latex(arguments.out.stem),
        ".md": tables.as_markdown,
        ".csv": tables.as_csv,
        ".html": lambda: tables.as_html(arguments.out.stem),
    }
    content = writers[ending]().encode()
    if arguments.out:
        arguments.out.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)
    return 0
