"""Write the service's pages as static files, from the stored runs or from records."""

import argparse
import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import httpx

from fieldlab.base.config import Config, load_config
from fieldlab.base.errors import UsageError
from fieldlab.report.figures import counted
from fieldlab.store import Store, in_process
from fieldlab.store.client import Client, Refused
from fieldlab.store.private import private_database
from fieldlab.store.records import read_record
from fieldlab.store.service import write_site

_LIST = ".fieldlab-site"  # names the files that the last `site` wrote there
_MOST_PAGES = 10_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "records",
        nargs="*",
        type=Path,
        metavar="RECORDS",
        help="a record written by `run --json`, or a folder of them; without any, the stored runs",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder, or a site's")
    parser.add_argument(
        "--most-pages",
        type=int,
        default=_MOST_PAGES,
        metavar="N",
        help=f"leave out those farthest from the first ({_MOST_PAGES:,})",
    )


def _record_files(given: Sequence[Path]) -> list[Path]:
    """Oldest run first, the order in which findings arise. Each is read and dropped, to bound memory."""
    files = []
    for path in given:
        found = sorted(path.rglob("[!.]*.json")) if path.is_dir() else [path]
        if not found:
            raise UsageError(f"{path} holds no record: no file there ends in .json")
        files += found
    return sorted(files, key=lambda file: read_record(file).started)


@contextlib.contextmanager
def _service_of(files: Sequence[Path], config: Config) -> Iterator[httpx.Client]:
    """On a database of its own, which goes afterwards."""
    with (
        tempfile.TemporaryDirectory(prefix="fieldlab-site-") as folder,
        private_database(Path(folder)) as url,
        in_process(url, config, has_pages=True) as http,
    ):
        for file in files:
            try:
                Client(http).submit(file.read_bytes())
            except Refused as refusal:
                raise UsageError(f"{file}: {refusal}") from None
        yield http


def _files_in(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def _prepare(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        if not (out / _LIST).exists() and any(out.glob("[!.]*")):
            raise UsageError(f"--out: {out} holds files and is not a site; name a new or an empty folder")
        (out / _LIST).touch()
    except OSError as error:
        raise UsageError(f"--out: cannot write to {out}: {error.strerror}") from None


def _replace(out: Path, staging: Path) -> None:
    """Files that the user added stay."""
    new = _files_in(staging)
    for name in set((out / _LIST).read_text().splitlines()) & _files_in(out) - new:
        (out / name).unlink()
    (out / _LIST).write_text("".join(f"{name}\n" for name in sorted(new)))
    for name in new:
        (out / name).parent.mkdir(exist_ok=True)
        (staging / name).replace(out / name)


def execute(arguments: argparse.Namespace) -> int:
    if arguments.most_pages < 1:
        raise UsageError(f"--most-pages: expected 1 or more, found {arguments.most_pages}")
    config, files, out = load_config(), _record_files(arguments.records), arguments.out
    _prepare(out)
    service = _service_of(files, config) if files else Store(config).browse()
    with service as http, tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as staging:
        Client(http).run_ids("latest")  # refuses a lab with no runs
        written = write_site(http, Path(staging), arguments.most_pages)
        _replace(out, Path(staging))
    print(f"Wrote {counted(written.pages, 'page')}; open {out / 'index.html'}.")
    if written.left_out:
        print(f"At least {written.left_out:,} more are left out, and not linked: see --most-pages.")
    return 0
