"""Kinds of job. Each is a module here, with a pydantic model `Arguments` and

    def run(arguments: Arguments, board: str | None, config: Config) -> dict[str, Any]

`run` has a process of its own, and returns the job's result as JSON. A job can start more than once, since
a runner may die, so repeating it must do no harm. A LabFault has it tried again; other errors fail it.
"""

import importlib
import pkgutil
from types import ModuleType

from fieldlab.base.errors import unknown_name


def kind_named(name: str) -> ModuleType:
    known = [module.name for module in pkgutil.iter_modules(__path__)]
    if name not in known:
        raise unknown_name("kind of job", name, known)
    return importlib.import_module(f"{__name__}.{name}")
