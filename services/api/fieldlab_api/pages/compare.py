"""Two variants, or two commits, side by side."""

from statistics import geometric_mean
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from fieldlab.base.errors import UsageError
from fieldlab_api import comparing, queries
from fieldlab_api.context import Lab
from fieldlab_api.filters import CompareFilter, HistoryFilter, Name, Parameters, SpeedupFilter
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
from fieldlab_api.schema import Connection, Row

TAB = Tab(30, "Compare", "/compare")
router = APIRouter()

PAGE_ROWS = 200
_COLUMNS = ", ".join(
    [*ENVIRONMENT, "field, op, value, baseline_value, speedup, same_run, inherited, constant_time"]
)


class VariantsView(Parameters):
    variant: Name | None = None
    baseline: Name | None = None
    board: Name | None = None


class CommitsView(Parameters):
    old: Name | None = None
    new: Name | None = None
    board: Name | None = None
    all: bool = False
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0


def _duels(connection: Connection, timings: HistoryFilter, view: VariantsView) -> list[Row]:
    """On each board's newest setup that has both variants."""
    own, rival = (
        environments(connection, timings.changed(variant=[name])) for name in (view.variant, view.baseline)
    )
    shared = ([each for each in known if rows_of(each, rival.get(board, []))] for board, known in own.items())
    shown = [known[0] for known in shared if known]
    wanted = SpeedupFilter(limit=10_000).changed(
        **narrowed_to(shown), variant=[view.variant], baseline=view.baseline
    )
    found = queries.select(connection, "leaderboard", wanted, "series_id", _COLUMNS) if shown else []
    return [
        {
            "environment": environment,
            "ops": list(dict.fromkeys(row["op"] for row in rows)),
            "fields": natural_order(row["field"] for row in rows),
            "cells": {(row["op"], row["field"]): row for row in rows},
            "mean": geometric_mean(row["speedup"] for row in rows),
        }
        for environment in shown
        if (rows := rows_of(environment, found))
    ]


@router.get("/compare")
def compare_variants(request: Request, lab: Lab, view: Annotated[VariantsView, Query()]) -> Response:
    timings = HistoryFilter(metric=["cycles"]).changed(source=MEASURED)
    with lab.pool.connection() as connection:
        menus = choices(connection, timings)
        view.baseline = view.baseline or preferred(menus.variants, "c-ref")
        view.variant = view.variant or preferred([name for name in menus.variants if name != view.baseline])
        duels = _duels(connection, timings.changed(board=[view.board] if view.board else []), view)
    return render(request, "variants.html", view=view, menus=menus, duels=duels)


@router.get("/compare/commits")
def compare_commits(request: Request, lab: Lab, view: Annotated[CommitsView, Query()]) -> Response:
    comparison, problem = None, ""
    with lab.pool.connection() as connection:
        # A clean run is offered by its commit, and any other by its id.
        recent = connection.execute(
            """SELECT CASE WHEN commit = '' OR dirty THEN left(id::text, 8) ELSE left(commit, 12) END AS name,
            max(started) AS started, max(branch) AS branch FROM lab.runs
            WHERE kind <> 'pull-request' GROUP BY 1 ORDER BY 2 DESC LIMIT 30"""
        ).fetchall()
        boards = [
            row["board"] for row in connection.execute("SELECT DISTINCT board FROM store.setup ORDER BY 1")
        ]
        view.new = view.new or (recent[0]["name"] if recent else None)
        view.old = view.old or next((row["name"] for row in recent if row["name"] != view.new), None)
        if view.old and view.new:
            wanted = CompareFilter.model_construct(
                old=view.old,
                new=view.new,
                board=[view.board] if view.board else [],
                all=view.all,
                limit=PAGE_ROWS,
                offset=view.offset,
            )
            try:
                comparison = comparing.comparison(connection, wanted, lab.options.policy)
            except UsageError as error:
                problem = str(error)
    values = {"recent": recent, "boards": boards, "comparison": comparison, "problem": problem}
    return render(
        request, "commits.html", view=view, page_rows=PAGE_ROWS, policy=lab.options.policy, **values
    )
