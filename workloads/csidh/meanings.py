"""What CSIDH must return, and valid inputs to time it on."""

from functools import lru_cache
from random import Random

from . import oracle
from .keyspace import DEGREES, KEY_BYTES, KEY_FACTOR, SEED_BYTES, P, exponents_of, in_steps, random_secret

START = bytes(KEY_BYTES)
REFUSED = (bytes(KEY_BYTES), 0)


def key_of(a: int) -> bytes:
    return (a * KEY_FACTOR % P).to_bytes(KEY_BYTES, "little")


def _curve_of(key: bytes) -> int:
    return int.from_bytes(key, "little") * pow(KEY_FACTOR, -1, P) % P


# Every variant and board is asked the same few questions, and each takes the oracle a good part of a second.
@lru_cache(maxsize=256)
def applied(secret: bytes, key: bytes) -> bytes:
    """For a valid key, and any secret."""
    return key_of(oracle.act(_curve_of(key), exponents_of(secret)))


@lru_cache(maxsize=256)
def csidh_validate(key: bytes) -> int:
    return int(int.from_bytes(key, "little") < P and oracle.is_supersingular(_curve_of(key)))


def csidh_keygen(secret: bytes, seed: bytes) -> tuple[bytes, int]:
    return csidh_agree(secret, START, seed)


def csidh_agree(secret: bytes, key: bytes, seed: bytes) -> tuple[bytes, int]:
    return (applied(secret, key), 1) if len(in_steps(secret)) == 1 and csidh_validate(key) else REFUSED


def random_key(rng: Random) -> bytes:
    """The end of a short walk, which is cheap to find and as slow to use as any other curve."""
    exponents = [rng.choice((1, -1)) for _ in range(16)]
    return key_of(oracle.act(0, exponents + [0] * (len(DEGREES) - len(exponents))))


def validate_inputs(p: int, rng: Random) -> list[bytes]:
    return [random_key(rng)]


def keygen_inputs(p: int, rng: Random) -> list[bytes]:
    return [random_secret(rng), rng.randbytes(SEED_BYTES)]


def agree_inputs(p: int, rng: Random) -> list[bytes]:
    return [random_secret(rng), random_key(rng), rng.randbytes(SEED_BYTES)]
