"""What the operations compute."""

from random import Random

from fieldlab.workload import Fp2

from .isogenies import Theta, hadamard, product, squares
from .oracle import why_rejected
from .parameters import LEVELS, key_bytes, signed_message_bytes, stored

Elements = tuple[Fp2, ...]


def xdbladd(pair: Elements, difference: Elements, a24: Fp2) -> Elements:
    (xp, zp, xq, zq), (x, z) = pair, difference
    return (
        (xp**2 - zp**2) ** 2,
        xp * zp * (xp**2 + (a24 * 4 - 2) * xp * zp + zp**2) * 4,
        z * (xp * xq - zp * zq) ** 2 * 4,
        x * (xp * zq - zp * xq) ** 2 * 4,
    )


def theta_dbl(point: Theta, surface: Elements) -> Theta:
    inner, outer = surface[:4], surface[4:]
    return product(outer, hadamard(product(inner, squares(hadamard(squares(point))))))


def theta_eval(point: Theta, scale: Theta) -> Theta:
    x, y, z, t = point
    sums = x**2 + y**2 + z**2 + t**2, (x * y + z * t) * 2, (x * z + y * t) * 2, (x * t + y * z) * 2
    return tuple(each * 4 for each in product(scale, sums))


def sqisign_verify(key: bytes, key_length: int, signed_message: bytes, length: int, *, p: int) -> bool:
    return why_rejected(LEVELS[p], key[:key_length], signed_message[:length]) is None


def arguments(p: int, key: bytes, signed_message: bytes) -> tuple[bytes, int, bytes, int]:
    """A board's buffers have fixed sizes."""
    padded = signed_message.ljust(signed_message_bytes(p), b"\0")
    return key.ljust(key_bytes(p), b"\0"), len(key), padded, len(signed_message)


def sqisign_verify_inputs(p: int, rng: Random) -> tuple[bytes, int, bytes, int]:
    """Always the same valid signature: the time depends on it, and every variant must do the same work."""
    return arguments(p, *stored(LEVELS[p], "ordinary").values())
