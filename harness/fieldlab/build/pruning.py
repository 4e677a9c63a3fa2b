"""Removing what no build has asked the cache for in a long time."""

import contextlib
import re
import time

from fieldlab.base import paths
from fieldlab.base.cache import remove

# Small, and minutes or hours to make again.
_KEPT_KINDS = ("experiment", "synthesis")
# An entry, or what a killed build left behind. FIELDLAB_CACHE may name a folder that holds other things.
_OURS = re.compile(r"[0-9a-f]{32}|building-\w{8}")


def prune(days: float) -> int:
    """Returns how many entries went. Runs may go on meanwhile, since each marks what it uses."""
    oldest, count = time.time() - 86_400 * days, 0
    for entry in paths.cache_directory().glob("*/*"):
        if entry.parent.name not in _KEPT_KINDS and _OURS.fullmatch(entry.name):
            with contextlib.suppress(FileNotFoundError):
                if entry.stat().st_mtime < oldest:
                    remove(entry)
                    entry.with_suffix(".lock").unlink(missing_ok=True)
                    count += 1
    return count
