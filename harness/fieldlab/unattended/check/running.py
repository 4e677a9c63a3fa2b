"""A whole check, from a folder to its report."""

import contextlib
import dataclasses
import shlex
from functools import partial
from pathlib import Path

from fieldlab.base import sandbox
from fieldlab.base.config import Config
from fieldlab.base.errors import FieldlabError
from fieldlab.base.parallel import core_count, in_parallel
from fieldlab.base.paths import program_name
from fieldlab.base.sandbox import Limits
from fieldlab.build.image import build_image
from fieldlab.build.layers import compose
from fieldlab.record.model import Run, VariantInfo, as_text
from fieldlab.record.regressions import Policy
from fieldlab.run.recording import run_plan
from fieldlab.suites.common.job import Job
from fieldlab.unattended.check.change import examine
from fieldlab.unattended.check.planning import CheckRequest, Subject, plan_check
from fieldlab.unattended.check.report import Report, report_of
from fieldlab.unattended.check.submission import forget_old_caches, require_sandbox


def _build_quietly(job: Job, sanitize: bool) -> None:
    toolchain = dataclasses.replace(job.toolchain, sanitize=sanitize)
    with contextlib.suppress(FieldlabError), sandbox.entered(job.sandbox):  # the run will report it
        build_image(compose(job.variant, job.field, toolchain.target), toolchain, job.driver)


def _warm_shared_cache(subjects: list[Subject]) -> None:
    """Submitted variants add nothing to it, so each would compile the agent and the workloads anew."""
    baselines = dict.fromkeys(each.baseline for each in subjects if each.baseline)
    builds = [
        partial(_build_quietly, job, sanitize)
        for job in baselines
        if job.sandbox and job.sandbox.cache is None
        for sanitize in {False, job.driver.has_sanitizers}
    ]
    in_parallel(builds, core_count())


def run_check(
    folder: Path, base: str | None, request: CheckRequest, config: Config, sandboxed: bool = True
) -> tuple[Report, Run]:
    limits = config.section("sandbox", Limits) if sandboxed else None
    policy = config.section("regression", Policy)
    if limits:
        require_sandbox(limits)
        forget_old_caches()
    change = examine(folder, base, request.workloads, limits)
    if not limits:
        change.notes.append("This check ran without a sandbox.")
    plan, subjects = plan_check(change, request, config, limits)
    _warm_shared_cache(subjects)
    run = run_plan(plan, "pull-request")
    options = {
        "board": request.boards,
        "field": request.fields,
        "op": request.ops,
        "workloads": list(map(str, request.workloads)),
        "base": [change.merge_base],
    }
    words = [f"--{name}={value}" for name, values in options.items() for value in values if value]
    run.command = as_text(shlex.join([program_name(), "check", str(folder), *words]))
    old = {job.row["variant"] for job in plan.jobs if job.is_at_merge_base}
    current = {variant.name: variant for variant in reversed(run.variants)}
    run.variants = [*current.values(), *(VariantInfo(name=name) for name in sorted(old))]
    return report_of(change, subjects, run, policy), run
