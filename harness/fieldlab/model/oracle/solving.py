"""Operands solved for, so that a result or an intermediate value is the structured one."""

import math
from collections.abc import Callable
from random import Random

from fieldlab.model.oracle.elements import Fp2, inverse, is_square, square_root
from fieldlab.model.oracle.operands import Stored
from fieldlab.model.oracle.patterns import patterned
from fieldlab.model.oracle.representations.base import Representation
from fieldlab.model.oracle.representations.montgomery import Montgomery

Case = list[Stored]


def _odd_root_modulo_power_of_two(square: int, bits: int) -> int:
    """For square = 1 mod 8, by Newton's iteration on the inverse root."""
    inverse_root, modulus = 1, 1 << bits + 1
    for _ in range(bits.bit_length() + 1):
        inverse_root = inverse_root * ((3 - square * inverse_root**2) % (2 * modulus) // 2) % modulus
    return square * inverse_root % (1 << bits)


class Solver:
    def __init__(self, representation: Representation, rng: Random) -> None:
        self._representation, self._rng, self._p = representation, rng, representation.p
        self._edges = representation.edges()
        self._strategies: dict[str, list[Callable[[], Case]]] = {
            "fp_add": [lambda: self._second_operand(lambda a, result: result - a)],
            "fp_sub": [lambda: self._second_operand(lambda a, result: a - result)],
            "fp_mul": [lambda: self._second_operand(lambda a, result: result * inverse(a, self._p))],
            "fp_neg": [lambda: self._only_operand(lambda result: -result)],
            "fp_half": [lambda: self._only_operand(lambda result: 2 * result)],
            "fp_inv": [lambda: self._only_operand(lambda result: inverse(result, self._p))],
            "fp_sqrt": [lambda: self._only_operand(lambda result: result**2)],
            "fp_sqr": [lambda: self._only_operand(self._nearby_root)],
            "fp_encode": [lambda: [(self._form(patterned(rng, self._p.bit_length(), 32)),)]],
            "fp_decode": [lambda: [(self._target(),)]],
            "fp2_add": [lambda: self._second_fp2_operand(lambda a, result: result - a)],
            "fp2_sub": [lambda: self._second_fp2_operand(lambda a, result: a - result)],
            "fp2_mul": [lambda: self._second_fp2_operand(lambda a, result: result / a), self._cancelling_fp2],
            "fp2_sqr": [lambda: self._only_fp2_operand(Fp2.square_root), lambda: self._cancelling_fp2()[:1]],
            "fp2_inv": [lambda: self._only_fp2_operand(Fp2.inverse)],
            "fp2_sqrt": [lambda: self._only_fp2_operand(Fp2.square)],
        }
        if isinstance(representation, Montgomery):
            self._add_montgomery_strategies(_ProductSolver(representation, rng, self._edge))

    def _add_montgomery_strategies(self, products: "_ProductSolver") -> None:
        factors = [products.with_low_half, products.with_quotient, products.with_high_half]
        self._strategies["mp_mul"] = factors
        factors = [*factors, products.with_partial_sum, products.with_partial_sum]
        self._strategies["fp_mul"] += factors
        self._strategies["fp_sqr"] += [products.root_of_low_half, products.root_of_high_half]
        self._strategies["fp_redc"] = [products.reducing_to_edge]
        self._strategies["fp2_mul"] += [lambda: self._interleaved(self._rng.choice(factors))]
        self._strategies["fp2_mul"] += [
            lambda: products.alone_in_fp2_product(self._rng.choice(factors)())
        ] * 3
        self._strategies["fp2_sqr"] += [lambda: products.as_fp2_square(self._rng.choice(factors)())] * 4

    def cases(self, operation: str, count: int) -> list[Case]:
        strategies = self._strategies.get(operation)
        return [strategies[i % len(strategies)]() for i in range(count)] if strategies else []

    def _edge(self) -> int:
        rng = self._rng
        return rng.choice(self._edges) if rng.randrange(4) == 0 else self._representation.structured(rng)

    def _free(self) -> int:
        """An operand that may be anything. Large random ones make the largest intermediate values."""
        return self._edge() if self._rng.getrandbits(1) else self._representation.uniform(self._rng)

    def _target(self) -> int:
        return self._representation.value(self._edge())

    def _form(self, value: int) -> int:
        return self._rng.choice(self._representation.forms(value % self._p))

    def _nearby_root(self, value: int) -> int:
        """Half of all values have no root, so step to a stored neighbour that has."""
        step = self._representation.value(1) * self._rng.choice((1, -1))
        while not is_square(value % self._p, self._p):
            value += step
        return square_root(value % self._p, self._p) * self._rng.choice((1, -1))

    def _only_operand(self, solve: Callable[[int], int]) -> Case:
        return [(self._form(solve(self._target())),)]

    def _second_operand(self, solve: Callable[[int, int], int]) -> Case:
        a = self._free()
        return [(a,), (self._form(solve(self._representation.value(a), self._target())),)]

    def _fp2_target(self) -> Fp2:
        return Fp2(self._target(), self._target(), self._p)

    def _only_fp2_operand(self, solve: Callable[[Fp2], Fp2]) -> Case:
        return [tuple(map(self._form, solve(self._fp2_target()).pair))]

    def _second_fp2_operand(self, solve: Callable[[Fp2, Fp2], Fp2]) -> Case:
        re, im = self._free(), self._free()
        a = Fp2(self._representation.value(re), self._representation.value(im), self._p)
        return [(re, im), tuple(map(self._form, solve(a, self._fp2_target()).pair))]

    def _cancelling_fp2(self) -> Case:
        """Karatsuba's sums re + im, or the differences, are edges."""
        return [
            sum(self._rng.choice(self._strategies["fp_add"] + self._strategies["fp_sub"])(), ()) for _ in "ab"
        ]

    @staticmethod
    def _interleaved(factors: Callable[[], Case]) -> Case:
        """Both re·re and im·im are solved products."""
        (a_re, b_re), (a_im, b_im) = factors(), factors()
        return [a_re + a_im, b_re + b_im]


class _ProductSolver:
    """Aims at the integer product and at the Montgomery quotient, which no value of the result fixes."""

    def __init__(self, representation: Montgomery, rng: Random, edge: Callable[[], int]) -> None:
        self._representation, self._rng = representation, rng
        self._edge: Callable[[], int] = lambda: representation.to_integer(edge())
        self._low_bits = representation.bound.bit_length() - 1  # any operand this short is in range

    def _pattern(self, bits: int) -> int:
        return patterned(self._rng, bits, self._representation.limb_bits)

    def _stored(self, *integers: int) -> Case:
        return [
            (self._representation.to_stored(integer % self._representation.bound),) for integer in integers
        ]

    def _factors_of_low_half(self, low_half: int) -> Case:
        modulus = 1 << self._low_bits
        a = (self._edge() if self._rng.getrandbits(1) else self._rng.randrange(modulus)) | 1
        return self._stored(a, low_half * inverse(a, modulus) % modulus)

    def with_low_half(self) -> Case:
        return self._factors_of_low_half(self._pattern(self._low_bits))

    def with_quotient(self) -> Case:
        return self._factors_of_low_half(-self._pattern(self._low_bits) * self._representation.p)

    def with_high_half(self) -> Case:
        a = self._rng.randrange(1 << self._low_bits - 1, self._representation.bound)
        return self._stored(a, self._pattern(2 * self._low_bits - 1) // a + self._rng.getrandbits(1))

    def with_partial_sum(self) -> Case:
        """Interleaved reduction holds (a mod 2^k)·b / 2^k between two rows. The last row matters most: its
        word of a is short, so its carries are rare."""
        representation, rng = self._representation, self._rng
        rows = rng.choice((representation.limbs - 1, rng.randrange(representation.limbs))) or 1
        span, a = 1 << representation.limb_bits * rows, rng.randrange(representation.bound)
        b = self._edge() * span * inverse(a % span, representation.p) % representation.p
        return self._stored(*rng.sample((a, b), 2))

    def alone_in_fp2_product(self, factors: Case) -> Case:
        """With one part of each operand zero, fused code adds nothing else to this product's sums."""
        operands = []
        for (factor,) in factors:
            negated = self._stored(-self._representation.to_integer(factor))[0][0]
            operands.append(self._rng.choice(((factor, 0), (0, factor), (0, negated))))
        return list(operands)

    def as_fp2_square(self, factors: Case) -> Case:
        """The factors become re + im and re - im, or 2 re and im."""
        representation = self._representation
        x, y = (representation.to_integer(factor) for (factor,) in factors)
        if self._rng.getrandbits(1):
            y += (x + y) % 2 * representation.p
            re, im = (x + y) // 2, (x - y) // 2
        else:
            re, im = (x + x % 2 * representation.p) // 2, y
        return [sum(self._stored(re, im), ())]

    def root_of_low_half(self) -> Case:
        low_half = self._pattern(self._low_bits) * self._rng.choice((1, -self._representation.p))
        return self._stored(_odd_root_modulo_power_of_two(low_half & ~7 | 1, self._low_bits))

    def root_of_high_half(self) -> Case:
        return self._stored(math.isqrt(self._pattern(2 * self._low_bits)) + self._rng.getrandbits(1))

    def reducing_to_edge(self) -> Case:
        """a = t·R - q·p reduces with quotient q to t, the value before any final subtraction."""
        p, radix_bits = self._representation.p, self._representation.radix_bits
        quotient = (
            self._pattern(radix_bits) if self._rng.getrandbits(1) else self._rng.getrandbits(radix_bits)
        )
        return [(((self._edge() << radix_bits) - quotient * p) % (p << radix_bits),)]
