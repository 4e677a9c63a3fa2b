"""Upper bounds by back-substitution.

The newest quotient floor(E / d) gives way to E / d, or to (E - d + 1) / d where its coefficient is negative.
That can only raise the sum, and along a carry chain the terms telescope into the bound of the whole number.
"""

import heapq
import itertools
import math
from collections.abc import Iterator
from fractions import Fraction

from gmpy2 import mpq

from fieldlab.machine.proof.claims import Unproved
from fieldlab.machine.proof.expansion import Coefficient, expand
from fieldlab.machine.proof.facts import Facts
from fieldlab.machine.proof.forms import Form, Kind, Terms, combined
from fieldlab.machine.proof.trace import Element

_MOST_VARIABLES = 8  # of a polynomial whose corners are tried
_SHORT_SUM, _LONG_SUM = 6, 32  # terms
_MEETING_STEPS = 24
_MULTIPLIERS = 6
SMALL_RANGE = 8


class _Relaxation:
    """(terms + constant) / scale is at least the form that it started from."""

    def __init__(self, facts: Facts, terms: Terms, constant: int) -> None:
        self._facts = facts
        self.terms, self.constant, self.scale = dict(terms), constant, 1
        self._pending = [-index for index in terms]
        heapq.heapify(self._pending)

    def newest(self) -> int:
        """Of the atoms that can be replaced; -1 if there is none."""
        facts, pending = self._facts, self._pending
        while pending:
            index = -pending[0]
            if index in self.terms and (facts.atoms[index].form or index in facts.equations):
                return index
            heapq.heappop(pending)
        return -1

    def replace(self, index: int) -> None:
        atom, exact = self._facts.atoms[index], self._facts.definition(index)
        form, divisor = exact or (atom.form, atom.divisor)
        assert form is not None
        if self.terms[index] % divisor:
            self._facts.budget.spend(len(self.terms))
            self.terms = {each: coefficient * divisor for each, coefficient in self.terms.items()}
            self.constant *= divisor
            self.scale *= divisor
        terms = self.terms
        factor = terms.pop(index) // divisor
        self.constant += factor * (form.constant if exact or factor > 0 else form.constant - divisor + 1)
        self._facts.budget.spend(len(form.terms) + 10)
        for older, coefficient in form.terms.items():
            if older not in terms:
                terms[older] = factor * coefficient
                heapq.heappush(self._pending, -older)
            elif total := terms[older] + factor * coefficient:
                terms[older] = total
            else:
                del terms[older]


def _box_maximum(polynomial: dict[tuple[Element, ...], Coefficient]) -> Coefficient:
    """An upper bound where each element lies in its range. A variable whose square has no negative
    coefficient is best at an end; each of the others is a parabola of its own."""
    variables = list(dict.fromkeys(element for key in polynomial for element in key))
    concave = [each for each in variables if polynomial.get((each, each), 0) < 0]
    convex = [each for each in variables if each not in concave]
    if len(variables) > _MOST_VARIABLES or all(len(key) < 2 for key in polynomial):
        return sum(
            c * math.prod(each.layout.bound - 1 for each in key)
            for key, c in polynomial.items()
            if c > 0 or not key
        )
    maxima = []
    for ends in itertools.product(*((0, each.layout.bound - 1) for each in convex)):
        corner = dict(zip(convex, ends, strict=True))
        total, slopes = mpq(0), dict.fromkeys(concave, mpq(0))
        for key, coefficient in polynomial.items():
            free = [each for each in key if each in slopes]
            coefficient *= math.prod(corner.get(each, 1) for each in key)
            if not free:
                total += coefficient
            elif len(free) == 1:
                slopes[free[0]] += coefficient
            elif coefficient > 0:
                total += coefficient * math.prod(each.layout.bound - 1 for each in free)
        for each, slope in slopes.items():
            curvature = polynomial[each, each]
            best = min(max(slope / (-2 * curvature), 0), each.layout.bound - 1)
            total += curvature * best * best + slope * best
        maxima.append(total)
    return max(maxima)


class Bounds:
    def __init__(self, facts: Facts, limbs: dict[Element, list[int]]) -> None:
        self._facts, self._atoms, self._limbs = facts, facts.atoms, limbs

    def at_most(self, form: Form, limit: int) -> bool:
        """Whether that could be shown."""
        if form.high <= limit:
            return True
        if any(sample > limit for sample in self._facts.seen(form)):
            return False
        excess = form.plus(-limit - 1)
        if self._is_negative(excess.terms, excess.constant):
            return True
        if len(excess.terms) <= _SHORT_SUM and self._is_negative_with_floors(excess):
            return True
        for fact in reversed(self._facts.non_negative):
            for multiplier in itertools.islice(self._multipliers(excess, fact), _MULTIPLIERS):
                scaled, weight = excess.times(multiplier.denominator), multiplier.numerator
                terms = combined(scaled.terms, fact.terms, weight)
                if self._is_negative(terms, scaled.constant + weight * fact.constant):
                    return True
        return False

    def at_least(self, form: Form, limit: int) -> bool:
        return form.low >= limit or self.at_most(form.times(-1), -limit)

    def between(self, form: Form, low: int, high: int) -> bool:
        return self.at_least(form, low) and self.at_most(form, high)

    def narrowed(self, form: Form) -> Form:
        """With the tightest small range that can be shown. An empty one shows this case to be impossible."""
        form = self._atoms.tightened(form)
        if form.high - form.low > SMALL_RANGE:
            seen = self._facts.seen(form) or {0}
            low, high = min(seen) - 2, max(seen) + 2
            if high - low > SMALL_RANGE or not self.between(form, low, high):
                return form
            form = form.within(low, high)
        while form.low <= form.high and self.at_most(form, form.high - 1):
            form = form.within(form.low, form.high - 1)
        while form.low < form.high and self.at_least(form, form.low + 1):
            form = form.within(form.low + 1, form.high)
        return form

    def _is_negative(self, terms: Terms, constant: int) -> bool:
        atoms, relaxation = self._atoms, _Relaxation(self._facts, terms, constant)
        samples = self._facts.samples
        steps = next_look = 0
        while True:
            index = relaxation.newest()
            if index < 0 or steps == next_look:
                terms, constant = relaxation.terms, relaxation.constant
                self._facts.budget.spend(3 * len(terms) + 10)
                if constant + atoms.highest(terms) < 0:
                    return True
                # No later bound is below the present sum on any sample. A long one tries a few.
                for sample in (
                    samples if len(terms) < _LONG_SUM else samples[:1] + samples[1 + steps % 5 :: 6]
                ):
                    if constant + sum([c * atoms[each].samples[sample] for each, c in terms.items()]) >= 0:
                        return False
                if index < 0:
                    return self._is_negative_in_elements(terms, constant)
                next_look = steps + 1 + steps // 2
            relaxation.replace(index)
            steps += 1

    def _is_negative_with_floors(self, form: Form) -> bool:
        """A quotient that is subtracted may do better at the low end of its range than at its real bound."""
        atoms = self._atoms
        floors = {index: c for index, c in form.terms.items() if c < 0 and atoms[index].kind is Kind.QUOTIENT}
        if not floors or len(floors) == len(form.terms):
            return False
        return self._is_negative(combined(form.terms, floors, -1), form.constant + atoms.highest(floors))

    def _is_negative_in_elements(self, terms: Terms, constant: int) -> bool:
        """An element's limbs cannot all be at their largest, nor can products that share a factor."""
        if all(self._atoms[index].kind is Kind.LIMB for index in terms):
            terms = {index: coefficient for index, coefficient in terms.items() if coefficient > 0}
        try:
            expansion = expand(self._facts, terms, constant, mpq, self._limbs)
        except Unproved:
            return False
        total = _box_maximum(expansion.in_elements)
        for key, coefficient in expansion.in_atoms.items():
            ends = itertools.product(*((self._atoms[index].low, self._atoms[index].high) for index in key))
            products = list(map(math.prod, ends))
            total += coefficient * (max(products) if coefficient > 0 else min(products))
        self._facts.budget.spend(10 * len(expansion.in_atoms))
        return bool(total < 0)

    def _multipliers(self, form: Form, fact: Form) -> Iterator[Fraction]:
        """Positive multiples of the fact that cancel the newest, weightiest or oldest atom in common."""
        ours, theirs = (_Relaxation(self._facts, each.terms, each.constant) for each in (form, fact))
        found, steps = set(), 0
        while steps < _MEETING_STEPS:
            self._facts.budget.spend(2 * len(theirs.terms))
            weights = {
                index: abs(coefficient) * (self._atoms[index].high - self._atoms[index].low)
                for index, coefficient in theirs.terms.items()
                if coefficient * ours.terms.get(index, 0) < 0 and index not in self._facts.equations
            }
            for index in (
                (max(weights), max(weights, key=weights.__getitem__), min(weights)) if weights else ()
            ):
                multiplier = Fraction(-ours.terms[index] * theirs.scale, theirs.terms[index] * ours.scale)
                # The fact's lower limbs would bring the rest of a ratio that is all but a power of two.
                power = Fraction(2) ** round(
                    math.log2(multiplier.numerator) - math.log2(multiplier.denominator)
                )
                if abs(multiplier - power) < power / 256:
                    multiplier = power
                if multiplier not in found:
                    found.add(multiplier)
                    yield multiplier
            newest = max(ours.newest(), theirs.newest())
            if newest < 0:
                return
            if ours.newest() == newest:
                ours.replace(newest)
            if theirs.newest() == newest:
                theirs.replace(newest)
                steps += 1
