"""A whole search: its shards, what is left of them, and running them here or on the lab's queue."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

from fieldlab.base.parallel import in_parallel
from fieldlab.studies.moduli import cpu
from fieldlab.studies.moduli.census import Census
from fieldlab.studies.moduli.checkpoint import Checkpoint
from fieldlab.studies.moduli.space import Space

METHODS = ("cpu", "plain", "gpu")

Searcher = Callable[[Space], list[int]]
OnShard = Callable[[int], None]  # told the estimated size of each shard that ends

# These fix how a space is cut, so changing them makes old checkpoints start again.
_LARGEST_SHARD, _SMALLEST_SHARD, _FEWEST_SHARDS = 10**9, 10**7, 16
_PROBE = 3 * 10**7


def searcher_for(method: str) -> tuple[Searcher, str]:
    """With a description of where it runs."""
    if method == "gpu":
        from fieldlab.studies.moduli.gpu import Device

        device = Device()
        return device.search, f"OpenCL on {device.description}"
    cpu.program()
    return partial(
        cpu.search, plain=method == "plain"
    ), "the plain method" if method == "plain" else "the CPU"


class Search:
    def __init__(self, space: Space, checkpoint: Checkpoint) -> None:
        self.space, self.checkpoint = space, checkpoint
        self._census = Census(space)
        self.size = self._census.size
        self._shard_size = max(_SMALLEST_SHARD, min(_LARGEST_SHARD, self.size // _FEWEST_SHARDS))

    @property
    def size_done(self) -> int:
        """Shards end nearly in order, so the walk can stop once it has met them all."""
        sizes = (size for shard, size in self._census.shards(self._shard_size) if self.checkpoint.has(shard))
        return sum(itertools.islice(sizes, len(self.checkpoint.done)))

    def pending(self) -> Iterator[tuple[Space, int]]:
        return (each for each in self._census.shards(self._shard_size) if not self.checkpoint.has(each[0]))

    def probe_rate(self, searcher: Searcher) -> float:
        """Candidates per second and worker, on a small shard. It errs on the slow side."""
        shard, size = max(itertools.islice(self._census.shards(_PROBE), 50), key=lambda each: each[1])
        start = time.monotonic()
        searcher(shard)
        return max(1, size) / (time.monotonic() - start)

    def run_here(self, searcher: Searcher, workers: int, on_shard: OnShard) -> None:
        pending, lock = self.pending(), threading.Lock()

        def work() -> None:
            while True:
                with lock:
                    shard, size = next(pending, (None, 0))
                if shard is None:
                    return
                self.checkpoint.add(shard, searcher(shard))
                on_shard(size)

        in_parallel([work] * workers, workers)
