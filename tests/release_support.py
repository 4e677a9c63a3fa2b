"""Describes what users of fieldlab can rely on, as JSON. It runs on the release and on today's code alike."""

import argparse
import enum
import importlib
import inspect
import json
import pkgutil
from pathlib import Path

import psycopg

RELEASE = "1982616"
FIXTURES = Path(__file__).parent / "release" / RELEASE


def pinned(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


def losses(old, new, path="what was released"):
    """Where `new` lacks or changes something of `old`. Tables may gain keys; lists must keep their length."""
    if isinstance(old, dict) and isinstance(new, dict):
        lost = [f"{path}: '{key}' is gone" for key in old if key not in new]
        pairs = [(key, old[key], new[key]) for key in old if key in new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        lost, pairs = [], zip(range(len(old)), old, new, strict=True)
    else:
        return [] if old == new else [f"{path}: {old!r} became {new!r}"]
    return lost + [loss for key, was, now in pairs for loss in losses(was, now, f"{path}/{key}")]


def _describe_parser(parser):
    """Sets are tables of True, so that they may grow."""
    found, positionals = {}, []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            found |= {name: _describe_parser(inner) for name, inner in action.choices.items()}
        elif not isinstance(action, argparse._HelpAction):
            facts = {"takes a value": action.nargs != 0}
            if isinstance(action, argparse._AppendAction) or action.nargs in ("*", "+"):
                facts["repeats"] = True
            if not action.required or action.nargs == "*":
                facts["optional"] = True
            if not action.option_strings:
                positionals.append(action)
            for name in action.option_strings or [f"argument {len(positionals)}"]:
                found[name] = facts | {f"takes {choice}": True for choice in action.choices or ()}
    return found


def flags():
    commands = importlib.import_module("fieldlab.commands")
    found = {}
    for module in pkgutil.iter_modules(commands.__path__):
        if not module.name.startswith("_"):
            parser = argparse.ArgumentParser()
            importlib.import_module(f"{commands.__name__}.{module.name}").configure(parser)
            found[module.name] = _describe_parser(parser)
    return found


def routes(http):
    return {
        f"{method.upper()} {path}": {
            parameter["name"]: "required" if parameter["required"] else "optional"
            for parameter in operation.get("parameters", [])
        }
        for path, methods in http.get("/api/v1/openapi.json").json()["paths"].items()
        for method, operation in methods.items()
    }


def views(database):
    """The columns of each view, with their types."""
    query = """SELECT table_name, column_name, data_type FROM information_schema.columns
        WHERE table_schema = 'lab' ORDER BY table_name, ordinal_position"""
    found = {}
    with psycopg.connect(database) as connection:
        for view, column, kind in connection.execute(query):
            found.setdefault(view, {})[column] = kind
    return found


def view_rows(database, columns_by_view):
    found = {}
    with psycopg.connect(database, options="-c timezone=UTC") as connection:
        for view, columns in columns_by_view.items():
            names = ", ".join(f'"{name}"' for name in columns)
            rows = connection.execute(f"SELECT to_jsonb(v) FROM (SELECT {names} FROM lab.{view}) v")
            found[view] = sorted(([row[name] for name in columns] for (row,) in rows), key=json.dumps)
    return found


def signature(thing):
    """Each parameter's position if it can be passed by one, and whether it can be left out."""
    if isinstance(thing, enum.EnumType):
        return {}  # its signature is Python's, and changes with Python
    try:
        parameters = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return {}
    found = {}
    for position, parameter in enumerate(parameters):
        facts = found[parameter.name] = {}
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            facts["position"] = position
        if parameter.default is not parameter.empty or parameter.kind.name.startswith("VAR_"):
            facts["optional"] = True
    return found


def lookup(name):
    """`module:attribute.member`, where the attribute may be a module that has not been imported yet."""
    module, _, path = name.partition(":")
    thing = __import__(module, fromlist=[path.partition(".")[0]])
    for word in path.split("."):
        thing = getattr(thing, word)
    return thing
