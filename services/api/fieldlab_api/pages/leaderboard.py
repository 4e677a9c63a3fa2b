"""The heat map: for each board, variants against fields, or against the operations of one field."""

from dataclasses import dataclass
from statistics import geometric_mean
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from fieldlab_api import queries
from fieldlab_api.context import Lab
from fieldlab_api.filters import HistoryFilter, Name, Parameters, SpeedupFilter
from fieldlab_api.pages import Tab, natural_order, render
from fieldlab_api.pages.choices import (
    ENVIRONMENT,
    MEASURED,
    choices,
    environments,
    narrowed_to,
    preferred,
    rows_of,
)
from fieldlab_api.schema import Connection, Row, one

TAB = Tab(10, "Leaderboard", "/")
router = APIRouter()

_ALL = "all"
_MOST_CELLS = 10_000
_COLUMNS = (
    *ENVIRONMENT,
    *("series_id", "variant", "field", "op", "value", "sigma", "failed", "inherited", "constant_time"),
    *("run", "commit", "dirty", "image"),
)


class View(Parameters):
    board: Name | None = None
    field: Name | None = None
    op: Name | None = None
    baseline: Name | None = None
    setup: Name | None = None
    compiler: Name | None = None
    flags: Name | None = None


@dataclass
class HeatMap:
    environment: Row
    others: list[Row]
    columns: list[str]
    cells: dict[tuple[str, str], Row]  # by variant and column
    failures: dict[tuple[str, str], Row]  # by variant and field
    leak_checked: set[str]  # variants that passed `ct` on every field shown

    @property
    def variants(self) -> list[str]:
        """Fastest first, by the geometric mean of their speedups."""
        ratios: dict[str, list[float]] = {variant: [] for variant, _ in (*self.cells, *self.failures)}
        for (variant, _), cell in self.cells.items():
            ratios[variant] += [cell["speedup"]] if cell["speedup"] else []
        return sorted(ratios, key=lambda variant: (-geometric_mean(ratios[variant] or [1e-9]), variant))

    @property
    def fastest(self) -> dict[str, str]:
        """For each column. Inheriting an operation from the winner is no win."""
        rivals = [(key, cell) for key, cell in self.cells.items() if cell["speedup"]]
        rivals.sort(key=lambda rival: rival[1]["speedup"] * (0.97 if rival[1]["inherited"] else 1))
        return {column: variant for (variant, column), _ in rivals}


def _proved(connection: Connection, images: list[str]) -> set[tuple[str, str]]:
    """Each image with each operation that the standing run of `prove` proved of that very image."""
    rows = connection.execute(
        """SELECT l.image, k.op
        FROM store.latest_check l JOIN store."check" k USING (build_id, run_seq, suite)
        WHERE suite = 'prove' AND k.verdict = 'pass' AND k.op IS NOT NULL AND l.image = ANY(%s)""",
        [list(set(images))],
    )
    return {(row["image"], row["op"]) for row in rows}


def _figures(connection: Connection, wanted: HistoryFilter, baseline: str) -> list[Row]:
    against = SpeedupFilter().changed(
        **wanted.model_dump(include={*ENVIRONMENT, "field", "op", "limit"}), baseline=baseline
    )
    ratios = queries.select(connection, "leaderboard", against, "1", "series_id, speedup, same_run")
    by_series, unrated = {row["series_id"]: row for row in ratios}, {"speedup": None, "same_run": True}
    figures = queries.select(connection, "latest", wanted, "series_id", ", ".join(_COLUMNS))
    proved = _proved(connection, [row["image"] for row in figures if row["image"]])
    return [
        row | by_series.get(row["series_id"], unrated) | {"proved": (row["image"], row["op"]) in proved}
        for row in figures
    ]


def _verdicts(connection: Connection, wanted: HistoryFilter) -> list[Row]:
    where, values = wanted.where("op", "metric", "source")
    return connection.execute(
        f"""SELECT board, setup, compiler, flags, variant, field, suite, verdict, run FROM lab.verdicts
        WHERE {where} AND (verdict = 'fail' OR (suite, verdict) = ('ct', 'pass'))""",
        values,
    ).fetchall()


def _heat_map(shown: Row, known: list[Row], figures: list[Row], verdicts: list[Row], axis: str) -> HeatMap:
    figures, verdicts = rows_of(shown, figures), rows_of(shown, verdicts, ENVIRONMENT[:-1])
    failures = {(row["variant"], row["field"]): row for row in verdicts if row["verdict"] == "fail"}
    passed = {(row["variant"], row["field"]) for row in verdicts if row["verdict"] == "pass"}
    unchecked = {row["variant"] for row in figures if (row["variant"], row["field"]) not in passed}
    columns = list(dict.fromkeys(row[axis] for row in figures))
    return HeatMap(
        shown,
        [each for each in known if each is not shown],
        natural_order(columns) if axis == "field" else columns,
        {(row["variant"], row[axis]): row for row in figures},
        failures,
        {row["variant"] for row in figures} - unchecked - {variant for variant, _ in failures},
    )


def heat_maps(connection: Connection, wanted: HistoryFilter, view: View) -> list[HeatMap]:
    known = environments(connection, wanted)
    shown = [environment for each in known.values() if (environment := _chosen(each, view))]
    if not shown:
        return []
    wanted = wanted.changed(**narrowed_to(shown), limit=_MOST_CELLS)
    figures, verdicts = _figures(connection, wanted, view.baseline or ""), _verdicts(connection, wanted)
    axis = "field" if len(wanted.op) == 1 else "op"
    return [_heat_map(each, known[each["board"]], figures, verdicts, axis) for each in shown]


def _chosen(known: list[Row], view: View) -> Row | None:
    asked = view.model_dump(include={"setup", "compiler", "flags"}, exclude_none=True)
    return next((each for each in known if asked.items() <= each.items()), None)


@router.get("/")
def leaderboard(request: Request, lab: Lab, view: Annotated[View, Query()]) -> Response:
    timings = HistoryFilter(metric=["cycles"]).changed(source=MEASURED)
    with lab.pool.connection() as connection:
        menus = choices(connection, timings)
        view.op = view.op or (_ALL if view.field else preferred(menus.ops, "fp_mul"))
        view.baseline = view.baseline or preferred(menus.variants, "c-ref")
        if view.op == _ALL:
            view.field = view.field or preferred(menus.fields, "p434")
        wanted = timings.changed(
            board=[view.board] if view.board else [],
            field=[view.field] if view.field else [],
            op=[] if view.op == _ALL else [view.op],
        )
        maps = heat_maps(connection, wanted, view)
        lab_state = one(
            connection,
            """SELECT EXISTS (SELECT FROM lab.runs) AS has_runs,
            (SELECT count(*) FROM store.finding WHERE status = 'open') AS open_findings""",
        )
    return render(request, "leaderboard.html", view=view, menus=menus, maps=maps, **lab_state)
