"""The boards and variants that the service has heard of."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query

from fieldlab.record.model import Label
from fieldlab.record.wire import BoardHealth
from fieldlab_api import queries
from fieldlab_api.answers import WHEN_WRITING, BoardRow, VariantRow, problems
from fieldlab_api.context import Lab, needs
from fieldlab_api.filters import Filter, Names
from fieldlab_api.schema import one

router = APIRouter(tags=["catalogue"])


class BoardFilter(Filter):
    board: Names = []
    family: Names = []
    online: bool | None = None


class VariantFilter(Filter):
    variant: Names = []
    base: Names = []
    board: Names = []
    field: Names = []

    def _condition(self, key: str, value: Any) -> tuple[str, list[Any]]:
        return (
            (f"{key}s && %s::text[]", [value])
            if key in ("board", "field")
            else super()._condition(key, value)
        )


@router.get("/boards", response_model=list[BoardRow], dependencies=[Depends(needs("read"))])
def list_boards(lab: Lab, wanted: Annotated[BoardFilter, Query()]) -> Any:
    with lab.pool.connection() as connection:
        return queries.select(connection, "boards", wanted, "board")


@router.put(
    "/boards/{board}/health",
    response_model=BoardRow,
    dependencies=[Depends(needs("submit"))],
    responses=problems(*WHEN_WRITING, 404),
)
def report_health(lab: Lab, board: Annotated[Label, Path()], health: BoardHealth) -> Any:
    with lab.pool.connection() as connection:
        connection.execute(
            """INSERT INTO store.board_health AS h (board, online, reason, runner) VALUES (%s, %s, %s, %s)
            ON CONFLICT (board) DO UPDATE
            SET online = excluded.online, reason = excluded.reason, runner = excluded.runner,
                reported = now(),
                since = CASE WHEN h.online = excluded.online THEN h.since ELSE now() END""",
            [board, health.online, health.reason, health.runner],
        )
        return one(connection, "SELECT * FROM lab.boards WHERE board = %s", [board])


@router.get("/variants", response_model=list[VariantRow], dependencies=[Depends(needs("read"))])
def list_variants(lab: Lab, wanted: Annotated[VariantFilter, Query()]) -> Any:
    with lab.pool.connection() as connection:
        return queries.select(connection, "variants", wanted, "variant")
