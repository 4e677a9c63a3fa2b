"""How an element is stored. The module named after a kind has its class, as `REPRESENTATION`."""

import importlib
import pkgutil
from collections.abc import Mapping
from typing import Any

from fieldlab.base.errors import VariantFailure
from fieldlab.model.oracle.representations.base import Representation


def representation_from(spec: Mapping[str, Any], p: int, word_bits: int) -> Representation:
    """`spec` is {"kind": ..., and the class's own keyword arguments}."""
    arguments = dict(spec)
    kind = arguments.pop("kind", None)
    kinds = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "base"]
    if kind not in kinds:
        raise VariantFailure(f"unknown kind of representation {kind!r}; known: {', '.join(kinds)}")
    try:
        built: Representation = importlib.import_module(f"{__name__}.{kind}").REPRESENTATION(
            p, word_bits, **arguments
        )
    except (TypeError, ValueError) as error:
        raise VariantFailure(f"not a valid {kind} representation: {error}") from error
    return built
