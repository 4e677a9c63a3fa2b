"""The jobs of a check: the affected variants, and what each is compared with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from fieldlab.base.config import Config
from fieldlab.base.errors import unknown_name
from fieldlab.base.sandbox import Limits
from fieldlab.boards.driver import Driver, driver_for
from fieldlab.boards.facts import Board, load_boards
from fieldlab.boards.host import HostDriver
from fieldlab.build.layers import derivations, why_not_applicable
from fieldlab.build.toolchain import Toolchain
from fieldlab.build.variants import Variant, load_variants
from fieldlab.model.fields import Field, parse_field
from fieldlab.model.operations import OPERATIONS, Level, operations_named
from fieldlab.run.plan import Plan, RunRequest
from fieldlab.run.profiles import all_profiles
from fieldlab.suites.common.job import Job
from fieldlab.suites.common.suite import all_suites
from fieldlab.unattended.check.change import Change
from fieldlab.unattended.check.submission import Tree, sandbox_for

BASELINE = "c-ref"
AT_MERGE_BASE = "@base"  # no variant's own name has an @
_DEFAULT_FIELD = "p434"


@dataclass(frozen=True)
class CheckRequest:
    """Each non-empty list overrides the check's own choice."""

    boards: Sequence[str] = ()
    fields: Sequence[str] = ()
    ops: Sequence[str] = ()


class MergeBaseJob(Job):
    """Its rows go under another name, so that both versions of a variant fit in one interleaved run."""

    def __str__(self) -> str:
        return f"{super().__str__()} at the merge base"

    @property
    def row(self) -> dict[str, Any]:
        return super().row | {"variant": self.variant.name + AT_MERGE_BASE}


@dataclass
class Subject:
    """An affected variant on one board and field."""

    job: Job
    before: Job | None = None
    baseline: Job | None = None
    rivals: list[Job] = field(default_factory=list)  # those that the lab lists as best on this target


def _names(names: Sequence[str]) -> set[str]:
    return {operation.name for operation in operations_named(names)}


def _with_all_below(name: str, variant: Variant) -> set[str]:
    """An operation, and those that it is built on."""
    found, pending = set(), [name]
    while pending:
        found.add(current := pending.pop())
        owner = next((each.manifest for each in variant.lineage if current in each.manifest.provides), None)
        derivation = derivations(variant.common).get(current)
        needs = owner.uses.get(current, []) if owner else derivation.needs if derivation else []
        pending += set(needs) - found
    return found


def _affected_operations(change: Change, variant: Variant) -> set[str]:
    """What the changed code provides, and the quick profile's operations that are built on that."""
    if change.touches_common:
        return set(OPERATIONS)
    own: set[str] = set()
    for manifest in [each.manifest for each in variant.lineage if each.name in change.changed] or [
        variant.manifest
    ]:
        # Only running a generator would tell what it provides, if its manifest does not.
        own |= set(manifest.provides) or _names(["fp", "wide"])
    everyday = _names([name for selection in all_profiles()["quick"].select for name in selection.ops])
    return own | {name for name in everyday if _with_all_below(name, variant) & own}


def _affordable(board: Board, wanted: set[str]) -> set[str]:
    """A check asks no more of a board than a night does, unless that leaves nothing."""
    nightly = all_profiles()["nightly"].select
    usual = [
        name for each in nightly if board.family in (each.families or [board.family]) for name in each.ops
    ]
    protocols = set() if board.family == "host" else _names([Level.PROTOCOL.value])
    return (wanted & _names(usual)) - protocols or wanted


def _fields_of(variant: Variant) -> list[Field]:
    """Its first home field, or else one that it supports."""
    manifests = [each.manifest for each in variant.lineage]
    choices = next((choice for each in manifests if (choice := each.home_fields or each.fields)), [])
    return [parse_field(choices[0] if choices else _DEFAULT_FIELD)]


class _Planner:
    def __init__(self, change: Change, request: CheckRequest, limits: Limits | None) -> None:
        self._change, self._request, self._limits = change, request, limits
        self._own = load_variants()
        self.jobs: dict[tuple[Driver, Field, Variant], Job] = {}

    def _job(self, driver: Driver, each: Field, variant: Variant, tree: Tree | None) -> Job:
        if (driver, each, variant) not in self.jobs:
            is_old = self._change.before is not None and tree is self._change.before.tree
            toolchain = Toolchain(driver.board.instruction_set)
            job = (MergeBaseJob if is_old else Job)(driver, variant, each, toolchain, seed=0, suites={})
            # The lab's own variants are confined too, so that all are timed under the same conditions.
            if self._limits:
                is_physical = not (driver.board.is_deterministic or isinstance(driver, HostDriver))
                job.sandbox = sandbox_for(variant, tree, self._limits, builds_only=is_physical)
            self.jobs[driver, each, variant] = job
        return self.jobs[driver, each, variant]

    def _before(self, driver: Driver, each: Field, name: str) -> Job | None:
        side = self._change.before
        if side is None or name not in side.variants:
            return None
        return self._job(driver, each, side.variants[name], side.tree)

    def _reference(self, driver: Driver, each: Field, name: str) -> Job | None:
        """One of the lab's variants, as it is without the change."""
        if any(variant.name == name for variant in self._change.affected):
            return self._before(driver, each, name)
        return self._job(driver, each, self._own[name], None)

    def subject(self, driver: Driver, each: Field, variant: Variant) -> Subject:
        target = driver.board.instruction_set
        subject = Subject(self._job(driver, each, variant, self._change.after.tree))
        wanted = _names(self._request.ops) or _affordable(
            driver.board, _affected_operations(self._change, variant)
        )
        for name, suite in all_suites().items():
            _ask(subject.job, [name], {op for op in wanted if suite.is_routine(OPERATIONS[op])})
        if why_not_applicable(variant, each, target) is None:
            subject.before = self._before(driver, each, variant.name)
            subject.baseline = self._reference(driver, each, BASELINE)
            best = [
                name
                for name, rival in self._own.items()
                if name != variant.name
                and target.name in rival.manifest.best_on
                and why_not_applicable(rival, each, target) is None
            ]
            subject.rivals = list(filter(None, (self._reference(driver, each, name) for name in best)))
            for job in filter(None, (subject.before, subject.baseline, *subject.rivals)):
                _ask(job, ["cycles"], wanted)
        return subject


def _ask(job: Job, suites: Sequence[str], names: set[str]) -> None:
    asked = {suite: {operation.name for operation in job.suites.get(suite, [])} for suite in all_suites()}
    asked |= {suite: asked[suite] | names for suite in suites}
    job.suites = {suite: operations_named(names) for suite, names in asked.items() if names}


def _cells(change: Change, request: CheckRequest, boards: list[Board]) -> Iterator[tuple[Board, Variant]]:
    """Unless boards are named, x86-32 runs only what no other board can."""
    everyday = all_profiles()["quick"].boards
    for variant in change.affected:
        fitting = [each for each in boards if not why_not_applicable(variant, None, each.instruction_set)]
        usual = [board for board in fitting if request.boards or board.name in everyday]
        for board in usual or fitting or boards:
            yield board, variant


def plan_check(
    change: Change, request: CheckRequest, config: Config, limits: Limits | None
) -> tuple[Plan, list[Subject]]:
    """`limits` is None to run without a sandbox."""
    known = load_boards(config)
    for name in request.boards:
        if name not in known:
            raise unknown_name("board", name, known)
    names = request.boards or [name for name in all_profiles()["nightly"].boards if name in known]
    fields = list(dict.fromkeys(map(parse_field, request.fields)))
    cells = list(_cells(change, request, [known[name] for name in dict.fromkeys(names)]))
    drivers = {board.name: driver_for(board) for board, _ in cells}

    planner = _Planner(change, request, limits)
    subjects = [
        planner.subject(drivers[board.name], each, variant)
        for board, variant in cells
        for each in fields or _fields_of(variant)
    ]
    recorded = RunRequest(impls=[change.after.tree.root], profile="check")
    return Plan(recorded, list(drivers.values()), list(planner.jobs.values())), subjects
