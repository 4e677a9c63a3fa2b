"""One operation's figures over time, with their spread and the findings among them."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from fieldlab.report.figures import SOURCE_MEANINGS
from fieldlab_api import queries
from fieldlab_api.context import Lab
from fieldlab_api.filters import FindingFilter, HistoryFilter, Name, Parameters
from fieldlab_api.pages import Tab, render
from fieldlab_api.pages.choices import choices, preferred
from fieldlab_api.schema import Connection, Row

TAB = Tab(20, "History", "/history")
router = APIRouter()

_MOST_FINDINGS = 100


class View(Parameters):
    board: Name | None = None
    field: Name | None = None
    op: Name | None = None
    variant: Name | None = None
    metric: Name | None = None
    days: Annotated[int, Field(ge=1, le=10_000)] | None = None
    tracked: bool = False


def _lines(connection: Connection, wanted: HistoryFilter) -> list[Row]:
    """One row a series. A point is [run's number, value, sigma, failed]."""
    where, values = wanted.where()
    return connection.execute(
        f"""SELECT min(variant) AS variant, min(setup) AS setup, min(compiler) AS compiler,
            min(flags) AS flags, min(source) AS source,
            json_agg(json_build_array(run_seq, value, sigma, failed) ORDER BY started) AS points
        FROM lab.history WHERE {where} GROUP BY series_id ORDER BY 1, series_id""",
        values,
    ).fetchall()


def _runs(connection: Connection, lines: list[Row]) -> dict[int, list[Any]]:
    numbers = list({point[0] for line in lines for point in line["points"]})
    rows = connection.execute(
        """SELECT seq, id::text, to_char(started, 'YYYY-MM-DD HH24:MI:SS') AS time,
            left(commit, 10) AS commit, tracked
        FROM lab.runs WHERE seq = ANY(%s)""",
        [numbers],
    )
    return {row["seq"]: [row["id"], row["time"], row["commit"], row["tracked"]] for row in rows}


@router.get("/history")
def history(request: Request, lab: Lab, view: Annotated[View, Query()]) -> Response:
    with lab.pool.connection() as connection:
        boards = [
            row["board"] for row in connection.execute("SELECT DISTINCT board FROM store.setup ORDER BY 1")
        ]
        view.board = view.board or preferred(boards, "host")
        menus = choices(connection, HistoryFilter().changed(board=[view.board]))
        view.field = view.field or preferred(menus.fields, "p434")
        view.op = view.op or preferred(menus.ops, "fp_mul")
        view.metric = view.metric or preferred(menus.metrics, "cycles")
        place = {"board": [view.board], "field": [view.field], "op": [view.op]}
        place["variant"] = [view.variant] if view.variant else []
        since = datetime.now(UTC) - timedelta(view.days) if view.days else None
        wanted = HistoryFilter(since=since, tracked=view.tracked or None).changed(
            **place, metric=[view.metric]
        )
        lines = _lines(connection, wanted)
        runs = _runs(connection, lines)
        real = FindingFilter(status=["open", "accepted", "fixed"], limit=_MOST_FINDINGS).changed(**place)
        findings = [each for each in queries.findings(connection, real) if each.metric == view.metric]
    marks = [
        each.model_dump(mode="json", include={"run", "variant", "source", "summary"}) for each in findings
    ]
    charts = {
        source: [line for line in lines if line["source"] == source]
        for source in SOURCE_MEANINGS
        if any(line["source"] == source for line in lines)
    }
    data = {"metric": view.metric, "runs": runs, "charts": charts, "findings": marks}
    return render(
        request, "history.html", view=view, boards=boards, menus=menus, data=data, findings=findings
    )
