"""A run record on a terminal."""

import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fieldlab.record.model import Check, Result, Run
from fieldlab.record.speedups import speedups, trusted_cycles

SOURCE_MEANINGS = {
    "counter": "cycles from a hardware counter",
    "tsc": "time-stamp ticks, not core cycles",
    "rtl": "cycles of an exact simulation of the RTL",
    "model": "cycles from a timing model, not silicon",
    "synthesis": "a routed design, not silicon",
    "estimate": "Yosys 7-series counts before placement; simulation-only",
}
_VERDICT_STYLES = {"pass": "green", "fail": "bold red", "skip": "yellow", "error": "bold magenta"}
_SUMMARY_METRICS = {"stack_bytes": "stack", "code_bytes": "code", "instructions": "instructions"}

Item = TypeVar("Item")
Key = TypeVar("Key")


def plain_console() -> Console:
    """Treats every string as text, and never folds a table that goes to a file."""
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 240)


def new_table(*headers: str, numeric_from: int | None = None) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(headers):
        is_numeric = numeric_from is not None and index >= numeric_from
        table.add_column(title, justify="right" if is_numeric else "left", overflow="fold")
    return table


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def format_figure(value: float) -> str:
    return (
        f"{value:,.0f}"
        if abs(value) >= 1000 or value == int(value)
        else f"{value:.1f}"
        if value >= 1
        else f"{value:.2g}"
    )


def _board_table(run: Run, results: Sequence[Result], ratios: dict[int, float], trusted: set[int]) -> Table:
    metrics = {result.metric for result in results}
    extras = sorted(each for each in metrics - {"cycles"} if not each.startswith("instructions_"))
    timing = ["cycles", f"speedup vs {run.baseline}"] * ("cycles" in metrics)
    titles = [_SUMMARY_METRICS.get(metric, metric) for metric in extras]
    table = new_table("field", "operation", "variant", *timing, *titles, numeric_from=3)
    for field, of_field in _grouped(results, lambda result: result.field).items():
        for op, of_op in _grouped(of_field, lambda result: result.op).items():
            for variant, figures in _grouped(of_op, lambda result: result.variant).items():
                by_metric = {result.metric: result for result in figures}
                cells = ["", ""][: len(timing)]
                if cycles := by_metric.get("cycles"):
                    spread = "" if cycles.sigma is None else f" ± {format_figure(cycles.sigma)}"
                    ratio = f"{ratios[id(cycles)]:.2f}x" if id(cycles) in ratios else "-"
                    if id(cycles) not in trusted and cycles.value > 0:
                        ratio = "failed"
                    cells = [format_figure(cycles.value) + spread, ratio]
                cells += [
                    format_figure(by_metric[each].value) if each in by_metric else "" for each in extras
                ]
                is_inherited = figures[0].inherited and variant != run.baseline
                marks = " (inherited)" * is_inherited + " (not constant-time)" * (
                    not figures[0].constant_time
                )
                table.add_row(field, op, variant + marks, *cells)
    return table


def _print_results(console: Console, run: Run) -> None:
    ratios = {id(speedup.result): speedup.ratio for speedup in speedups(run)}
    trusted = set(map(id, trusted_cycles(run)))
    models = {board.name: board.setup.get("timing_model") for board in run.boards}
    groups = _grouped(
        run.results, lambda result: (result.board, result.source, result.compiler, result.flags)
    )
    for (board, source, compiler, flags), results in groups.items():
        meaning = "; ".join(str(part) for part in (SOURCE_MEANINGS.get(source), models.get(board)) if part)
        console.print(
            Text(f"{board}: source {source}" + (f" ({meaning})" if meaning else ""), "bold"), soft_wrap=True
        )
        console.print(f"{compiler} {flags}", style="dim", soft_wrap=True)
        console.print(_board_table(run, results, ratios, trusted))
        console.print()


def _where(check: Check, with_compiler: bool) -> list[str]:
    build = [" ".join([check.compiler, *check.flags.split()[:1]])] * with_compiler
    return [check.board, check.variant, check.field, *build]


def _print_checks(console: Console, run: Run) -> None:
    verdicts = [check for check in run.checks if check.op is None]
    suites = list(dict.fromkeys(check.suite for check in verdicts))
    with_compiler = len({(check.compiler.split(" ")[0], check.flags.split(" ")[0]) for check in verdicts}) > 1
    table = new_table("board", "variant", "field", *["compiler"] * with_compiler, *suites)
    for checks in _grouped(verdicts, lambda check: check.cell).values():
        cells = {check.suite: Text(check.verdict, _VERDICT_STYLES[check.verdict]) for check in checks}
        table.add_row(*_where(checks[0], with_compiler), *(cells.get(suite, "") for suite in suites))
    if verdicts:
        console.print(table)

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
    _print_checks(console, run)
    counts = Counter[str](check.verdict for check in run.checks if check.op is None)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in _VERDICT_STYLES if counts[verdict])
    ending = " (interrupted)" if run.interrupted else ""
    console.print(f"\nChecks: {tally or 'none'}. {len(run.results)} results in {run.seconds:.0f} s{ending}.")
