"""A run record on a terminal."""

import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from fieldlab.record.labels import NOT_REENTRANT
from fieldlab.record.model import Check, Run
from fieldlab.report.figures import toolchain
from fieldlab.report.results import Section, scheme_tables, sections
from fieldlab.report.table import Table, new_table

__all__ = ["new_table", "plain_console", "print_run", "verdict_table"]

_CELL = ("board", "variant", "field")
_VERDICT_STYLES = {"pass": "green", "fail": "bold red", "skip": "yellow", "error": "bold magenta"}
_SUMMARY_METRICS = {
    "stack_bytes": "stack",
    "static_bytes": "static",
    "code_bytes": "code",
    "instructions": "instructions",
}

Item = TypeVar("Item")
Key = TypeVar("Key")


def plain_console() -> Console:
    """Treats every string as text, and never folds a table that goes to a file."""
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 240)


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _brief_table(run: Run, section: Section) -> Table:
    extras = sorted(metric for metric in section.metrics if not metric.startswith("instructions_"))
    timing = ["cycles", f"speedup vs {run.baseline}"] if section.has_cycles else []
    titles = [_SUMMARY_METRICS.get(metric, metric) for metric in extras]
    table = Table(["field", "operation", "variant", *timing, *titles], numeric_from=3)
    for line in section.lines:
        cells = line.place(run.baseline, marks_failure=False)
        if "cycles" in line.figures:
            ratio = f"{line.speedup:.2f}x" if line.speedup else "failed" if line.has_failed else "-"
            cells += [line.figures["cycles"], ratio]
        elif timing:
            cells += ["", ""]
        table.add_row(*cells, *(line.figures.get(metric, "") for metric in extras))
    return table


def _print_results(console: Console, run: Run) -> None:
    for section in sections(run):
        console.print(
            Text(f"{section.board}: source {section.source} ({section.meaning})", "bold"), soft_wrap=True
        )
        console.print(section.toolchain, style="dim", soft_wrap=True)
        console.print(_brief_table(run, section))
        console.print()
        for title, table in scheme_tables(section).items():
            console.print(Text(f"{title}: cycles (speedup vs {run.baseline})", "bold"), table, "", sep="\n")


def _print_labels(console: Console, run: Run) -> None:
    writers = (result for result in run.results if result.method.startswith(NOT_REENTRANT))
    for variant, results in _grouped(writers, lambda result: result.variant).items():
        operations = ", ".join(dict.fromkeys(result.op for result in results))
        console.print(
            f"{variant} is {NOT_REENTRANT}, for writing static data: {operations}\n", soft_wrap=True
        )


def _has_several_toolchains(checks: Iterable[Check]) -> bool:
    return len({toolchain(check.compiler.partition(" ")[0], check.flags) for check in checks}) > 1


def _where(check: Check, with_compiler: bool, keys: Sequence[str] = _CELL) -> list[str]:
    place = [getattr(check, key) for key in keys]
    return [*place, toolchain(check.compiler, check.flags)] if with_compiler else place


def verdict_table(checks: Sequence[Check], keys: Sequence[str] = _CELL) -> Table:
    """A row for each cell and a column for each suite, in the order in which they ran."""
    verdicts = [check for check in checks if check.op is None]
    suites = list(dict.fromkeys(check.suite for check in verdicts))
    with_compiler = _has_several_toolchains(verdicts)
    table = Table([*keys, *(["compiler"] if with_compiler else []), *suites])
    for of_cell in _grouped(verdicts, lambda check: check.cell).values():
        cells = {check.suite: Text(check.verdict, _VERDICT_STYLES[check.verdict]) for check in of_cell}
        table.add_row(*_where(of_cell[0], with_compiler, keys), *(cells.get(suite, "") for suite in suites))
    return table


def _print_checks(console: Console, run: Run) -> None:
    if (table := verdict_table(run.checks)).rows:
        console.print(table)
    with_compiler = _has_several_toolchains(run.checks)
    for verdict in ("skip", "error", "fail"):
        matching = (check for check in run.checks if check.verdict == verdict)
        for detail, checks in _grouped(matching, lambda check: check.detail).items():
            facets = zip(
                *([*_where(each, with_compiler), each.op or each.suite] for each in checks), strict=True
            )
            place = " / ".join(", ".join(dict.fromkeys(names)) for names in facets)
            console.print(
                Text.assemble("\n", (verdict.upper(), _VERDICT_STYLES[verdict]), f" {place}"), soft_wrap=True
            )
            console.print(textwrap.indent(detail, "  "), soft_wrap=True)


def print_run(run: Run) -> None:
    console = plain_console()
    _print_results(console, run)
    _print_labels(console, run)
    _print_checks(console, run)
    counts = Counter[str](check.verdict for check in run.checks if check.op is None)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in _VERDICT_STYLES if counts[verdict])
    ending = " (interrupted)" if run.interrupted else ""
    console.print(f"\nChecks: {tally or 'none'}. {len(run.results)} results in {run.seconds:.0f} s{ending}.")
