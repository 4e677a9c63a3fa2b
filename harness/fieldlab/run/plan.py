"""From a request and a profile to the list of jobs."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from fieldlab.base.config import Config
from fieldlab.base.errors import UsageError, unknown_name
from fieldlab.boards.driver import Driver, driver_for
from fieldlab.boards.facts import Board, load_boards
from fieldlab.build.layers import why_not_applicable
from fieldlab.build.toolchain import COMPILERS, DEFAULT_OPT, OPT_LEVELS, Toolchain
from fieldlab.build.variants import Variant, load_variants
from fieldlab.model.fields import Field, named_fields, parse_field
from fieldlab.model.operations import Operation, operations_named
from fieldlab.model.oracle.known_answers import KnownAnswer
from fieldlab.model.oracle.rsp import read_rsp
from fieldlab.run.profiles import Selection, all_profiles
from fieldlab.suites.common.job import Job
from fieldlab.suites.common.suite import all_suites

Item = TypeVar("Item")


@dataclass(frozen=True)
class RunRequest:
    """What the user named. Each non-empty list overrides the profile's choice."""

    boards: Sequence[str] = ()
    variants: Sequence[str] = ()
    fields: Sequence[str] = ()
    suites: Sequence[str] = ()
    ops: Sequence[str] = ()
    compilers: Sequence[str] = ()
    opts: Sequence[str] = ()
    impls: Sequence[Path] = ()
    baseline: str = "c-ref"
    profile: str = "quick"
    seed: int = 0
    case: str | None = None
    rsp: Path | None = None


@dataclass
class Plan:
    request: RunRequest
    drivers: list[Driver]
    jobs: list[Job] = field(default_factory=list)


def _pick(kind: str, names: Sequence[str], known: Mapping[str, Item]) -> list[Item]:
    for name in names:
        if name not in known:
            raise unknown_name(kind, name, known)
    return [known[name] for name in dict.fromkeys(names)]


def _pick_names(kind: str, names: Sequence[str], known: Sequence[str]) -> list[str]:
    return _pick(kind, names, {name: name for name in known})


class _Planner:
    def __init__(self, request: RunRequest, config: Config) -> None:
        self.request = request
        (self.profile,) = _pick("profile", [request.profile], all_profiles())
        self.fields = list(dict.fromkeys(map(parse_field, request.fields)))
        self.suites = _pick_names("suite", request.suites, list(all_suites()))
        self.ops = operations_named(request.ops)
        self.compilers = _pick_names("compiler", request.compilers or ["gcc"], COMPILERS)
        levels = [level.removeprefix("-").removeprefix("O") for level in request.opts]
        self.opts = _pick_names("optimisation level", levels or [DEFAULT_OPT], OPT_LEVELS)
        self.catalogue = load_variants(request.impls)
        added = [variant for variant in self.catalogue.values() if variant.added_from]
        self.variants = _pick("variant", request.variants, self.catalogue) or added
        (self.baseline,) = _pick("variant", [request.baseline], self.catalogue)
        wants_protocols = any(all_suites()[name].owns for name in self.suites) or any(
            each.is_protocol for each in self.ops
        )
        default_boards = (wants_protocols and self.profile.protocol_boards) or self.profile.boards
        self.boards = _pick("board", request.boards or default_boards, load_boards(config))

    def _variants(self, selection: Selection, board: Board, suites: Sequence[str]) -> list[Variant]:
        target = board.instruction_set
        chosen = self.variants or [
            variant
            for variant in self.catalogue.values()
            if why_not_applicable(variant, None, target) is None
            and (
                {"all", variant.name} & set(selection.variants)
                or ("best" in selection.variants and target.name in variant.manifest.best_on)
            )
        ]
        runs_here = any(why_not_applicable(variant, None, target) is None for variant in chosen)
        return list(dict.fromkeys([self.baseline] * (runs_here and "cycles" in suites) + chosen))

    def _fields(self, selection: Selection, variant: Variant, variants: Sequence[Variant]) -> list[Field]:
        if self.fields:
            return self.fields
        if selection.fields == ["all"]:
            return list(named_fields().values())
        if selection.fields == ["home"]:
            # The baseline follows the others to their fields.
            residents = variants if variant is self.baseline else [variant]
            return [parse_field(text) for each in residents for text in each.manifest.home_fields]
        return [parse_field(text) for text in selection.fields]

    def _operations(self, selection: Selection, suite: str, variant: Variant) -> list[Operation]:
        if owns := all_suites()[suite].owns:
            return list(filter(owns, operations_named(["all"])))
        if self.ops:
            return self.ops
        # No profile may leave out what a user's own variant exists to provide.
        users = [each for each in self.variants if each.added_from and variant in (each, self.baseline)]
        return operations_named(
            [*selection.ops, *(name for each in users for name in each.manifest.provides)]
        )

    def cells(self, board: Board) -> Iterator[tuple[Variant, Field, str, list[Operation]]]:
        for selection in self.profile.select:
            if selection.families is None or board.family in selection.families:
                suites = self.suites or (
                    list(all_suites()) if selection.suites == ["all"] else selection.suites
                )
                variants = self._variants(selection, board, suites)
                for variant, suite in itertools.product(variants, suites):
                    for each in self._fields(selection, variant, variants):
                        yield variant, each, suite, self._operations(selection, suite, variant)


def _check_options(request: RunRequest, operations: Sequence[Operation]) -> None:
    if not 0 <= request.seed < 2**63:
        raise UsageError("--seed must lie between 0 and 2^63 - 1")
    if request.case is not None and (list(request.suites) != ["kat"] or len(operations) != 1):
        raise UsageError("--case needs --suite kat and exactly one --op")


def _with_rsp(request: RunRequest, path: Path) -> tuple[RunRequest, list[KnownAnswer]]:
    """A known-answer file chooses the suite, the field and the host board, unless they are named."""
    fields = list(dict.fromkeys(map(parse_field, request.fields)))
    if len(fields) > 1:
        raise UsageError("--rsp takes at most one --field")
    if request.suites and "kem" not in request.suites:
        raise UsageError("--rsp is for the kem suite: add --suite kem")
    answered_field, answers = read_rsp(path, fields[0] if fields else None)
    completed = dataclasses.replace(
        request,
        boards=request.boards or ["host"],
        suites=request.suites or ["kem"],
        fields=[answered_field.argument],
    )
    return completed, answers


def make_plan(request: RunRequest, config: Config) -> Plan:
    """Checks every name and file before any work starts."""
    request, answers = _with_rsp(request, request.rsp) if request.rsp else (request, None)
    planner = _Planner(request, config)
    _check_options(request, planner.ops)
    plan = Plan(request, [driver_for(board) for board in planner.boards])
    for driver in plan.drivers:
        wanted: dict[tuple[Field, Variant], dict[str, set[str]]] = {}
        for variant, each_field, suite, operations in planner.cells(driver.board):
            names = wanted.setdefault((each_field, variant), {}).setdefault(suite, set())
            names.update(operation.name for operation in operations)
        for compiler, opt, (each_field, variant) in itertools.product(
            planner.compilers, planner.opts, wanted
        ):
            chosen = wanted[each_field, variant]
            suites = {suite: operations_named(chosen[suite]) for suite in all_suites() if suite in chosen}
            toolchain = Toolchain(driver.board.instruction_set, compiler, opt)
            plan.jobs.append(
                Job(driver, variant, each_field, toolchain, request.seed, suites, request.case, answers)
            )
    if not plan.jobs:
        raise UsageError(
            f"the profile '{request.profile}' selects nothing on these boards for these variants"
        )
    return plan
