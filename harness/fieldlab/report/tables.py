"""A run as tables for people: one for each board, compiler, set of flags and source."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from fieldlab.record.model import Result, Run
from fieldlab.record.speedups import speedups
from fieldlab.report import escaping

SOURCE_MEANINGS = {
    "counter": "cycles from a hardware counter",
    "tsc": "time-stamp ticks, not core cycles",
    "rtl": "cycles of an exact simulation of the RTL",
    "model": "cycles from a timing model, not silicon",
    "published": "figures from a paper, not measured here",
    "synthesis": "resources after placement and routing",
    "estimate": "resources counted before placement",
}
_TEXT_COLUMNS = ("field", "operation", "variant")


def figure(value: float) -> str:
    if abs(value) >= 1000 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 1 else f"{value:.2g}"


@dataclass
class _Table:
    title: str
    lines: dict[tuple[str, str, str], dict[str, str]] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        names = dict.fromkeys(name for cells in self.lines.values() for name in cells)
        return sorted(names, key=lambda name: (name == "image", name != "cycles", name != "speedup"))

    def rows(self) -> Iterator[list[str]]:
        columns = self.columns
        yield [*_TEXT_COLUMNS, *columns]
        for place, cells in self.lines.items():
            yield [*place, *(cells.get(name, "") for name in columns)]


def _title(run: Run, result: Result) -> str:
    models = [board.setup.get("timing_model") for board in run.boards if board.name == result.board]
    meaning = "; ".join(str(part) for part in (SOURCE_MEANINGS[result.source], *models) if part)
    commit = f"commit {run.commit[:12]}{' with local changes' * run.dirty}" if run.commit else ""
    parts = [
        f"{result.board}, source {result.source} ({meaning})",
        f"{result.compiler} {result.flags}".strip(),
    ]
    return "; ".join(
        filter(None, [*parts, f"speedups against {run.baseline}", commit, f"run {str(run.id)[:8]}"])
    )


def _tables(run: Run) -> list[_Table]:
    ratios = {id(speedup.result): speedup.ratio for speedup in speedups(run)}
    failed = {check.cell for check in run.checks if check.verdict == "fail"}
    places = {place: rank for rank, place in enumerate(dict.fromkeys((r.field, r.op) for r in run.results))}
    tables: dict[tuple[str, ...], _Table] = {}
    for result in sorted(run.results, key=lambda result: places[result.field, result.op]):
        key = result.board, result.compiler, result.flags, result.source
        table = tables.get(key) or tables.setdefault(key, _Table(_title(run, result)))
        marks = " (inherited)" * (result.inherited and result.variant != run.baseline)
        marks += " (not constant-time)" * (not result.constant_time) + " (failed)" * (result.cell in failed)
        cells = table.lines.setdefault((result.field, result.op, result.variant + marks), {})
        spread = "" if result.sigma is None else f" ± {figure(result.sigma)}"
        cells[result.metric] = figure(result.value) + spread
        if id(result) in ratios:
            cells["speedup"] = f"{ratios[id(result)]:.2f}×"
        if result.image:
            cells["image"] = result.image[:8]
    return list(tables.values())


def markdown_table(rows: list[list[str]], text_columns: int) -> str:
    """The first row is the header; columns after `text_columns` hold figures."""
    lines = ["| " + " | ".join(map(escaping.markdown, row)) + " |" for row in rows]
    lines.insert(1, "|" + "---|" * text_columns + "--:|" * (len(rows[0]) - text_columns))
    return "\n".join(lines)


def as_markdown(run: Run) -> str:
    parts = []
    for table in _tables(run):
        parts += [
            f"### {escaping.markdown(table.title)}",
            markdown_table(list(table.rows()), len(_TEXT_COLUMNS)),
        ]
    if problems := [check for check in run.checks if check.verdict in ("fail", "error")]:
        rows = [[c.board, c.variant, c.field, c.suite, c.verdict, c.detail[:300]] for c in problems]
        header = ["board", "variant", "field", "suite", "verdict", "detail"]
        parts += ["### Checks that did not pass", markdown_table([header, *rows], len(header))]
    return "\n\n".join(parts or ["No results."]) + "\n"


def _latex_text(text: str) -> str:
    return escaping.latex(text).replace("±", r"$\pm$").replace("×", r"$\times$")


def as_latex(run: Run) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    for table in _tables(run):
        header, *body = ("    " + " & ".join(map(_latex_text, row)) + r" \\" for row in table.rows())
        lines += [
            r"\begin{table}",
            r"  \centering",
            rf"  \caption{{{_latex_text(table.title)}}}",
            rf"  \begin{{tabular}}{{{'l' * len(_TEXT_COLUMNS)}{'r' * len(table.columns)}}}",
            *(r"    \toprule", header, r"    \midrule", *body, r"    \bottomrule"),
            r"  \end{tabular}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"
