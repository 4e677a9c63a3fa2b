"""What SIDH and SIKE must return, and valid inputs to time them on."""

from random import Random

from .oracle import sike_parameters


def sidh_keygen_a(secret: bytes, *, p: int) -> bytes:
    sike = sike_parameters(p)
    return sike.public_key(sike.a, secret)


def sidh_keygen_b(secret: bytes, *, p: int) -> bytes:
    sike = sike_parameters(p)
    return sike.public_key(sike.b, secret)


def sidh_agree_a(secret: bytes, public_key: bytes, *, p: int) -> bytes:
    sike = sike_parameters(p)
    return sike.agree(sike.a, secret, public_key)


def sidh_agree_b(secret: bytes, public_key: bytes, *, p: int) -> bytes:
    sike = sike_parameters(p)
    return sike.agree(sike.b, secret, public_key)


def sike_keygen(coins: bytes, *, p: int) -> tuple[bytes, bytes]:
    return sike_parameters(p).keygen(coins)


def sike_encaps(public_key: bytes, coins: bytes, *, p: int) -> tuple[bytes, bytes]:
    return sike_parameters(p).encaps(public_key, coins)


def sike_decaps(ciphertext: bytes, secret_key: bytes, *, p: int) -> bytes:
    return sike_parameters(p).decaps(ciphertext, secret_key)


def sidh_keygen_a_inputs(p: int, rng: Random) -> list[bytes]:
    return [rng.randbytes(sike_parameters(p).a.secret_bytes)]


def sidh_keygen_b_inputs(p: int, rng: Random) -> list[bytes]:
    return [rng.randbytes(sike_parameters(p).b.secret_bytes)]


def sidh_agree_a_inputs(p: int, rng: Random) -> list[bytes]:
    return [*sidh_keygen_a_inputs(p, rng), sidh_keygen_b(*sidh_keygen_b_inputs(p, rng), p=p)]


def sidh_agree_b_inputs(p: int, rng: Random) -> list[bytes]:
    return [*sidh_keygen_b_inputs(p, rng), sidh_keygen_a(*sidh_keygen_a_inputs(p, rng), p=p)]


def sike_keygen_inputs(p: int, rng: Random) -> list[bytes]:
    sike = sike_parameters(p)
    return [rng.randbytes(sike.message_bytes + sike.b.secret_bytes)]


def sike_encaps_inputs(p: int, rng: Random) -> list[bytes]:
    public_key, _ = sike_keygen(*sike_keygen_inputs(p, rng), p=p)
    return [public_key, rng.randbytes(sike_parameters(p).message_bytes)]


def sike_decaps_inputs(p: int, rng: Random) -> list[bytes]:
    public_key, secret_key = sike_keygen(*sike_keygen_inputs(p, rng), p=p)
    ciphertext, _ = sike_encaps(public_key, rng.randbytes(sike_parameters(p).message_bytes), p=p)
    return [ciphertext, secret_key]
