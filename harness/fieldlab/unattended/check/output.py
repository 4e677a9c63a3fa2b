"""The files that a check leaves."""

import os
import sys
from pathlib import Path

from rich.markdown import Markdown

from fieldlab.base.errors import UsageError
from fieldlab.record.model import Run
from fieldlab.report.exports import FORMATS
from fieldlab.report.terminal import plain_console
from fieldlab.unattended.check.markdown import render
from fieldlab.unattended.check.report import Report

DEFAULT_FOLDER = Path("check-report")
_NAMES = ("report.md", "report.json", "junit.xml")


def clear_folder(folder: Path) -> None:
    """Before the check, so that a slip costs no results and an old report cannot pass for a new one."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (*_NAMES, "run.json"):
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"--out: cannot use the folder {folder}: {error.strerror}") from error
    if not os.access(folder, os.W_OK):
        raise UsageError(f"--out: no permission to write in {folder}")


def publish(report: Report, folder: Path) -> None:
    markdown = render(report)
    junit = FORMATS["junit"].render(Run(commit=report.commit, checks=report.checks, results=[]))
    for name, text in zip(_NAMES, (markdown, report.model_dump_json(indent=1), junit), strict=True):
        (folder / name).write_text(text.rstrip() + "\n")
    if sys.stdout.isatty():
        plain_console().print(Markdown(markdown), "")
    else:
        print(markdown, end="")
    print(f"Wrote {', '.join(_NAMES)} to {folder}", file=sys.stderr)
