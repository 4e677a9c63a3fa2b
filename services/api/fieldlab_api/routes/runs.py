"""Submitting runs, and getting them back."""

import asyncio
import tempfile
from typing import IO, Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from starlette.requests import ClientDisconnect

from fieldlab.base.errors import unknown_name
from fieldlab.record.model import Label, Line, Run
from fieldlab.record.wire import Receipt
from fieldlab.report.exports import FORMATS, narrowed
from fieldlab_api import queries
from fieldlab_api.answers import WHEN_WRITING, RunRow, problems
from fieldlab_api.context import Context, Lab, needs
from fieldlab_api.documents import open_record, read_document
from fieldlab_api.filters import Names, Parameters, RunFilter
from fieldlab_api.ingest import store_run

router = APIRouter(tags=["runs"])
_READ = [Depends(needs("read"))]
_RECORD_CONTENT = {"application/json": {"schema": {"$ref": "#/components/schemas/Run"}}}


async def _receive(request: Request, spool: IO[bytes], limit: int) -> None:
    too_large = HTTPException(413, f"the record is larger than the limit of {limit >> 20} MB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    try:
        async for chunk in request.stream():
            spool.write(chunk)
            if spool.tell() > limit:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "the record was cut short") from None
    spool.seek(0)


def _store(lab: Context, spool: IO[bytes], submitter: str) -> Receipt:
    document = read_document(spool.read())
    with lab.pool.connection() as connection:
        return store_run(connection, document, lab.options.policy, submitter)


@router.post(
    "/runs",
    status_code=201,
    responses={
        200: {"description": "The run was already stored", "model": Receipt},
        **problems(*WHEN_WRITING, 409),
    },
    openapi_extra={"requestBody": {"required": True, "content": _RECORD_CONTENT}},
)
async def submit_run(
    request: Request, response: Response, lab: Lab, submitter: Annotated[str, Depends(needs("submit"))]
) -> Receipt:
    """Stores a run record, wholly or not at all. Sending it again is harmless."""
    # Records wait on disk, so that memory does not grow with the number of runners.
    with tempfile.SpooledTemporaryFile(1 << 20) as spool:
        await _receive(request, spool, lab.options.max_bytes)
        receipt = await asyncio.wrap_future(lab.heavy_work.submit(_store, lab, spool, submitter))
    lab.news.set()
    response.status_code = 201 if receipt.created else 200
    return receipt


@router.get("/runs", response_model=list[RunRow], dependencies=_READ)
def list_runs(lab: Lab, wanted: Annotated[RunFilter, Query()]) -> Any:
    """Newest first."""
    with lab.pool.connection() as connection:
        return queries.select(connection, "runs", wanted, "started DESC, seq DESC")


@router.get("/runs/{run_id}", response_model=RunRow, dependencies=_READ, responses=problems(404))
def get_run(lab: Lab, run_id: UUID) -> Any:
    with lab.pool.connection() as connection:
        return queries.run(connection, run_id)


@router.get("/runs/{run_id}/record", response_model=Run, dependencies=_READ, responses=problems(404))
def get_record(lab: Lab, run_id: UUID) -> Response:
    """The record as it was submitted."""
    with lab.pool.connection() as connection:
        return Response(queries.record(connection, run_id), media_type="application/json")


class ExportChoice(Parameters):
    format: Label = "csv"
    baseline: Label | None = None
    board: Names = []
    variant: Names = []
    field: Names = []
    op: Names = []
    metric: Names = []


def _export(lab: Context, run_id: UUID, choice: ExportChoice) -> str:
    with lab.pool.connection() as connection:
        run = open_record(queries.record(connection, run_id))
    wanted = choice.model_dump(exclude={"format", "baseline"})
    return FORMATS[choice.format].render(narrowed(run, wanted, choice.baseline))


@router.get(
    "/runs/{run_id}/export",
    dependencies=_READ,
    description=f"Formats: {', '.join(FORMATS)}.",
    responses={200: {"content": {each.media_type: {} for each in FORMATS.values()}}, **problems(404)},
)
async def export_run(lab: Lab, run_id: UUID, choice: Annotated[ExportChoice, Query()]) -> Response:
    if (chosen := FORMATS.get(choice.format)) is None:
        raise unknown_name("format", choice.format, FORMATS)
    content = await asyncio.wrap_future(lab.heavy_work.submit(_export, lab, run_id, choice))
    disposition = f'attachment; filename="fieldlab-{str(run_id)[:8]}.{chosen.extension}"'
    return Response(content, media_type=chosen.media_type, headers={"Content-Disposition": disposition})


@router.get("/revisions", response_model=list[RunRow], dependencies=_READ, responses=problems(404))
def resolve_revision(lab: Lab, name: Annotated[Line, Query()]) -> Any:
    """The runs behind a commit or a run's id, or the start of one, or `latest`; newest first."""
    with lab.pool.connection() as connection:
        return queries.revision(connection, name)
