"""SIKE on a board against known answers, and its implicit rejection."""

from collections.abc import Sequence

from fieldlab.workload import Board, Mismatch, Record, field_of_prime

from .known_answers import KnownAnswer, coins_of, computed_answers, standard_answers
from .oracle import Sike, official_sets, sike_parameters

# The oracle needs about a second for a record, so it answers only this many.
_ORACLE_RECORDS = 2


def _compare(sike: Sike, answer: KnownAnswer, operation: str, **outputs: bytes) -> None:
    for key, actual in outputs.items():
        if not answer.matches(key, actual):
            computed = computed_answers(sike, answer.seed)
            problem = f"{operation}: `{key}` differs from {answer.name}"
            if computed[key] == actual:
                problem += ". The oracle agrees with the variant, so look at the file"
            raise Mismatch(problem, (answer.values or computed)[key], actual)


def _check_record(board: Board, sike: Sike, answer: KnownAnswer) -> tuple[bytes, bytes]:
    keygen_coins, encaps_coins = coins_of(sike, answer.seed)
    public_key, secret_key = board.call("sike_keygen", keygen_coins)
    _compare(sike, answer, "sike_keygen", pk=public_key, sk=secret_key)
    ciphertext, shared = board.call("sike_encaps", public_key, encaps_coins)
    _compare(sike, answer, "sike_encaps", ct=ciphertext, ss=shared)
    _compare(sike, answer, "sike_decaps", ss=board.call("sike_decaps", ciphertext, secret_key))
    return ciphertext, secret_key


def _check_rejection(board: Board, sike: Sike, ciphertext: bytes, secret_key: bytes, part: str) -> None:
    if part == "message":
        forged = ciphertext[:-1] + bytes([ciphertext[-1] ^ 0x80])
    else:  # a valid public key, that of the trivial isogeny
        forged = sike.encode(sike.b.basis) + ciphertext[sike.public_key_bytes :]
    actual = board.call("sike_decaps", forged, secret_key)
    if actual != (expected := sike.rejection(forged, secret_key)):
        problem = f"sike_decaps: no implicit rejection of a ciphertext with an altered {part}"
        raise Mismatch(problem, expected, actual)


def check(board: Board, p: int, count: int, records: Sequence[Record]) -> str:
    sike, field = sike_parameters(p), field_of_prime(p)
    if records:
        answers = [KnownAnswer(record.name, record.seed, record.values) for record in records]
        origin = "of the given file"
    elif field.name in official_sets():
        answers, origin = list(standard_answers(field, count)), "of the official answers"
    else:
        answers, origin = list(standard_answers(field, min(count, _ORACLE_RECORDS))), "from the oracle"
    parts_to_alter = ["message", "public key"]
    for answer in answers:
        ciphertext, secret_key = _check_record(board, sike, answer)
        if parts_to_alter:
            _check_rejection(board, sike, ciphertext, secret_key, parts_to_alter.pop(0))
    noun = "record" if len(answers) == 1 else "records"
    return f"{len(answers)} {noun} {origin}, and implicit rejection"
