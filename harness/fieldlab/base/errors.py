"""Whose fault it is. Each kind has its own verdict in a record and its own exit status."""

import difflib
from collections.abc import Iterable, Mapping
from typing import TypeVar

Item = TypeVar("Item")

INTERRUPTED = 130  # the exit status after Ctrl-C


class FieldlabError(Exception):
    """An expected problem, shown to the user without a traceback."""

    exit_status = 3


class VariantFailure(FieldlabError):
    """The variant does not build, answers wrongly or breaks the contract."""

    exit_status = 1


class VariantCrash(VariantFailure):
    """The variant crashed or hung, so its agent is gone."""

    def __init__(self, message: str, address: int | None = None) -> None:
        super().__init__(message)
        self.address = address


class UsageError(FieldlabError):
    """Bad arguments or a bad input file."""

    exit_status = 2


class LabFault(FieldlabError):
    """A tool, board or link let us down. It never counts against a variant."""


class Unsupported(FieldlabError):
    """This combination cannot run; the message is the reason for the skip."""

    exit_status = 2


def shorten(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UsageError:
    names = list(known)
    nearest = difflib.get_close_matches(name[:100].lower(), names, n=1, cutoff=0.5)
    suggestion = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return UsageError(f"unknown {kind} {shorten(name)!r}.{suggestion} Known: {', '.join(names)}")


def pick(kind: str, name: str, known: Mapping[str, Item]) -> Item:
    if name not in known:
        raise unknown_name(kind, name, known)
    return known[name]
