"""`fieldlab check` of one exact commit on one board. The runner's own harness does it, in the sandbox."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID, uuid4, uuid5

from pydantic import BaseModel, Field

from fieldlab.base import paths
from fieldlab.base.config import Config
from fieldlab.base.errors import LabFault, Unsupported
from fieldlab.base.sandbox import Limits
from fieldlab.store import Store
from fieldlab.unattended.check.planning import CheckRequest
from fieldlab.unattended.check.running import run_check
from fieldlab.unattended.check.submission import Tree, require_sandbox
from fieldlab.unattended.nightly import checkout
from fieldlab.unattended.nightly.settings import nightly_settings
from fieldlab.unattended.queue.health import require_health


class Arguments(BaseModel):
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
    fields: list[str] = []
    ops: list[str] = []
    request: UUID = Field(default_factory=uuid4)  # gives every attempt one run id


def run(arguments: Arguments, board: str | None, config: Config) -> dict[str, Any]:
    assert board is not None
    settings, store = nightly_settings(config, needs_repository=True), Store(config)
    try:
        require_sandbox(config.section("sandbox", Limits))
    except LabFault as refusal:
        raise Unsupported(str(refusal)) from refusal  # trying again would not help
    require_health(board, config)
    with tempfile.TemporaryDirectory(dir=paths.data_directory(), prefix="checking-") as name:
        work_tree = Path(name)
        branch = f"+refs/heads/{settings.branch}:{checkout.BRANCH_TIP}"
        checkout.fetch(work_tree, settings.repository, branch, arguments.commit)
        checkout.switch(work_tree, arguments.commit)
        folder = work_tree / settings.folder
        Tree(work_tree, ()).require_inside(folder, settings.folder)
        request = CheckRequest([board], arguments.fields, arguments.ops)
        report, record = run_check(folder, checkout.BRANCH_TIP, request, config)
    if record.interrupted:
        raise KeyboardInterrupt
    if report.exit_status == LabFault.exit_status:
        require_health(board, config)
    record.id = uuid5(arguments.request, board)
    store.keep(record)
    print(store.deliver(), file=sys.stderr)
    return {"report": report.model_dump(mode="json"), "run": str(record.id)}
