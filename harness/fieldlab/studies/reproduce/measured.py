"""Figures from boards: the jobs behind the probes `run BOARD VARIANT FIELD OP METRIC`, and their cache."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldlab.base.cache import digest, entry_path
from fieldlab.base.config import Config
from fieldlab.base.errors import FieldlabError, LabFault, Unsupported, VariantFailure
from fieldlab.base.parallel import core_count
from fieldlab.boards.facts import load_boards
from fieldlab.build.variants import load_variants
from fieldlab.model.fields import parse_field
from fieldlab.model.workloads.contract import OPERATIONS
from fieldlab.record.model import Run
from fieldlab.run.plan import Plan, Planner, RunRequest, ask
from fieldlab.studies.reproduce.computed import Figure
from fieldlab.suites.common.job import Job

# Cycles for each product of two words, as the estimate of time assumes unless the paper's file knows better.
_SOC_PACE, _PACE = 29, 6
_BATCHES = 15
_JOB_SECONDS = 8  # building, and checking the quick operations
_SEVERITY = ["skip", "pass", "error", "fail"]


@dataclass(frozen=True)
class Measurement:
    board: str
    variant: str
    field: str
    op: str
    suite: str

    @staticmethod
    def behind(board: str, variant: str, field: str, ops: str, metrics: str) -> list["Measurement"]:
        suite = "memory" if metrics.startswith("instructions") else "cycles"
        return [Measurement(board, variant, field, op, suite) for op in ops.split("+")]


def _saved_path(job: Job) -> Path:
    operations = {suite: [operation.name for operation in each] for suite, each in job.suites.items()}
    return entry_path("experiment", digest(job.fingerprint, job.row, operations))


def reuse(job: Job) -> None:
    """Only a deterministic board gives the same rows for the same fingerprint."""
    if job.driver.board.is_deterministic and _saved_path(job).exists():
        saved = Run.model_validate_json(_saved_path(job).read_text())
        job.checks = [row.model_copy(update={"reused_from": saved.id}) for row in saved.checks]
        job.results = [row.model_copy(update={"reused_from": saved.id}) for row in saved.results]


def save(job: Job, run: Run) -> None:
    verdicts = {check.suite: check.verdict for check in job.checks if check.op is None}
    if verdicts == dict.fromkeys(job.suites, "pass") and not (path := _saved_path(job)).exists():
        partial = path.with_suffix(f".{run.id}")
        partial.write_text(Run(id=run.id, checks=job.checks, results=job.results).model_dump_json())
        partial.rename(path)


class Experiments:
    def __init__(self, config: Config, pace: Mapping[str, float]) -> None:
        self._config = config
        self._boards, self._variants, self._pace = load_boards(config), load_variants(), pace

    def seconds(self, each: Measurement) -> float:
        """On one core, with nothing cached."""
        board, field = self._boards[each.board], parse_field(each.field)
        words = field.p.bit_length() / board.instruction_set.word_bits
        pace = self._pace.get(each.variant, _SOC_PACE if board.source == "rtl" else _PACE)
        calls = _BATCHES if not board.is_deterministic else 1 if OPERATIONS[each.op].is_slow else 30
        return calls * OPERATIONS[each.op].cost(field) * pace * words**2 / board.cycles_per_second

    def total_seconds(self, measurements: Iterable[Measurement]) -> float:
        return sum(_JOB_SECONDS + sum(map(self.seconds, group)) for group in self._groups(measurements))

    def _groups(self, measurements: Iterable[Measurement]) -> list[list[Measurement]]:
        """A slow operation on a twin is a job of its own, so that it is saved on its own."""
        groups: dict[object, list[Measurement]] = {}
        for each in dict.fromkeys(measurements):
            is_alone = self._boards[each.board].is_deterministic and OPERATIONS[each.op].is_slow
            groups.setdefault((each.board, each.variant, each.field, is_alone and each.op), []).append(each)
        return list(groups.values())

    def plans(self, measurements: Iterable[Measurement]) -> Iterator[Plan]:
        """Real clocks in one plan, so that their variants take turns; then the twins a few jobs at a time,
        so that a killed run loses little."""
        groups = sorted(self._groups(measurements), key=lambda group: sum(map(self.seconds, group)))
        planner = Planner(RunRequest(), self._config)
        for group in groups:
            for each in group:
                board, variant = planner.board(each.board), self._variants[each.variant]
                job = planner.job(board, variant, parse_field(each.field), part=group[0].op)
                ask(job, each.suite, [each.op])
                if not OPERATIONS[each.op].is_slow:
                    ask(job, "kat", [each.op])
        jobs = planner.plan.jobs
        twins, step = [job for job in jobs if job.driver.board.is_deterministic], 4 * core_count()
        batches = [
            [job for job in jobs if job not in twins],
            *(twins[i : i + step] for i in range(0, len(twins), step)),
        ]
        for batch in filter(None, batches):
            yield Plan(RunRequest(), list(dict.fromkeys(job.driver for job in batch)), batch)


def merge(runs: Sequence[Run]) -> Run:
    """One record, with the gravest verdict of each suite on each image."""
    checks = sorted((row for run in runs for row in run.checks), key=lambda row: _SEVERITY.index(row.verdict))
    results = (row for run in runs for row in run.results)
    described = {
        key: list({each.name: each for run in runs for each in getattr(run, key)}.values())
        for key in ("boards", "fields", "variants")
    }
    return runs[0].model_copy(
        update={
            **described,
            "planned": [],
            "interrupted": any(run.interrupted for run in runs),
            "checks": list({(row.cell, row.suite, row.op): row for row in checks}.values()),
            "results": list({(row.cell, row.op, row.metric): row for row in results}.values()),
        }
    )


def measured_figure(run: Run, board: str, variant: str, field: str, ops: str, metrics: str) -> Figure:
    """The sum over the operations and metrics, each joined by `+`. An image that failed a check has none."""
    checks = [row for row in run.checks if row.cell[:3] == (board, variant, field)]
    problems: dict[str, type[FieldlabError]] = {"fail": VariantFailure, "error": LabFault}
    for check in checks:
        if check.verdict in problems:
            raise problems[check.verdict](
                f"{variant} on {board}: {check.suite} {check.verdict}: {check.detail}"
            )
    wanted = {(op, metric) for op in ops.split("+") for metric in metrics.split("+")}
    rows = [
        row
        for row in run.results
        if row.cell[:3] == (board, variant, field) and (row.op, row.metric) in wanted
    ]
    if len(rows) < len(wanted):
        skips = (row.detail for row in checks if row.verdict == "skip" and row.op in (None, *ops.split("+")))
        raise Unsupported(next(skips, f"{variant} gave no {metrics} for {ops}"))
    return Figure(sum(row.value for row in rows), rows[0].source, f"{variant} on {board}, {rows[0].compiler}")
