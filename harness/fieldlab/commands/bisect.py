"""Name the commit behind a finding."""

import argparse
from pathlib import Path

from fieldlab.base import paths
from fieldlab.base.config import load_config
from fieldlab.base.errors import UsageError
from fieldlab.base.git import git
from fieldlab.record.model import as_text
from fieldlab.record.regressions import Policy
from fieldlab.store import Store
from fieldlab.unattended.bisection import Bisection
from fieldlab.unattended.nightly.checkout import work_tree
from fieldlab.unattended.nightly.settings import nightly_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("finding", type=int, metavar="FINDING", help="its number, as `findings` shows it")
    parser.add_argument(
        "--repository",
        type=Path,
        metavar="DIR",
        help="a clone ([nightly] repository, else the lab's checkout)",
    )


def execute(arguments: argparse.Namespace) -> int:
    config = load_config()
    settings = nightly_settings(config)
    if arguments.repository or not settings.repository:
        clone = (arguments.repository or paths.RESOURCES).resolve()
        if not (clone / ".git").exists():
            raise UsageError(f"{clone} is not a git repository; name one with --repository")
        settings = settings.model_copy(update={"repository": str(clone)})
    with Store(config).connect() as service:
        finding = service.finding(arguments.finding)
    print(f"Finding {finding.id}, {finding.summary}", flush=True)
    with work_tree(settings, "bisect") as folder:
        culprits = Bisection(
            finding, folder, settings, config.section("regression", Policy), config
        ).culprits()
        print("The first bad commit is:" if len(culprits) == 1 else "The first bad commit is one of these:")
        for commit in culprits:
            print(as_text(git(folder, "log", "-1", "--format=%H %s (%an)", commit)))
    return 0
