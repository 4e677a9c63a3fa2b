"""List regressions and other findings, accept them, or confirm a noisy board's by a rerun."""

import argparse
from pathlib import Path
from typing import get_args

from fieldlab.base.config import Config, load_config
from fieldlab.base.errors import LabFault, UsageError, pick
from fieldlab.base.tomlfile import validate
from fieldlab.boards.facts import load_boards
from fieldlab.record.regressions import UNRESOLVED, Status
from fieldlab.record.wire import FindingRow, Triage
from fieldlab.report.escaping import one_line
from fieldlab.store import Store
from fieldlab.store.client import Client
from fieldlab.unattended.confirming import confirm_findings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=("list", "accept", "reopen", "confirm"))
    parser.add_argument("numbers", nargs="*", type=int, metavar="N", help="the findings to accept or reopen")
    parser.add_argument("--run", metavar="ID", help="list, accept or reopen all the findings of this run")
    parser.add_argument("--board", action="append", default=[], metavar="B", help="only this board's")
    parser.add_argument(
        "--status", action="append", choices=get_args(Status), help="what to list (open and unconfirmed)"
    )
    parser.add_argument("--note", default="", metavar="TEXT", help="why a change is accepted")
    parser.add_argument(
        "--repo", type=Path, default=Path(), metavar="DIR", help="where `confirm` finds the commits (here)"
    )


def _matching(service: Client, arguments: argparse.Namespace, statuses: list[str]) -> list[FindingRow]:
    runs = service.run_ids(arguments.run) if arguments.run else [None]
    found = [each for run in runs for status in statuses for each in service.findings(run=run, status=status)]
    chosen = (each for each in found if not arguments.board or each.board in arguments.board)
    return sorted(chosen, key=lambda finding: finding.id)


def _triage(service: Client, arguments: argparse.Namespace) -> list[FindingRow]:
    if not arguments.numbers and not arguments.run:
        raise UsageError(f"name the findings to {arguments.action}, by number or with --run")
    before, after = ("open", "accepted") if arguments.action == "accept" else ("accepted", "open")
    triage = validate(Triage, {"status": after, "note": arguments.note}, "--note")
    named = [service.finding(number) for number in arguments.numbers] or _matching(
        service, arguments, [before]
    )
    return [service.triage(finding.id, triage) for finding in named]


def _boards(arguments: argparse.Namespace, config: Config) -> list[str]:
    known = load_boards(config)
    named = [pick("board", name, known).name for name in arguments.board]
    return named or [name for name, board in known.items() if not board.is_deterministic]


def execute(arguments: argparse.Namespace) -> int:
    if arguments.numbers and arguments.action in ("list", "confirm"):
        raise UsageError(f"`findings {arguments.action}` takes no numbers")
    config, status = load_config(), 0
    with Store(config).connect() as service:
        if arguments.action == "list":
            findings = _matching(service, arguments, arguments.status or list(UNRESOLVED))
        elif arguments.action == "confirm":
            boards = _boards(arguments, config)
            findings = confirm_findings(service, config, arguments.repo, boards)
            if left := [each for each in service.findings(status="unconfirmed") if each.board in boards]:
                findings, status = findings + left, LabFault.exit_status
        else:
            findings = _triage(service, arguments)
    for finding in findings:
        print(f"{finding.id:>5}  {finding.status:<11}  {one_line(finding.summary)}")
    if not findings:
        print("No findings.")
    return status
