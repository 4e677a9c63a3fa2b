"""A table, and its three forms: on a terminal, in Markdown and in LaTeX. Every cell stays text in each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import rich.table
from rich import box
from rich.text import Text

from fieldlab.report import escaping

Choice = TypeVar("Choice")
Cell = str | Text  # a Text has a style; of that, Markdown keeps the bold


@dataclass
class Table:
    headers: Sequence[str]
    numeric_from: int | None = None  # the first of the columns that hold figures
    rows: list[Sequence[Cell]] = field(default_factory=list)
    _section_ends: set[int] = field(default_factory=set)

    def add_row(self, *cells: Cell) -> None:
        self.rows.append(cells)

    def add_section(self) -> None:
        """A terminal shows a gap here."""
        self._section_ends.add(len(self.rows))

    def _by_column(self, text: Choice, numeric: Choice) -> list[Choice]:
        count = len(self.headers) if self.numeric_from is None else self.numeric_from
        return [text if index < count else numeric for index in range(len(self.headers))]

    def __rich__(self) -> rich.table.Table:
        table = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for title, is_numeric in zip(self.headers, self._by_column(False, True), strict=True):
            table.add_column(title, justify="right" if is_numeric else "left", overflow="fold")
        for number, row in enumerate(self.rows, 1):
            table.add_row(*row, end_section=number in self._section_ends)
        return table

    def as_markdown(self, escape: Callable[[str], str] = escaping.markdown) -> str:
        def shown(cell: Cell) -> str:
            is_bold = isinstance(cell, Text) and "bold" in str(cell.style)
            return f"**{escape(str(cell))}**" if is_bold else escape(str(cell))

        header, *body = (f"| {' | '.join(map(shown, row))} |" for row in (self.headers, *self.rows))
        return "\n".join([header, "|" + "".join(self._by_column("---|", "--:|")), *body])

    def as_latex(self, caption: str) -> str:
        """It needs the package booktabs."""
        rows = (" & ".join(_latex(str(cell)) for cell in row) for row in (self.headers, *self.rows))
        header, *body = (rf"    {row} \\" for row in rows)
        lines = [
            r"\begin{table}",
            r"  \centering",
            rf"  \caption{{{_latex(caption)}}}",
            rf"  \begin{{tabular}}{{{''.join(self._by_column('l', 'r'))}}}",
            *(r"    \toprule", header, r"    \midrule", *body, r"    \bottomrule"),
            r"  \end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines)


def _latex(text: str) -> str:
    return escaping.latex(text).replace("±", r"$\pm$").replace("×", r"$\times$")


def new_table(*headers: str, numeric_from: int | None = None) -> Table:
    return Table(headers, numeric_from)


def markdown_table(rows: list[list[str]], text_columns: int) -> str:
    """The first row is the header; columns after `text_columns` hold figures."""
    return Table(rows[0], text_columns, list(rows[1:])).as_markdown()
