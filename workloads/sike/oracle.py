"""SIDH and SIKE on big integers, for any p = 2^a 3^b - 1."""

import hashlib
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import gmpy2

from fieldlab.workload import Fp2, field_of_prime

from . import isogeny

START_CURVE_A = 6
_DEFAULT_MESSAGE_BYTES = 32


def shake(data: bytes, length: int) -> bytes:
    return hashlib.shake_256(data).digest(length)


def _xor(first: bytes, second: bytes) -> bytes:
    return bytes(x ^ y for x, y in zip(first, second, strict=True))


@dataclass(frozen=True, eq=False)
class Side:
    prime: int
    exponent: int
    basis: isogeny.Basis

    @property
    def secret_bits(self) -> int:
        return int(self.prime**self.exponent).bit_length() - 1

    @property
    def secret_bytes(self) -> int:
        return (self.secret_bits + 7) // 8

    def scalar(self, secret: bytes) -> int:
        return int.from_bytes(secret, "little") & (1 << self.secret_bits) - 1


@dataclass(frozen=True, eq=False)
class Sike:
    """Every method ignores bytes beyond an argument's proper length."""

    p: int
    a: Side
    b: Side
    message_bytes: int

    @property
    def fp_bytes(self) -> int:
        return (self.p.bit_length() + 7) // 8

    @property
    def public_key_bytes(self) -> int:
        return 6 * self.fp_bytes

    @property
    def secret_key_bytes(self) -> int:
        return self.message_bytes + self.b.secret_bytes + self.public_key_bytes

    @property
    def ciphertext_bytes(self) -> int:
        return self.public_key_bytes + self.message_bytes

    def encode(self, elements: Sequence[Fp2]) -> bytes:
        return b"".join(
            part.to_bytes(self.fp_bytes, "little") for element in elements for part in element.pair
        )

    def public_key(self, side: Side, secret: bytes) -> bytes:
        return _public_key(self, side, side.scalar(secret))

    def agree(self, side: Side, secret: bytes, public_key: bytes) -> bytes:
        return _agree(self, side, side.scalar(secret), public_key[: self.public_key_bytes])

    def keygen(self, coins: bytes) -> tuple[bytes, bytes]:
        rejection_secret, secret = coins[: self.message_bytes], coins[self.message_bytes :]
        public_key = self.public_key(self.b, secret)
        return public_key, rejection_secret + self.b.scalar(secret).to_bytes(
            self.b.secret_bytes, "little"
        ) + public_key

    def encaps(self, public_key: bytes, coins: bytes) -> tuple[bytes, bytes]:
        public_key, message = public_key[: self.public_key_bytes], coins[: self.message_bytes]
        ephemeral = shake(message + public_key, self.a.secret_bytes)
        mask = shake(self.agree(self.a, ephemeral, public_key), self.message_bytes)
        ciphertext = self.public_key(self.a, ephemeral) + _xor(message, mask)
        return ciphertext, shake(message + ciphertext, self.message_bytes)

    def decaps(self, ciphertext: bytes, secret_key: bytes) -> bytes:
        ciphertext = ciphertext[: self.ciphertext_bytes]
        secret = secret_key[self.message_bytes :]
        public_key = secret[self.b.secret_bytes :][: self.public_key_bytes]
        mask = shake(self.agree(self.b, secret, ciphertext), self.message_bytes)
        message = _xor(ciphertext[self.public_key_bytes :], mask)
        if not ciphertext.startswith(
            self.public_key(self.a, shake(message + public_key, self.a.secret_bytes))
        ):
            return self.rejection(ciphertext, secret_key)
        return shake(message + ciphertext, self.message_bytes)

    def rejection(self, ciphertext: bytes, secret_key: bytes) -> bytes:
        return shake(secret_key[: self.message_bytes] + ciphertext, self.message_bytes)


def _basis_of(parts: Sequence[int], p: int) -> isogeny.Basis:
    first, second, third = (Fp2(parts[i], parts[i + 1], gmpy2.mpz(p)) for i in (0, 2, 4))
    return first, second, third


# A run asks for the same few walks on behalf of every variant and board.
@lru_cache(maxsize=512)
def _public_key(sike: Sike, side: Side, scalar: int) -> bytes:
    start, other = Fp2(START_CURVE_A, 0, side.basis[0].p), sike.b if side is sike.a else sike.a
    generator = isogeny.combine(side.basis, scalar, start)
    _, images = isogeny.walk(start, generator, side.prime, side.exponent, other.basis)
    return sike.encode(images)


@lru_cache(maxsize=512)
def _agree(sike: Sike, side: Side, scalar: int, public_key: bytes) -> bytes:
    size = sike.fp_bytes
    basis = _basis_of(
        [int.from_bytes(public_key[i : i + size], "little") for i in range(0, 6 * size, size)], sike.p
    )
    a = isogeny.curve_through(basis)
    codomain, _ = isogeny.walk(a, isogeny.combine(basis, scalar, a), side.prime, side.exponent)
    return sike.encode([isogeny.j_invariant(codomain)])


@cache
def official_sets() -> dict[str, dict[str, Any]]:
    """By field name."""
    return tomllib.loads(Path(__file__).with_name("sike_sets.toml").read_text())


@cache
def sike_parameters(p: int) -> Sike:
    """The official set for this prime, or else one with the first bases that a fixed search finds."""
    field = field_of_prime(p)
    assert field.sidh_exponents is not None
    a, b = field.sidh_exponents
    if official := official_sets().get(field.name):
        bases = [_basis_of([int(part, 16) for part in official[key]], p) for key in ("basis_a", "basis_b")]
    else:
        start = Fp2(START_CURVE_A, 0, gmpy2.mpz(p))
        bases = [isogeny.torsion_basis(start, 2, a, (3, b)), isogeny.torsion_basis(start, 3, b, (2, a))]
    message_bytes = official["message_bytes"] if official else _DEFAULT_MESSAGE_BYTES
    return Sike(p, Side(2, a, bases[0]), Side(3, b, bases[1]), message_bytes)
