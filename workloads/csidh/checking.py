"""CSIDH on a board against known answers, and its refusals."""

from collections.abc import Sequence
from functools import cache
from random import Random

from fieldlab.workload import Board, Mismatch, Record

from .keyspace import BATCHES, DEGREES, KEY_BYTES, SEED_BYTES, P, in_steps, random_secret, secret_of
from .meanings import REFUSED, START, applied, csidh_validate, key_of, random_key

# The oracle needs about a second for a record, so it answers only this many.
_ORACLE_RECORDS = 3


def lengths(p: int) -> dict[str, int]:
    return {"sk": len(DEGREES), "pk": KEY_BYTES, "peer": KEY_BYTES, "ss": KEY_BYTES}


@cache
def oracle_record(index: int) -> Record:
    rng = Random(index)
    secret, peer = random_secret(rng), random_key(rng)
    values = {"sk": secret, "pk": applied(secret, START), "peer": peer, "ss": applied(secret, peer)}
    return Record("csidh", f"the oracle's record {index}", b"", values)


def _apply(board: Board, record: Record, peer: bytes | None, seeds: Random) -> bytes | None:
    """The record's secret, in as many steps as it takes, from A = 0 if there is no peer. None if refused."""
    key = peer
    for step in in_steps(record.values["sk"]):
        operation, keys = ("csidh_keygen", []) if key is None else ("csidh_agree", [key])
        key, is_accepted = board.call(operation, step, *keys, seeds.randbytes(SEED_BYTES))
        if not is_accepted:
            if any(key):
                raise Mismatch(f"{operation}: gives more than zeros as it refuses {record.name}")
            return None
    return key


def _compare(operation: str, record: Record, name: str, start: bytes, actual: bytes | None) -> None:
    """A refused peer goes with a shared secret of zeros."""
    expected = record.values[name]
    if actual == expected or (actual is None and not any(expected) and not csidh_validate(start)):
        return
    problem = (
        f"{operation}: " + ("refuses" if actual is None else f"`{name}` differs from") + f" {record.name}"
    )
    if not csidh_validate(start):
        problem += ". Its `peer` is not a valid key, so look at the file"
    elif actual == applied(record.values["sk"], start):
        problem += ". The oracle agrees with the variant, so look at the file"
    raise Mismatch(problem, expected, actual)


def _check_verdict(board: Board, key: bytes, name: str) -> None:
    if board.call("csidh_validate", key) != (is_valid := csidh_validate(key)):
        raise Mismatch(f"csidh_validate: {'refuses' if is_valid else 'accepts'} {name}")


def _check_refusals(board: Board, seed: bytes) -> None:
    valid, nothing = random_key(Random(0)), bytes(len(DEGREES))
    invalid = {
        "the key p": P.to_bytes(KEY_BYTES, "little"),
        "a valid key plus p": (int.from_bytes(valid, "little") + P).to_bytes(KEY_BYTES, "little"),
        "the singular curve A = 2": key_of(2),
        "the singular curve A = -2": key_of(-2),
        "an ordinary curve": key_of(1),
    }
    _check_verdict(board, START, "the curve A = 0")
    for name, key in invalid.items():
        _check_verdict(board, key, name)
        if board.call("csidh_agree", nothing, key, seed) != REFUSED:
            raise Mismatch(f"csidh_agree: does not refuse {name}")
    indices, bound = BATCHES[0]
    outside = secret_of([bound, -1]) + nothing[len(indices) :]
    for operation, keys in (("csidh_keygen", []), ("csidh_agree", [START])):
        if board.call(operation, outside, *keys, seed) != REFUSED:
            raise Mismatch(f"{operation}: does not refuse a secret outside the key space")


def check(board: Board, p: int, count: int, records: Sequence[Record]) -> str:
    origin = "of the given file" if records else "from the oracle"
    records = records or [oracle_record(index) for index in range(min(count, _ORACLE_RECORDS))]
    seeds = Random(0)
    for record in records:
        peer = record.values["peer"]
        _compare("csidh_keygen", record, "pk", START, _apply(board, record, None, seeds))
        _check_verdict(board, peer, f"the `peer` of {record.name}")
        _compare("csidh_agree", record, "ss", peer, _apply(board, record, peer, seeds))
    _check_refusals(board, seeds.randbytes(SEED_BYTES))
    noun = "record" if len(records) == 1 else "records"
    return f"{len(records)} {noun} {origin}, and the refusal of invalid keys"
