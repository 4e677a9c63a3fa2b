"""What each operation of Fp and Fp2 must return. kat asks for millions of these, so they skip the classes."""

from random import Random

from fieldlab.workload import Fp, Fp2, Value, ceil_div, inverse, is_square, on_integers, square_root


@on_integers
def fp_add(p: int, a: Value, b: Value) -> Value:
    return ((a[0] + b[0]) % p,)


@on_integers
def fp_sub(p: int, a: Value, b: Value) -> Value:
    return ((a[0] - b[0]) % p,)


@on_integers
def fp_neg(p: int, a: Value) -> Value:
    return (-a[0] % p,)


@on_integers
def fp_half(p: int, a: Value) -> Value:
    return (a[0] * ((p + 1) // 2) % p,)


@on_integers
def fp_mul(p: int, a: Value, b: Value) -> Value:
    return (a[0] * b[0] % p,)


@on_integers
def fp_sqr(p: int, a: Value) -> Value:
    return (a[0] ** 2 % p,)


@on_integers
def fp_inv(p: int, a: Value) -> Value:
    return (inverse(a[0], p),)


@on_integers
def fp_sqrt(p: int, a: Value) -> Value:
    return (square_root(a[0], p) if is_square(a[0], p) else 0,)


@on_integers
def fp_is_square(p: int, a: Value) -> Value:
    return (int(is_square(a[0], p)),)


@on_integers
def fp_cswap(p: int, a: Value, b: Value, swap: Value) -> Value:
    return b + a if swap[0] else a + b


@on_integers
def fp_sop2(p: int, a: Value, b: Value, c: Value, d: Value) -> Value:
    return ((a[0] * b[0] + c[0] * d[0]) % p,)


@on_integers
def fp_select(p: int, a: Value, b: Value, take_b: Value) -> Value:
    return b if take_b[0] else a


@on_integers
def fp_equal(p: int, a: Value, b: Value) -> Value:
    return (int(a == b),)


@on_integers
def fp_decode_checked(p: int, integer: Value) -> Value:
    return (integer[0], 1) if integer[0] < p else (0, 0)


@on_integers
def same_value(p: int, a: Value) -> Value:
    return a


@on_integers
def fp2_add(p: int, a: Value, b: Value) -> Value:
    return (Fp2(a[0], a[1], p) + Fp2(b[0], b[1], p)).pair


@on_integers
def fp2_sub(p: int, a: Value, b: Value) -> Value:
    return (Fp2(a[0], a[1], p) - Fp2(b[0], b[1], p)).pair


@on_integers
def fp2_mul(p: int, a: Value, b: Value) -> Value:
    return (Fp2(a[0], a[1], p) * Fp2(b[0], b[1], p)).pair


@on_integers
def fp2_sqr(p: int, a: Value) -> Value:
    return Fp2(a[0], a[1], p).square().pair


def fp2_inv(a: Fp2) -> Fp2:
    return a.inverse()


def fp2_sqrt(a: Fp2) -> Fp2:
    return a.square_root()


def is_root(root: Fp | Fp2, a: Fp | Fp2) -> bool:
    return not a.is_square() or root**2 == a


def fp_square(p: int, rng: Random) -> list[Fp]:
    return [Fp(rng.randrange(p), p) ** 2]


def fp2_square(p: int, rng: Random) -> list[Fp2]:
    return [Fp2(rng.randrange(p), rng.randrange(p), p) ** 2]


def byte_length(p: int) -> int:
    return ceil_div(p.bit_length(), 8)


def reduced_bytes(p: int, rng: Random) -> list[bytes]:
    return [rng.randrange(p).to_bytes(byte_length(p), "little")]
