"""Work side by side on this machine's cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from fieldlab.base import process


def in_parallel(tasks: Sequence[Callable[[], None]], workers: int) -> None:
    """If a task raises, or Ctrl-C comes, stops the others and all their processes before passing that on."""
    with ThreadPoolExecutor(workers) as pool:
        try:
            futures = [pool.submit(task) for task in tasks]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        except BaseException:
            with process.stopping():
                pool.shutdown(cancel_futures=True)
            raise


def core_count() -> int:
    return len(os.sched_getaffinity(0))
