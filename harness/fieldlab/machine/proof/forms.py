"""Exact integers, as linear forms over atoms.

Every form also has its values on a few sample inputs. They choose what to try, and never justify anything.
"""

import math
import operator
from dataclasses import dataclass
from enum import Enum, auto

from fieldlab.machine.proof.nodes import Node

SAMPLES = 12

Terms = dict[int, int]  # an atom's index to its coefficient, which is not 0


@dataclass(slots=True)
class Form:
    """Never changed once made."""

    terms: Terms
    constant: int
    low: int  # low <= value <= high
    high: int
    samples: tuple[int, ...]

    def __add__(self, other: "Form") -> "Form":
        longer, shorter = (self, other) if len(self.terms) >= len(other.terms) else (other, self)
        return Form(
            combined(longer.terms, shorter.terms, 1),
            self.constant + other.constant,
            self.low + other.low,
            self.high + other.high,
            tuple(map(operator.add, self.samples, other.samples)),
        )

    def __sub__(self, other: "Form") -> "Form":
        return Form(
            combined(self.terms, other.terms, -1),
            self.constant - other.constant,
            self.low - other.high,
            self.high - other.low,
            tuple(map(operator.sub, self.samples, other.samples)),
        )

    def plus(self, number: int) -> "Form":
        if not number:
            return self
        samples = tuple([sample + number for sample in self.samples])
        return Form(self.terms, self.constant + number, self.low + number, self.high + number, samples)

    def times(self, factor: int) -> "Form":
        if not factor:
            return constant(0)
        ends = self.low * factor, self.high * factor
        terms = {atom: coefficient * factor for atom, coefficient in self.terms.items()}
        samples = tuple([sample * factor for sample in self.samples])
        return Form(terms, self.constant * factor, min(ends), max(ends), samples)

    def over(self, divisor: int) -> "Form":
        """For a positive divisor of all its coefficients and its constant."""
        terms = {atom: coefficient // divisor for atom, coefficient in self.terms.items()}
        samples = tuple([sample // divisor for sample in self.samples])
        low = (self.low + divisor - 1) // divisor
        return Form(terms, self.constant // divisor, low, self.high // divisor, samples)

    def within(self, low: int, high: int) -> "Form":
        """With these bounds as well, which the caller has shown."""
        if low <= self.low and self.high <= high:
            return self
        return Form(self.terms, self.constant, max(low, self.low), min(high, self.high), self.samples)

    @property
    def stride(self) -> int:
        """Any two of its values differ by a multiple of this."""
        return math.gcd(*self.terms.values())

    def as_bit(self) -> "tuple[Form, int, int] | None":
        """If it has two values at most: a form that is 0 or 1, and its own value for each."""
        stride = self.stride
        if not stride:
            return constant(0), self.constant, self.constant
        least = self.low + (self.constant - self.low) % stride
        if self.high >= least + 2 * stride:
            return None
        return self.plus(-least).over(stride).within(0, 1), least, least + stride


def constant(value: int) -> Form:
    return Form({}, value, value, value, (value,) * SAMPLES)


def combined(terms: Terms, added: Terms, factor: int) -> Terms:
    """terms + factor * added, for a factor other than 0."""
    if not added:
        return terms
    result = terms.copy()
    for atom, coefficient in added.items():
        if total := result.get(atom, 0) + factor * coefficient:
            result[atom] = total
        else:
            del result[atom]
    return result


class Kind(Enum):
    LIMB = auto()  # of an unknown element
    PRODUCT = auto()  # of two older atoms
    NAME = auto()  # form / divisor, which is exact
    QUOTIENT = auto()  # floor(form / divisor)


@dataclass(slots=True)
class Atom:
    """A form in its definition has only older atoms."""

    kind: Kind
    low: int
    high: int
    samples: tuple[int, ...]
    form: Form | None = None
    divisor: int = 1
    factors: tuple[int, ...] = ()
    origin: Node | None = None  # whose value first needed this quotient


class Atoms(list[Atom]):
    def new(self, atom: Atom) -> Form:
        self.append(atom)
        return self.form_of(len(self) - 1)

    def form_of(self, index: int) -> Form:
        atom = self[index]
        return Form({index: 1}, 0, atom.low, atom.high, atom.samples)

    def highest(self, terms: Terms) -> int:
        """With each atom at the end of its own range."""
        return sum([c * (self[atom].high if c > 0 else self[atom].low) for atom, c in terms.items()])

    def lowest(self, terms: Terms) -> int:
        return sum([c * (self[atom].low if c > 0 else self[atom].high) for atom, c in terms.items()])

    def tightened(self, form: Form) -> Form:
        return form.within(form.constant + self.lowest(form.terms), form.constant + self.highest(form.terms))

    def form(self, terms: Terms, offset: int) -> Form:
        samples = (
            offset + sum([c * self[atom].samples[i] for atom, c in terms.items()]) for i in range(SAMPLES)
        )
        return Form(terms, offset, offset + self.lowest(terms), offset + self.highest(terms), tuple(samples))
