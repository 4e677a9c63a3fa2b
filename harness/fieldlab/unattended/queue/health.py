"""Whether a board is fit for a job."""

import contextlib
import os
import platform

from fieldlab.base.config import Config
from fieldlab.base.errors import FieldlabError, LabFault
from fieldlab.run.plan import RunRequest, make_plan
from fieldlab.run.recording import run_plan
from fieldlab.store import Store


class BoardOffline(LabFault):
    """The job goes back to the queue, and this runner leaves the board alone for a while."""


def runner_name() -> str:
    return os.environ.get("FIELDLAB_MACHINE") or platform.node()


def _ailment(board: str, config: Config) -> str | None:
    request = RunRequest([board], ["c-ref"], ["p434"], ["cycles"], ["fp_add"])
    try:
        run = run_plan(make_plan(request, config), quiet=True)
    except FieldlabError as error:
        return str(error)
    if run.interrupted:
        raise KeyboardInterrupt
    return next((check.detail for check in run.checks if check.verdict != "pass"), None)


def require_health(board: str, config: Config) -> None:
    """Has the board time an addition of the runner's own c-ref, which no change under test can spoil."""
    reason = _ailment(board, config)
    with contextlib.suppress(FieldlabError), Store(config).connect() as service:
        service.report_board(board, online=reason is None, reason=reason or "", runner=runner_name())
    if reason is not None:
        raise BoardOffline(reason)
