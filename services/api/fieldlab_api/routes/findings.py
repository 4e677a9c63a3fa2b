"""Findings, and what becomes of them."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query

from fieldlab.record.wire import FindingRow, Rerun, Triage
from fieldlab_api import queries, tracking
from fieldlab_api.answers import WHEN_WRITING, problems
from fieldlab_api.context import Lab, needs
from fieldlab_api.filters import FindingFilter
from fieldlab_api.schema import WRITING

router = APIRouter(tags=["regressions"])
Number = Annotated[int, Path(ge=0, lt=2**31)]


@router.get("/regressions", dependencies=[Depends(needs("read"))])
def list_findings(lab: Lab, wanted: Annotated[FindingFilter, Query()]) -> list[FindingRow]:
    """Newest first. Those with status `open` are the alerts."""
    with lab.pool.connection() as connection:
        return queries.findings(connection, wanted)


@router.get("/regressions/{number}", dependencies=[Depends(needs("read"))], responses=problems(404))
def get_finding(lab: Lab, number: Number) -> FindingRow:
    with lab.pool.connection() as connection:
        return queries.finding(connection, number)


@router.patch(
    "/regressions/{number}",
    dependencies=[Depends(needs("triage"))],
    responses=problems(*WHEN_WRITING, 404, 409),
)
def triage_finding(lab: Lab, number: Number, triage: Triage) -> FindingRow:
    """Accepts an open finding, or reopens an accepted one."""
    with lab.pool.connection() as connection, connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [WRITING])
        status = queries.finding(connection, number).status
        if status not in ("open", "accepted"):
            raise HTTPException(409, f"finding {number} is {status}, not open or accepted")
        connection.execute(
            "UPDATE store.finding SET status = %s, note = %s WHERE id = %s",
            [triage.status, triage.note, number],
        )
        return queries.finding(connection, number)


@router.post(
    "/regressions/{number}/rerun",
    dependencies=[Depends(needs("submit"))],
    responses=problems(*WHEN_WRITING, 404),
)
def report_rerun(lab: Lab, number: Number, rerun: Rerun) -> FindingRow:
    """Opens or dismisses an unconfirmed finding."""
    with lab.pool.connection() as connection:
        tracking.record_rerun(connection, number, rerun)
        lab.news.set()
        return queries.finding(connection, number)
