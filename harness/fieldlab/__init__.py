"""A benchmarking lab for prime-field arithmetic."""

import sys
from typing import TYPE_CHECKING

from fieldlab.released import OldNames

if TYPE_CHECKING:
    from fieldlab.lab import Lab

__all__ = ["Lab", "__version__"]
__version__ = "0.1.0"

# First, since a checkout that was updated in place may still have the old folders, holding only bytecode.
sys.meta_path.insert(0, OldNames())


def __getattr__(name: str) -> "type[Lab]":
    """Lab imports the whole harness, which most commands and every generator can do without."""
    if name != "Lab":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from fieldlab.lab import Lab

    return Lab
