"""A form as a polynomial of degree two at most: in whole elements where possible, and the rest in atoms."""

import heapq
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fieldlab.machine.proof.claims import Unproved
from fieldlab.machine.proof.facts import Facts
from fieldlab.machine.proof.forms import Kind, Terms
from fieldlab.machine.proof.trace import Element

Coefficient = Any  # a rational number, or an integer that stands for its residue
Divide = Callable[[Coefficient, int], Coefficient]

_ONE = -1  # among atoms' indices, the constant term


@dataclass(frozen=True)
class Expansion:
    """The sum of both parts. A key lists the factors of its term."""

    in_elements: dict[tuple[Element, ...], Coefficient]  # the integers that their limbs spell
    in_atoms: dict[tuple[int, ...], Coefficient]


def _without_names(facts: Facts, terms: dict[int, Coefficient], divide: Divide) -> dict[int, Coefficient]:
    """Newest first, so that each atom is replaced once."""
    terms = dict(terms)
    pending = [-index for index in terms if index != _ONE]
    heapq.heapify(pending)
    while pending:
        index = -heapq.heappop(pending)
        if not (definition := facts.definition(index)):
            continue
        form, divisor = definition
        if not (factor := divide(terms.pop(index), divisor)):
            continue
        facts.budget.spend(3 * len(form.terms) + 10)
        terms[_ONE] = terms.get(_ONE, 0) + factor * form.constant
        for older, coefficient in form.terms.items():
            if older not in terms:
                heapq.heappush(pending, -older)
            terms[older] = terms.get(older, 0) + factor * coefficient
    return {index: reduced for index, coefficient in terms.items() if (reduced := divide(coefficient, 1))}


def _in_atoms(facts: Facts, terms: Terms, offset: int, divide: Divide) -> dict[tuple[int, ...], Coefficient]:
    atoms = facts.atoms
    polynomial: dict[tuple[int, ...], Coefficient] = defaultdict(int)
    rows: dict[int, dict[int, Coefficient]] = defaultdict(dict)
    for index, coefficient in _without_names(facts, {**terms, _ONE: offset}, divide).items():
        if index == _ONE:
            polynomial[()] += coefficient
        elif atoms[index].kind is Kind.PRODUCT:
            first, second = atoms[index].factors
            rows[first][second] = coefficient
        else:
            polynomial[(index,)] += coefficient
    for first, row in rows.items():
        left, right = _without_names(facts, {first: 1}, divide), _without_names(facts, row, divide)
        if any(index != _ONE and atoms[index].kind is Kind.PRODUCT for index in (*left, *right)):
            raise Unproved("it multiplies a product again, outside any function that is proved")
        facts.budget.spend(4 * len(left) * len(right))
        for x, x_coefficient in left.items():
            for y, y_coefficient in right.items():
                older, newer = (x, y) if x < y else (y, x)
                key = (older, newer) if older != _ONE else (newer,) if newer != _ONE else ()
                polynomial[key] += x_coefficient * y_coefficient
    return polynomial


def expand(
    facts: Facts, terms: Terms, offset: int, divide: Divide, limbs: dict[Element, list[int]]
) -> Expansion:
    """`limbs` has the atoms of each element. A term in whole elements gets the coefficient that accounts for
    the term in their top limbs. Any other would be as true, with more left over."""
    polynomial = _in_atoms(facts, terms, offset, divide)
    in_elements: dict[tuple[Element, ...], Coefficient] = {(): polynomial.pop((), 0)}
    tops = {indices[-1]: element for element, indices in limbs.items()}
    for key in [key for key in polynomial if all(index in tops for index in key)]:
        elements = tuple(tops[index] for index in key)
        weighted = [
            [(index, 1 << each.layout.limb_bits * position) for position, index in enumerate(limbs[each])]
            for each in elements
        ]
        products: list[tuple[tuple[int, ...], int]] = [((index,), weight) for index, weight in weighted[0]]
        if len(key) == 2:
            products = [((min(x, y), max(x, y)), u * v) for x, u in weighted[0] for y, v in weighted[1]]
        _, top_weight = products[-1]
        if coefficient := divide(polynomial[key], top_weight):
            facts.budget.spend(6 * len(products))
            in_elements[elements] = coefficient
            for factors, weight in products:
                polynomial[factors] -= coefficient * weight
    in_atoms = {key: reduced for key, value in polynomial.items() if (reduced := divide(value, 1))}
    return Expansion(in_elements, in_atoms)
