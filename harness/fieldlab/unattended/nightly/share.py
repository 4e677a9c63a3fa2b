"""One board's share of a night, as the queue holds it: what is asked, and what came of it."""

from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, Field


class Arguments(BaseModel):
    night: UUID
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]


class Tally(BaseModel):
    run: UUID
    verdicts: dict[str, int]
    results: int
    reused: int
    seconds: float
