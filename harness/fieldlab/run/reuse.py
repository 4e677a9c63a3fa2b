"""Reusing a deterministic board's rows while nothing that they depend on has changed.

Rows wait on a shelf, a folder of files. It is the nightly's unless another is named.
"""

import contextlib
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path
from uuid import UUID

from pydantic import BaseModel, ValidationError

from fieldlab.base import paths
from fieldlab.base.cache import digest
from fieldlab.build.variants import substance
from fieldlab.record.model import Check, Result
from fieldlab.run.steps import has_verdict
from fieldlab.suites.common.job import Job

_KEPT_SECONDS = 60 * 86_400


class _Entry(BaseModel):
    checks: list[Check]
    results: list[Result]


def _nightly_shelf() -> Path:
    return paths.data_directory() / "reusable"


def _entry_name(job: Job) -> str:
    """Beyond the fingerprint, a verdict rests on the operations it covered and on the manifests' claims."""
    covered = {
        suite: [operation.name for operation in operations] for suite, operations in job.suites.items()
    }
    composition = job.built.composition
    claims = [(substance(layer.variant), layer.generated.representation) for layer in composition.layers]
    derived = composition.providers, composition.missing, sorted(composition.variable_time)
    return f"{digest(job.row, covered, claims, derived)}.json"


def prefill(job: Job, shelf: Path | None = None) -> None:
    if job.driver.board.is_deterministic:
        path = (shelf or _nightly_shelf()) / _entry_name(job)
        with contextlib.suppress(FileNotFoundError, ValidationError):
            entry = _Entry.model_validate_json(path.read_bytes())
            os.utime(path)
            job.checks, job.results = entry.checks, entry.results


def _is_worth_keeping(job: Job) -> bool:
    """A failure is shown afresh every time, since a hang may have been a busy machine's."""
    return (
        job.driver.board.is_deterministic
        and job.image is not None
        and all(has_verdict(job, suite) for suite in job.suites)
        and all(check.verdict in ("pass", "skip") and not check.reused_from for check in job.checks)
    )


def stage(jobs: Iterable[Job], run: UUID, folder: Path) -> None:
    folder.mkdir()
    for job in filter(_is_worth_keeping, jobs):
        entry = _Entry(
            checks=[row.model_copy(update={"reused_from": run}) for row in job.checks],
            results=[row.model_copy(update={"reused_from": run}) for row in job.results],
        )
        (folder / _entry_name(job)).write_text(entry.model_dump_json())


def adopt(staged: Path, shelf: Path | None = None) -> None:
    """Once their run is safely kept, so that no row can name a run that never was."""
    shelf = shelf or _nightly_shelf()
    shelf.mkdir(parents=True, exist_ok=True)
    for path in staged.iterdir():
        shutil.move(path, shelf / path.name)
    for path in shelf.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                path.unlink()
