"""A benchmarking lab for prime-field arithmetic."""

import sys

from fieldlab.released import OldNames

__version__ = "0.1.0"

# First, since a checkout that was updated in place may still have the old folders, holding only bytecode.
sys.meta_path.insert(0, OldNames())
