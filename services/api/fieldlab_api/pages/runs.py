"""The list of runs, and all that is known about one."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from fieldlab.record.model import RunKind
from fieldlab.report.exports import FORMATS
from fieldlab_api import queries
from fieldlab_api.context import Lab
from fieldlab_api.filters import (
    CheckFilter,
    FindingFilter,
    Name,
    Parameters,
    ResultFilter,
    RunFilter,
)
from fieldlab_api.pages import Tab, natural_order, render
from fieldlab_api.schema import Connection, Row

TAB = Tab(50, "Runs", "/runs")
router = APIRouter()

_RUNS_PER_PAGE = 50
_RESULTS_PER_PAGE = 200
_MOST_PROBLEMS = 50
_MOST_BUILDS = 500
Offset = Annotated[int, Field(ge=0, le=10**9)]


class ListView(Parameters):
    board: Name | None = None
    kind: RunKind | None = None
    offset: Offset = 0


class RunView(Parameters):
    board: Name | None = None
    variant: Name | None = None
    field: Name | None = None
    offset: Offset = 0


def _chosen(view: Parameters) -> dict[str, list[str]]:
    return {key: [value] for key, value in view if value and key != "offset"}


@router.get("/runs")
def runs(request: Request, lab: Lab, view: Annotated[ListView, Query()]) -> Response:
    wanted = RunFilter(limit=_RUNS_PER_PAGE, offset=view.offset).changed(**_chosen(view))
    with lab.pool.connection() as connection:
        rows = queries.select(connection, "runs", wanted, "started DESC, seq DESC")
        boards = [
            row["board"] for row in connection.execute("SELECT DISTINCT board FROM store.setup ORDER BY 1")
        ]
    return render(request, "runs.html", view=view, runs=rows, boards=boards, page_rows=_RUNS_PER_PAGE)


def _results(connection: Connection, run: Row, view: RunView) -> list[Row]:
    """By the run's number rather than its id, which lets the database read its rows side by side."""
    where, values = ResultFilter().changed(**_chosen(view)).where()
    rows = connection.execute(
        f"SELECT * FROM lab.results WHERE run_seq = %s AND {where} ORDER BY series_id LIMIT %s OFFSET %s",
        [run["seq"], *values, _RESULTS_PER_PAGE, view.offset],
    ).fetchall()
    found = connection.execute(
        """SELECT series_id, speedup FROM lab.speedups
        WHERE run_seq = %s AND baseline = %s AND series_id = ANY(%s)""",
        [run["seq"], run["baseline"], [row["series_id"] for row in rows if row["metric"] == "cycles"]],
    )
    ratios = {row["series_id"]: row["speedup"] for row in found}
    return [row | {"speedup": ratios.get(row["series_id"])} for row in rows]


def _builds(connection: Connection, checks: CheckFilter) -> list[Row]:
    where, values = checks.where()
    return connection.execute(
        f"""SELECT board, variant, field, compiler, flags, max(image) AS image,
            max(fingerprint) AS fingerprint, json_object_agg(suite, verdict ORDER BY position) AS verdicts
        FROM lab.checks WHERE {where} AND op IS NULL
        GROUP BY board, variant, field, compiler, flags ORDER BY min(position) LIMIT {_MOST_BUILDS}""",
        values,
    ).fetchall()


def _remarks(connection: Connection, checks: CheckFilter) -> list[Row]:
    """What passes and skips had to say, each text once."""
    where, values = checks.where()
    return connection.execute(
        f"""SELECT verdict, suite, detail, count(*), array_agg(DISTINCT variant) AS variants
        FROM lab.checks WHERE {where} AND verdict IN ('pass', 'skip') AND detail <> ''
        GROUP BY verdict, suite, detail ORDER BY verdict DESC, min(position) LIMIT 100""",
        values,
    ).fetchall()


@router.get("/runs/{run_id}")
def run_page(request: Request, lab: Lab, run_id: UUID, view: Annotated[RunView, Query()]) -> Response:
    checks = CheckFilter(run=run_id).changed(**_chosen(view))
    problems = checks.changed(verdict=["fail", "error"], limit=_MOST_PROBLEMS)
    with lab.pool.connection() as connection:
        run = queries.run(connection, run_id)
        builds = _builds(connection, checks)
        values = {
            "problems": queries.select(connection, "checks", problems, "verdict DESC, position"),
            "findings": queries.findings(connection, FindingFilter(run=run_id, limit=_MOST_PROBLEMS)),
            "remarks": _remarks(connection, checks),
            "results": _results(connection, run, view),
        }
    return render(
        request,
        "run.html",
        run=run,
        view=view,
        builds=builds,
        suites=list(dict.fromkeys(suite for build in builds for suite in build["verdicts"])),
        variants=natural_order(each["name"] for each in run["provenance"]["variants"]),
        fields=natural_order(each["name"] for each in run["provenance"]["fields"]),
        formats=FORMATS,
        page_rows=_RESULTS_PER_PAGE,
        most_problems=_MOST_PROBLEMS,
        most_builds=_MOST_BUILDS,
        **values,
    )
