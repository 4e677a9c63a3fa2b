"""What each operation must return."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from fieldlab.model.operations import Chain, Operation
from fieldlab.model.oracle import curve_maps
from fieldlab.model.oracle.fp2 import Fp2, inverse, is_square, square_root
from fieldlab.model.oracle.sike import Sike, sike_parameters

# One operand: its field elements in memory order, or a single integer for a flag or a byte string.
Value = tuple[int, ...]


@dataclass(frozen=True)
class Meaning:
    # (p, *inputs) -> the elements of all the outputs, in order
    expect: Callable[..., Value]
    # (p, first input, output) -> whether it is right, where more than one answer is
    accepts: Callable[[int, Value, Value], bool] | None = None
    # (p, rng) -> inputs, where a uniform choice would not be a fair or a valid one
    sample: Callable[[int, Random], Sequence[Value]] | None = None


def _fp2(value: Value, p: int) -> Fp2:
    return Fp2(value[0], value[1], p)


def _is_root(p: int, a: Value, root: Value) -> bool:
    return not is_square(a[0], p) or root[0] ** 2 % p == a[0]


def _is_fp2_root(p: int, a: Value, root: Value) -> bool:
    return not _fp2(a, p).is_square() or _fp2(root, p).square().pair == a


def _curve_meaning(formula: Callable[..., Sequence[Fp2]]) -> Meaning:
    def expect(p: int, *inputs: Value) -> Value:
        elements = sum(inputs, ())
        results = formula(*(_fp2(elements[i : i + 2], p) for i in range(0, len(elements), 2)))
        return sum((result.pair for result in results), ())

    return Meaning(expect)


def _protocol_meaning(
    compute: Callable[..., Sequence[bytes]], sample: Callable[[Sike, Random], Sequence[bytes]]
) -> Meaning:
    """Byte strings travel as little-endian integers. The methods of Sike ignore the padding added here."""

    def expect(p: int, *inputs: Value) -> Value:
        sike = sike_parameters(p)
        outputs = compute(sike, *(number.to_bytes(sike.secret_key_bytes, "little") for (number,) in inputs))
        return tuple(int.from_bytes(output, "little") for output in outputs)

    def sample_values(p: int, rng: Random) -> list[Value]:
        return [(int.from_bytes(each, "little"),) for each in sample(sike_parameters(p), rng)]

    return Meaning(expect, sample=sample_values)


def _random_key_pair(sike: Sike, rng: Random) -> tuple[bytes, bytes]:
    return sike.keygen(rng.randbytes(sike.message_bytes + sike.b.secret_bytes))


def _decaps_sample(sike: Sike, rng: Random) -> list[bytes]:
    public_key, secret_key = _random_key_pair(sike, rng)
    return [sike.encaps(public_key, rng.randbytes(sike.message_bytes))[0], secret_key]


MEANINGS = {
    "fp_add": Meaning(lambda p, a, b: ((a[0] + b[0]) % p,)),
    "fp_sub": Meaning(lambda p, a, b: ((a[0] - b[0]) % p,)),
    "fp_neg": Meaning(lambda p, a: (-a[0] % p,)),
    "fp_half": Meaning(lambda p, a: (a[0] * ((p + 1) // 2) % p,)),
    "fp_mul": Meaning(lambda p, a, b: (a[0] * b[0] % p,)),
    "fp_sqr": Meaning(lambda p, a: (a[0] ** 2 % p,)),
    "fp_inv": Meaning(lambda p, a: (inverse(a[0], p),)),
    "fp_sqrt": Meaning(
        lambda p, a: (square_root(a[0], p) if is_square(a[0], p) else 0,),
        _is_root,
        lambda p, rng: [(rng.randrange(p) ** 2 % p,)],
    ),
    "fp_is_square": Meaning(lambda p, a: (int(is_square(a[0], p)),)),
    "fp_cswap": Meaning(lambda p, a, b, swap: b + a if swap[0] else a + b),
    "fp_encode": Meaning(lambda p, a: a),
    "fp_decode": Meaning(lambda p, a: a),
    "mp_mul": Meaning(lambda p, a, b: (a[0] * b[0] % p,)),
    "fp_redc": Meaning(lambda p, a: a),
    "fp2_add": Meaning(lambda p, a, b: (_fp2(a, p) + _fp2(b, p)).pair),
    "fp2_sub": Meaning(lambda p, a, b: (_fp2(a, p) - _fp2(b, p)).pair),
    "fp2_mul": Meaning(lambda p, a, b: (_fp2(a, p) * _fp2(b, p)).pair),
    "fp2_sqr": Meaning(lambda p, a: _fp2(a, p).square().pair),
    "fp2_inv": Meaning(lambda p, a: _fp2(a, p).inverse().pair),
    "fp2_sqrt": Meaning(
        lambda p, a: _fp2(a, p).square_root().pair,
        _is_fp2_root,
        lambda p, rng: [Fp2(rng.randrange(p), rng.randrange(p), p).square().pair],
    ),
    "xdbl": _curve_meaning(curve_maps.xdbl),
    "xtpl": _curve_meaning(curve_maps.xtpl),
    "get_3_isog": _curve_meaning(curve_maps.get_3_isog),
    "eval_3_isog": _curve_meaning(curve_maps.eval_3_isog),
    "get_4_isog": _curve_meaning(curve_maps.get_4_isog),
    "eval_4_isog": _curve_meaning(curve_maps.eval_4_isog),
    "sidh_keygen_a": _protocol_meaning(
        lambda sike, secret: [sike.public_key(sike.a, secret)],
        lambda sike, rng: [rng.randbytes(sike.a.secret_bytes)],
    ),
    "sidh_keygen_b": _protocol_meaning(
        lambda sike, secret: [sike.public_key(sike.b, secret)],
        lambda sike, rng: [rng.randbytes(sike.b.secret_bytes)],
    ),
    "sidh_agree_a": _protocol_meaning(
        lambda sike, secret, key: [sike.agree(sike.a, secret, key)],
        lambda sike, rng: [rng.randbytes(sike.a.secret_bytes), _random_key_pair(sike, rng)[0]],
    ),
    "sidh_agree_b": _protocol_meaning(
        lambda sike, secret, key: [sike.agree(sike.b, secret, key)],
        lambda sike, rng: [
            rng.randbytes(sike.b.secret_bytes),
            sike.public_key(sike.a, rng.randbytes(sike.a.secret_bytes)),
        ],
    ),
    "sike_keygen": _protocol_meaning(
        Sike.keygen, lambda sike, rng: [rng.randbytes(sike.message_bytes + sike.b.secret_bytes)]
    ),
    "sike_encaps": _protocol_meaning(
        Sike.encaps, lambda sike, rng: [_random_key_pair(sike, rng)[0], rng.randbytes(sike.message_bytes)]
    ),
    "sike_decaps": _protocol_meaning(
        lambda sike, ciphertext, key: [sike.decaps(ciphertext, key)], _decaps_sample
    ),
}


def after_chain(operation: Operation, p: int, inputs: Sequence[Value], length: int) -> Value:
    """The outputs after `length` calls, for a chain that works in place or repeats one call."""
    expect = MEANINGS[operation.name].expect
    outputs = expect(p, *inputs)
    if operation.chain is Chain.IN_PLACE:
        width, fed = len(inputs[0]), len(operation.outputs)
        for _ in range(length - 1):
            outputs = expect(p, *(outputs[i * width : (i + 1) * width] for i in range(fed)), *inputs[fed:])
    return outputs
