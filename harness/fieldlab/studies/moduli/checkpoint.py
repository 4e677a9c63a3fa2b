"""What a search has finished: a file with a line of JSON for the search, and one for each shard."""

import json
import os
import threading
from pathlib import Path

from fieldlab.base import paths
from fieldlab.base.cache import digest
from fieldlab.base.errors import UsageError
from fieldlab.studies.moduli.space import Space


class Checkpoint:
    """Shards are known by their exponents, so any number of cores, or the queue, can resume a search."""

    def __init__(self, space: Space, method: str, path: Path | None = None) -> None:
        header = {"fieldlab_moduli": 1, "primes": space.primes_text, "bits": space.bits_text}
        self.path = path or paths.data_directory() / "moduli" / f"{digest(header)[:16]}-{method}.jsonl"
        self.done: dict[str, list[int]] = {}
        self._lock = threading.Lock()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._open(json.dumps(header).encode())
        except OSError as error:
            raise UsageError(f"cannot keep a checkpoint in {self.path}: {error.strerror}") from error

    def _open(self, header: bytes) -> None:
        content = self.path.read_bytes() if self.path.exists() else b""
        if not content:
            self.path.write_bytes(header + b"\n")
            return
        *lines, unfinished = content.split(b"\n")
        if lines[:1] != [header]:
            raise UsageError(f"{self.path} is not a checkpoint of this search; name another file")
        for number, line in enumerate(lines[1:], 2):
            try:
                entry = json.loads(line)
                self.done[entry["shard"]] = [int(m, 16) for m in entry["found"]]
            except (ValueError, KeyError, TypeError) as error:
                raise UsageError(
                    f"{self.path}: line {number} is damaged; delete it to redo that shard"
                ) from error
        # A crash may have cut the last line short; its shard runs again.
        os.truncate(self.path, len(content) - len(unfinished))

    def has(self, shard: Space) -> bool:
        return shard.primes_text in self.done

    def add(self, shard: Space, found: list[int]) -> None:
        with self._lock, self.path.open("a") as file:
            file.write(json.dumps({"shard": shard.primes_text, "found": list(map(hex, found))}) + "\n")
            self.done[shard.primes_text] = found

    @property
    def found(self) -> list[int]:
        return sorted({m for found in self.done.values() for m in found})
