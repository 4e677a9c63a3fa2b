"""SIKE's known-answer records, and NIST's generator that turns a record's seed into coins."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fieldlab.model.fields import Field
from fieldlab.model.oracle.sike import Sike, official_sets, sike_parameters

SEED_BYTES = 48
ANSWER_KEYS = ("pk", "sk", "ct", "ss")


class Drbg:
    """AES-256 CTR_DRBG with no derivation function, as in NIST's known-answer programs."""

    def __init__(self, seed: bytes) -> None:
        self._key, self._counter = bytes(32), 0
        self._update(seed)

    def _blocks(self, count: int) -> bytes:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes  # slow to import

        start = ((self._counter + 1) % 2**128).to_bytes(16, "big")
        self._counter += count
        return Cipher(algorithms.AES(self._key), modes.CTR(start)).encryptor().update(bytes(16 * count))

    def _update(self, provided: bytes) -> None:
        state = bytes(x ^ y for x, y in zip(self._blocks(3), provided, strict=True))
        self._key, self._counter = state[:32], int.from_bytes(state[32:], "big")

    def read(self, length: int) -> bytes:
        output = self._blocks(-(-length // 16))[:length]
        self._update(bytes(SEED_BYTES))
        return output


def short_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def coins_of(sike: Sike, seed: bytes) -> tuple[bytes, bytes]:
    """For key generation and for encapsulation."""
    drbg = Drbg(seed)
    return drbg.read(sike.message_bytes) + drbg.read(sike.b.secret_bytes), drbg.read(sike.message_bytes)


def computed_answers(sike: Sike, seed: bytes) -> dict[str, bytes]:
    keygen_coins, encaps_coins = coins_of(sike, seed)
    public_key, secret_key = sike.keygen(keygen_coins)
    return dict(
        zip(ANSWER_KEYS, (public_key, secret_key, *sike.encaps(public_key, encaps_coins)), strict=True)
    )


@dataclass(frozen=True)
class KnownAnswer:
    name: str  # for messages
    seed: bytes
    # By ANSWER_KEYS. The official records are known by digest alone.
    values: Mapping[str, bytes] | None = None
    digests: Mapping[str, str] | None = None

    def matches(self, key: str, value: bytes) -> bool:
        return value == self.values[key] if self.values else short_digest(value) == (self.digests or {})[key]


def standard_answers(field: Field, count: int) -> Iterator[KnownAnswer]:
    """The first official records; past those, and for other primes, the oracle's answers to NIST's seeds."""
    seeds = Drbg(bytes(range(SEED_BYTES)))
    official = official_sets().get(field.name, {}).get("answers", [])
    for index in range(count):
        seed = seeds.read(SEED_BYTES)
        if index < len(official):
            digests = dict(zip(ANSWER_KEYS, official[index], strict=True))
            yield KnownAnswer(f"official record {index}", seed, digests=digests)
        else:
            yield KnownAnswer(
                f"the oracle's record {index}", seed, computed_answers(sike_parameters(field.p), seed)
            )
