"""Run the experiments behind the papers' tables, and set each published figure beside ours."""

import argparse
import shlex
import sys
import time
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from fieldlab.base.config import Config, load_config
from fieldlab.base.errors import INTERRUPTED, FieldlabError, UsageError
from fieldlab.base.parallel import core_count, in_parallel
from fieldlab.base.paths import program_name
from fieldlab.commands._saving import saved
from fieldlab.commands.run import check_writable
from fieldlab.record.model import Run, as_text
from fieldlab.report.figures import duration
from fieldlab.report.progress import Progress
from fieldlab.run.plan import Plan, RunRequest
from fieldlab.run.recording import run_plan
from fieldlab.studies.reproduce import measured
from fieldlab.studies.reproduce.claims import Probe, claim_for, probes_of
from fieldlab.studies.reproduce.computed import COMPUTED, Figure
from fieldlab.studies.reproduce.measured import Experiments, Measurement
from fieldlab.studies.reproduce.papers import Paper, Published, all_papers, papers_named
from fieldlab.studies.reproduce.terminal import print_claims

# The default selection leaves out every claim that needs a single experiment longer than this.
LONG_SECONDS = 40


def configure(parser: argparse.ArgumentParser) -> None:
    names = "; ".join(f"{paper.name} ({paper.authors})" for paper in all_papers())
    parser.add_argument("paper", nargs="*", metavar="PAPER", help=f"{names}. Default: all five")
    parser.add_argument(
        "--table", action="append", default=[], metavar="T", help="only this table, such as 7.1"
    )
    parser.add_argument("--all", action="store_true", help="include the long experiments")
    parser.add_argument("--dry-run", action="store_true", help="only say how long it would take")
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="also write the run record, with its claims"
    )
    parser.add_argument("--no-store", action="store_true", help="keep the run out of the database")


def _measurements(probes: Iterable[Probe]) -> list[Measurement]:
    return [each for kind, *words in probes if kind == "run" for each in Measurement.behind(*words)]


class _Reproduction:
    def __init__(self, papers: Sequence[Paper], config: Config) -> None:
        self._experiments = Experiments(
            config, {name: pace for each in papers for name, pace in each.pace.items()}
        )
        self._synthesis = {
            name: seconds for each in papers for name, seconds in each.synthesis_seconds.items()
        }
        self._computed: dict[Probe, Figure | FieldlabError] = {}
        self.problems: list[FieldlabError] = []

    def is_long(self, published: Published) -> bool:
        probes = probes_of(published)
        seconds = map(self._experiments.seconds, _measurements(probes))
        return any(probe[0] == "cells" for probe in probes) or max(seconds, default=0) > LONG_SECONDS

    def estimate(self, figures: Sequence[Published]) -> str:
        probes = [probe for each in figures for probe in probes_of(each)]
        synthesis = sum(
            self._synthesis[name] for name in {probe[1] for probe in probes if probe[0] == "cells"}
        )
        return duration((self._experiments.total_seconds(_measurements(probes)) + synthesis) / core_count())

    def _measure(self, probes: Sequence[Probe]) -> Run:
        runs = [run_plan(Plan(RunRequest(), []), quiet=True)]  # names the commit, even with nothing to run
        for plan in self._experiments.plans(_measurements(probes)):
            runs.append(measured.run_saving(plan, runs[0].id))
            if runs[-1].interrupted:
                break
        return measured.merge(runs)

    def _compute(self, probes: Sequence[Probe]) -> None:
        progress = Progress(len(probes))

        def one(probe: Probe) -> None:
            progress.doing(" ".join(probe))
            try:
                self._computed[probe] = COMPUTED[probe[0]](*probe[1:])
            except FieldlabError as error:
                self._computed[probe] = error
            progress.finished(" ".join(probe))

        with progress.shown():
            in_parallel([partial(one, probe) for probe in probes], core_count())

    def _look_up(self, run: Run, probe: Probe) -> Figure:
        figure = measured.measured_figure(run, *probe[1:]) if probe[0] == "run" else self._computed[probe]
        if isinstance(figure, FieldlabError):
            raise figure
        return figure

    def run(self, figures: Sequence[Published]) -> Run:
        """A claim whose experiment failed gets no verdict, and its cause goes to `problems`."""
        probes = list(dict.fromkeys(probe for each in figures for probe in probes_of(each)))
        run = self._measure(probes)
        if run.interrupted:
            return run
        self._compute([probe for probe in probes if probe[0] != "run"])
        for published in figures:
            try:
                run.claims.append(claim_for(published, partial(self._look_up, run)))
            except FieldlabError as error:
                self.problems.append(error)
        return run


def _select(papers: Sequence[Paper], tables: Sequence[str]) -> list[Published]:
    figures = [each for paper in papers for each in paper.figures()]
    for table in tables:
        if not any(table in each.table.name.split() for each in figures):
            known = ", ".join(dict.fromkeys(each.table.name for each in figures))
            raise UsageError(f"--table: there is no table {table!r} among: {known}")
    return [each for each in figures if not tables or set(tables) & set(each.table.name.split())]


def execute(arguments: argparse.Namespace) -> int:
    config, papers, start = load_config(), papers_named(arguments.paper), time.monotonic()
    if arguments.json:
        check_writable(arguments.json)
    reproduction, everything = _Reproduction(papers, config), _select(papers, arguments.table)
    figures = [each for each in everything if arguments.all or not reproduction.is_long(each)]
    print(
        f"{len(figures)} claims: about {reproduction.estimate(figures)} on {core_count()} cores, "
        "less what is cached.",
        file=sys.stderr,
    )
    if left_out := len(everything) - len(figures):
        print(
            f"--all adds {left_out} more: about {reproduction.estimate(everything)} in all.", file=sys.stderr
        )
    if arguments.dry_run:
        return 0
    store = None
    if not arguments.no_store:
        from fieldlab.store import Store  # its imports are slow

        store = Store(config)

    run = reproduction.run(figures)
    words = [*arguments.paper, *(word for table in arguments.table for word in ("--table", table))]
    if arguments.all:
        words.append("--all")
    run.command = as_text(shlex.join([program_name(), "reproduce", *words]))
    run.profile, run.seconds = "", round(time.monotonic() - start, 2)
    with saved(run, store, arguments.json):
        if run.interrupted:
            print(
                "Interrupted. The same command resumes from the experiments that had finished.",
                file=sys.stderr,
            )
        else:
            print_claims(run.claims)
        for problem in dict.fromkeys(map(str, reproduction.problems)):
            print(f"No verdict: {problem}")
    return (
        INTERRUPTED
        if run.interrupted
        else max((each.exit_status for each in reproduction.problems), default=0)
    )
