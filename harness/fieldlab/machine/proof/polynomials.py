"""Polynomials modulo an integer, in the values of an operation's input elements."""

from collections import defaultdict
from collections.abc import Sequence

from fieldlab.machine.proof.claims import Budget, Program, Unproved

# A monomial is an integer with one field of bits for each variable's exponent. No coefficient is 0.
Polynomial = dict[int, int]

_EXPONENT_BITS = 16
_MOST_DEGREE = (1 << _EXPONENT_BITS) - 1


def exponents(monomial: int) -> dict[int, int]:
    """Of each variable that occurs."""
    fields = range(0, monomial.bit_length(), _EXPONENT_BITS)
    return {index: exponent for index, at in enumerate(fields) if (exponent := monomial >> at & _MOST_DEGREE)}


def variable(index: int) -> Polynomial:
    return {1 << _EXPONENT_BITS * index: 1}


def _degree(polynomial: Polynomial) -> int:
    """The fields of a monomial add up to its residue, while that sum is below the modulus."""
    return max((monomial % _MOST_DEGREE for monomial in polynomial), default=0)


class Ring:
    def __init__(self, modulus: int, budget: Budget) -> None:
        self.modulus, self.budget = modulus, budget

    def _reduced(self, terms: dict[int, int]) -> Polynomial:
        """Coefficients lie around 0, where those of most formulas are short."""
        modulus, half = self.modulus, self.modulus // 2
        centred = (
            (monomial, c if -half <= c <= half else (c + half) % modulus - half)
            for monomial, c in terms.items()
        )
        return {monomial: coefficient for monomial, coefficient in centred if coefficient}

    def constant(self, value: int) -> Polynomial:
        return self._reduced({0: value})

    def add(self, x: Polynomial, y: Polynomial, factor: int = 1) -> Polynomial:
        """x + factor * y"""
        self.budget.spend(2 * len(x) + 2 * len(y))
        total = defaultdict(int, x)
        for monomial, coefficient in y.items():
            total[monomial] += factor * coefficient
        return self._reduced(total)

    def multiply(self, x: Polynomial, y: Polynomial) -> Polynomial:
        self.budget.spend(len(x) * len(y))
        if _degree(x) + _degree(y) >= _MOST_DEGREE:
            raise Unproved(f"a polynomial's degree is {_MOST_DEGREE:,} or more")
        total: dict[int, int] = defaultdict(int)
        for first, factor in x.items():
            for second, coefficient in y.items():
                total[first + second] += factor * coefficient
        return self._reduced(total)

    def run(self, program: Program, inputs: Sequence[Polynomial]) -> list[Polynomial]:
        values: list[Polynomial] = []
        for kind, x, y in program.steps:
            if kind in ("input", "constant"):
                values.append(inputs[x] if kind == "input" else self.constant(x))
            elif kind == "*":
                values.append(self.multiply(values[x], values[y]))
            else:
                values.append(self.add(values[x], values[y], 1 if kind == "+" else -1))
        return [values[index] for index in program.outputs]
