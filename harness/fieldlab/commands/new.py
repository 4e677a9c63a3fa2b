"""Start a variant: a folder with a manifest and a multiplication that already passes."""

import argparse
import shlex
from pathlib import Path

from fieldlab.base import paths
from fieldlab.base.errors import UsageError, shorten
from fieldlab.base.paths import program_name
from fieldlab.build.variants import MANIFEST, Manifest, load_variants

_TEMPLATE = paths.PACKAGE / "commands" / "template"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="of the variant and of its folder")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="where to create that folder (impls/ inside the lab's checkout, else the current folder)",
    )


def _check_name(name: str) -> None:
    try:
        Manifest(name=name)
    except ValueError:
        raise UsageError(
            f"{shorten(name)!r} cannot name a variant: expected up to 64 letters, digits and . _ + -, "
            "starting with a letter or a digit"
        ) from None
    if name in ("all", "best", "common"):
        raise UsageError(f"the name '{name}' is reserved")
    if taken := load_variants().get(name):
        raise UsageError(f"there is already a variant '{name}', in {taken.folder}")


def execute(arguments: argparse.Namespace) -> int:
    _check_name(arguments.name)
    here = Path.cwd()
    parent = arguments.out or (paths.IMPLS if here.is_relative_to(paths.RESOURCES) else here)
    folder = parent / arguments.name
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise UsageError(f"cannot create {folder}: {error.strerror}") from error
    (folder / "mul.c").write_text((_TEMPLATE / "mul.c").read_text())
    (folder / MANIFEST).write_text((_TEMPLATE / MANIFEST).read_text().replace("NAME", arguments.name))
    shown = folder.relative_to(here) if folder.is_relative_to(here) else folder
    print(f"Created {shown}. Edit mul.c there, then run:\n  {program_name()} check {shlex.quote(str(shown))}")
    return 0
