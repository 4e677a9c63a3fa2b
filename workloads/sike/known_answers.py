"""SIKE's known-answer records: the official ones, and the oracle's."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fieldlab.workload import SEED_BYTES, Drbg, Field

from .oracle import Sike, official_sets, sike_parameters

ANSWER_KEYS = ("pk", "sk", "ct", "ss")


def short_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def lengths(p: int) -> dict[str, int]:
    sike = sike_parameters(p)
    return {
        "seed": SEED_BYTES,
        "pk": sike.public_key_bytes,
        "sk": sike.secret_key_bytes,
        "ct": sike.ciphertext_bytes,
        "ss": sike.message_bytes,
    }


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
