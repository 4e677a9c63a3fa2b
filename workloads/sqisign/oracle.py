"""Verification on big integers."""

import hashlib
from functools import lru_cache
from itertools import islice

from .curves import Curve, basis, canonical_curve, x_of
from .isogenies import Line, Product, Surface, split, walk
from .parameters import Level
from .wire import Invalid, Signature, decode, encode


def challenge_curve(level: Level, key: bytes, challenge: bytes) -> Curve:
    curve, steps = Curve(decode(level, key[:-1])), level.challenge_bits
    p, q = basis(level, curve, key[-1], steps + 2)
    kernel = curve.add(p, curve.times(int.from_bytes(challenge, "little"), q))
    *_, (line, order_8) = walk(Line(curve), x_of(kernel), steps)
    _, image = line.quotient(order_8)
    return canonical_curve(image(order_8), curve.a**0)


def _check_matrix(matrix: tuple[int, ...], order: int) -> None:
    if max(matrix) >= order:
        raise Invalid("a matrix entry is too large")
    if matrix > tuple(-entry % order for entry in matrix):
        raise Invalid("the matrix has the wrong sign")


def commitment_curve(level: Level, key: bytes, signature: Signature) -> Curve:
    if len(key) != level.key_bytes:
        raise Invalid("the key has the wrong length")
    steps = level.response_bits
    _check_matrix(signature.matrix, 4 << steps)
    auxiliary = Curve(decode(level, signature.auxiliary_a))
    challenge = challenge_curve(level, key, signature.challenge)
    p, q = basis(level, challenge, signature.challenge_hint, steps + 2)
    columns = signature.matrix[::2], signature.matrix[1::2]
    left = [challenge.add(challenge.times(a, p), challenge.times(b, q)) for a, b in columns]
    right = basis(level, auxiliary, signature.auxiliary_hint, steps + 2)
    chain = walk(Product((challenge, auxiliary)), list(zip(left, right, strict=True)), steps)
    # The last kernel need not be isotropic, and the splitting is its only check.
    _, last_kernel = next(islice(chain, steps - 1, None))
    return split(Surface.next_null(last_kernel))


@lru_cache(maxsize=64)
def why_rejected(level: Level, key: bytes, signed_message: bytes) -> str | None:
    try:
        signature = Signature.read(level, signed_message)
        commitment = commitment_curve(level, key, signature)
    except Invalid as reason:
        return str(reason)
    text = b"SQI" + key + encode(level, *commitment.a.pair) + signed_message[level.signature_bytes :]
    if hashlib.shake_256(text).digest(level.challenge_bytes) != signature.challenge:
        return "the hash differs from the challenge"
    return None
