"""One board's share of a night: `python -m fieldlab.nightly.measure WORK_TREE BOARD RUN_ID OUT`.

A runner starts the copy in the commit under test, so these arguments and the files in OUT must not change.
"""

import dataclasses
import sys
from pathlib import Path
from uuid import UUID

from fieldlab.base.config import load_config
from fieldlab.base.errors import FieldlabError
from fieldlab.run import reuse
from fieldlab.run.plan import RunRequest, make_plan
from fieldlab.run.recording import command_of, run_plan
from fieldlab.unattended.nightly.checkout import added_variants
from fieldlab.unattended.nightly.settings import nightly_settings
from fieldlab.unattended.queue.lifeline import hold_lifeline

RECORD, REUSABLE, REFUSAL = "run.json", "reusable", "refusal.txt"


def measure(work_tree: Path, board: str, run_id: UUID, out: Path) -> None:
    config = load_config()
    settings = nightly_settings(config)
    request = RunRequest(
        boards=[board],
        impls=added_variants(work_tree, settings),
        **settings.model_dump(include={"variants", "fields", "suites", "ops", "compilers", "profile"}),
    )
    plan = make_plan(request, config)
    run = run_plan(plan, "nightly", prefill=reuse.prefill if settings.reuse else None)
    if run.interrupted:
        raise KeyboardInterrupt
    # The work tree is exactly the commit. An edit to the runner's own lab must not end all alerts.
    run.id, run.branch, run.dirty = run_id, settings.branch, False
    # The service recognises a night's selection by its command, which must not differ between runners.
    relative = [folder.relative_to(work_tree) for folder in request.impls]
    run.command = command_of(dataclasses.replace(request, impls=relative))
    reuse.stage(plan.jobs, run_id, out / REUSABLE)
    (out / RECORD).write_text(run.model_dump_json())


if __name__ == "__main__":
    hold_lifeline()
    try:
        measure(Path(sys.argv[1]), sys.argv[2], UUID(sys.argv[3]), Path(sys.argv[4]))
    except FieldlabError as error:
        Path(sys.argv[4], REFUSAL).write_text(str(error))
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)
