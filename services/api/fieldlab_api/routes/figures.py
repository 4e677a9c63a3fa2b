"""Results, checks, speedups, history and comparisons."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from fieldlab_api import comparing, queries
from fieldlab_api.answers import CheckRow, ComparisonAnswer, ResultRow, SpeedupRow, problems
from fieldlab_api.context import Lab, needs
from fieldlab_api.filters import CheckFilter, CompareFilter, HistoryFilter, ResultFilter, SpeedupFilter

router = APIRouter(tags=["figures"], dependencies=[Depends(needs("read"))])


@router.get("/speedups", response_model=list[SpeedupRow])
def list_speedups(lab: Lab, wanted: Annotated[SpeedupFilter, Query()]) -> Any:
    """Against any baseline, within one board setup, compiler, set of flags and source."""
    with lab.pool.connection() as connection:
        return queries.speedups(connection, wanted)


@router.get("/results", response_model=list[ResultRow])
def list_results(lab: Lab, wanted: Annotated[ResultFilter, Query()]) -> Any:
    """Last stored first."""
    with lab.pool.connection() as connection:
        return queries.results(connection, wanted)


@router.get("/checks", response_model=list[CheckRow])
def list_checks(lab: Lab, wanted: Annotated[CheckFilter, Query()]) -> Any:
    """Last stored first."""
    with lab.pool.connection() as connection:
        return queries.checks(connection, wanted)


@router.get("/history", response_model=list[ResultRow])
def list_history(lab: Lab, wanted: Annotated[HistoryFilter, Query()]) -> Any:
    """The last `limit` measurements to be stored, oldest first. Pull requests are left out."""
    with lab.pool.connection() as connection:
        rows = queries.select(connection, "history", wanted, "run_seq DESC, series_id DESC")
    return sorted(rows, key=lambda row: (row["started"], row["run_seq"], row["series_id"]))


@router.get("/compare", response_model=ComparisonAnswer, responses=problems(404))
def compare_revisions(lab: Lab, wanted: Annotated[CompareFilter, Query()]) -> Any:
    """Two commits or runs, series by series, largest change first."""
    with lab.pool.connection() as connection:
        return comparing.comparison(connection, wanted, lab.options.policy)
