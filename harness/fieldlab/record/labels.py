"""What a record says of a figure's code, besides its verdicts."""

from collections.abc import Iterable

from fieldlab.record.model import Check

NOT_REENTRANT = "not reentrant"  # starts the method of `static_bytes`, where a call writes that data


def proved_operations(checks: Iterable[Check]) -> set[tuple[tuple[str, ...], str | None]]:
    """Each as its cell and its name. Every other figure is of code that was only tested."""
    return {(each.cell, each.op) for each in checks if (each.suite, each.verdict) == ("prove", "pass")}
