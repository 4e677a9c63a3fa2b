"""Verification on a board: valid signatures, and altered ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from fieldlab.workload import Board, Mismatch, Record

from .meanings import arguments
from .oracle import why_rejected
from .parameters import LEVELS, MAX_MESSAGE_BYTES, Level, stored
from .wire import Signature, encode

_OWN = {
    "ordinary": "the lab's signature",
    "zero_hints": "the lab's signature with zero hints",
    "zero_curve": "the lab's signature under a key with A = 0",
}


class Case(NamedTuple):
    name: str
    key: bytes
    signed_message: bytes


def own_signatures(level: Level) -> list[Case]:
    return [Case(name, *stored(level, table).values()) for table, name in _OWN.items()]


def _changed(level: Level, case: Case, name: str, **parts: object) -> Case:
    signature = replace(Signature.read(level, case.signed_message), **parts)  # type: ignore[arg-type]
    return Case(name, case.key, signature.write(level) + case.signed_message[level.signature_bytes :])


def _beyond_p(level: Level, a: bytes) -> Iterator[bytes]:
    """The same element with p added to a coordinate."""
    re, im = (int.from_bytes(part, "little") for part in (a[: level.fp_bytes], a[level.fp_bytes :]))
    return iter([encode(level, re + level.p, im), encode(level, re, im + level.p)])


def malformed(level: Level, valid: Case) -> Iterator[Case]:
    """Those that are rejected on sight, and so cost nothing."""
    _, key, signed = valid
    signature, order = Signature.read(level, signed), 4 << level.response_bits
    yield Case("a short key", key[:-1], signed)
    yield Case("a short signature", key, signed[: level.signature_bytes - 1])
    for a in _beyond_p(level, key[:-1]):
        yield Case("a key with a value of p or more", a + key[-1:], signed)
    for a in _beyond_p(level, signature.auxiliary_a):
        yield _changed(level, valid, "a signature with a value of p or more", auxiliary_a=a)
    for a in encode(level, 2, 0), encode(level, level.p - 2, 0):
        yield Case("a singular key", a + key[-1:], signed)
        yield _changed(level, valid, "a singular auxiliary curve", auxiliary_a=a)
    yield _changed(level, valid, "a negated matrix", matrix=tuple(-each % order for each in signature.matrix))
    if order < 256**level.entry_bytes:
        *others, last = signature.matrix
        yield _changed(level, valid, "a matrix entry beyond the order", matrix=(*others, last + order))


def altered(level: Level, valid: Case) -> Iterator[Case]:
    """Those that can cost a whole verification."""
    _, key, signed = valid
    signature = Signature.read(level, signed)
    (*others, last), challenge = signature.matrix, signature.challenge
    is_empty = len(signed) == level.signature_bytes
    yield Case(
        "an altered message", key, signed + b"\0" if is_empty else signed[:-1] + bytes([signed[-1] ^ 1])
    )
    yield Case("an altered key", bytes([key[0] ^ 1]) + key[1:], signed)
    yield _changed(level, valid, "an altered matrix", matrix=(*others, last ^ 1 << 64))
    yield _changed(level, valid, "an altered challenge", challenge=bytes([challenge[0] ^ 1]) + challenge[1:])
    yield _changed(level, valid, "an altered hint", auxiliary_hint=signature.auxiliary_hint ^ 1)
    yield _changed(level, valid, "an auxiliary curve with A = 0", auxiliary_a=encode(level, 0, 0))


def lengths(p: int) -> dict[str, int]:
    return {"pk": LEVELS[p].key_bytes}


def inspect(p: int, values: Mapping[str, bytes]) -> tuple[str, str] | None:
    """The key of a line that is wrong in a file's record, and how."""
    size, message, signed = LEVELS[p].signature_bytes, values["msg"], values["sm"]
    if len(message) > MAX_MESSAGE_BYTES:
        return "msg", f"has {len(message):,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}"
    if message == b"\0" and len(signed) == size:  # NIST's programs write an empty string as 00
        return None
    if len(signed) != size + len(message):
        return "sm", (
            f"has {len(signed)} bytes, where a SQIsign 3.0 signature for this key ({size}) "
            f"and `msg` ({len(message)}) make {size + len(message)}"
        )
    return None if signed[size:] == message else ("sm", "does not end with `msg`")


def _verdict(board: Board, level: Level, case: Case) -> int:
    return int(board.call("sqisign_verify", *arguments(level.p, case.key, case.signed_message)))


def check(board: Board, p: int, count: int, records: Sequence[Record]) -> str:
    level = LEVELS[p]
    given = [Case(record.name, record.values["pk"], record.values["sm"]) for record in records]
    valid = given or own_signatures(level)[:count]
    for case in valid:
        if (verdict := _verdict(board, level, case)) != 1:
            problem = f"sqisign_verify returned {verdict} for {case.name}"
            if reason := why_rejected(level, case.key, case.signed_message):
                problem += f". The oracle rejects it too ({reason}), so look at the file"
            raise Mismatch(problem)
    invalid = [*malformed(level, valid[0]), *islice(altered(level, valid[0]), count)]
    for case in invalid:
        if (verdict := _verdict(board, level, case)) != 0:
            raise Mismatch(f"sqisign_verify returned {verdict} for {case.name}, made from {valid[0].name}")
    noun = "signature" if len(valid) == 1 else "signatures"
    origin = "of the given file" if given else "of the lab's own"
    return f"{len(valid)} {noun} {origin} accepted, and {len(invalid)} altered ones rejected"
