import runpy
from functools import cache

import pytest

from fieldlab.base import paths
from fieldlab.model.fields import parse_field


@pytest.fixture(scope="session")
def base_of():
    """The big-integer model of a field's base."""
    base = runpy.run_path(str(paths.IMPLS / "rns-sim/rns_base.py"))["Base"]
    return cache(lambda field, bits=None: base(parse_field(field).p, bits))
