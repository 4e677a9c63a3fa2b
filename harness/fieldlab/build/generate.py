"""Running a variant's generator."""

import dataclasses
import json
import sys
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter

from fieldlab.base import paths, process
from fieldlab.base.cache import cached, digest, files_digest, tree_digest
from fieldlab.base.errors import Unsupported, VariantFailure, shorten
from fieldlab.generator import Generated, Request

GENERATOR_SECONDS = 300
MAX_REPLY_BYTES = 64 << 20

_LIBRARY = ("generator.py", "base/numbers.py", "kernels/**/*.py", "model/oracle/**/*.py")
_REPLY = TypeAdapter(Generated)


def run_generator(script: Path, request: Request) -> Generated:
    """Cached on the request and on all that the generator may read: its folder and the lab's library."""
    request_json = json.dumps(dataclasses.asdict(request), default=str)

    def produce(folder: Path) -> None:
        (folder / "request.json").write_text(request_json)
        try:
            done = process.run(
                [sys.executable, "-B", "-P", "-m", "fieldlab.generator", script, folder],
                timeout=GENERATOR_SECONDS,
                env={"PYTHONPATH": str(paths.PACKAGE.parent), "PYTHONHASHSEED": "0"},
            )
        except process.TimedOut as error:
            raise VariantFailure(f"{script.name} did not finish within {GENERATOR_SECONDS} s") from error
        if done.returncode or not (folder / "reply.json").is_file():
            raise VariantFailure(f"{script.name} failed:\n{done.stdout.strip()}")
        if (folder / "reply.json").stat().st_size > MAX_REPLY_BYTES:
            raise VariantFailure(f"{script.name} returned more than {MAX_REPLY_BYTES >> 20} MB")

    library = files_digest(path for pattern in _LIBRARY for path in sorted(paths.PACKAGE.glob(pattern)))
    key = digest(script.name, tree_digest(script.parent), library, request_json)
    try:
        reply = json.loads((cached("generated", key, produce) / "reply.json").read_text())
        if isinstance(reply, dict) and "unsupported" in reply:
            raise Unsupported(reply["unsupported"])
        generated = _REPLY.validate_python(reply)
    except (ValueError, RecursionError) as error:
        raise VariantFailure(f"{script.name} did not return a valid Generated: {error}") from error
    for name in generated.files:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise VariantFailure(f"{script.name} names the file {name!r}, which lies outside its folder")
        is_also_a_folder = any(str(parent) in generated.files for parent in path.parents)
        if not path.parts or not name.isprintable() or len(name.encode()) > 200 or is_also_a_folder:
            raise VariantFailure(f"{script.name} names the file {shorten(name)!r}, which cannot be created")
    return generated
