"""Looking for inputs that show a fault, where a proof has stopped.

It first looks for values of the elements that the doubtful code reads, and then for inputs that lead to them.
"""

import contextlib
import math
from collections.abc import Iterator
from fractions import Fraction
from random import Random

from fieldlab.machine.proof.claims import Aliasing, Budget, Exhausted, Layout, Unproved, Witness
from fieldlab.machine.proof.elements import Doubt, Elements
from fieldlab.machine.proof.equations import Equations
from fieldlab.machine.proof.nodes import Node, cone, evaluate, ones, signed
from fieldlab.machine.proof.polynomials import Polynomial
from fieldlab.machine.proof.simulation import Integers, Simulation, leaves_of, spelt
from fieldlab.machine.proof.trace import Element
from fieldlab.model.oracle.patterns import edges_below, structured_below

_ROUNDS = 300
# Where callees are involved, they may store a value in another form than the search took.
_WITNESSES, _WITNESSES_THROUGH_CALLEES = 2, 16
_STEERED_OPERANDS, _STEERING_STEPS = 2, 6


def _before_wrapping(node: Node, values: dict[Node, int]) -> tuple[int, int]:
    """The sum whose quotient a suspect needed, and the bit at which it is split."""
    x, *others = (each if isinstance(each, int) else values[each] for each in node.operands)
    if node.kind in ("add", "carry"):
        return x + sum(others), node.width
    if node.kind in ("sub", "borrow"):
        return x - sum(others), node.width
    if node.kind == "slice":
        return x, others[0] or node.width
    return values[node], node.bits


class Search:
    def __init__(
        self,
        simulation: Simulation,
        elements: Elements,
        doubt: Doubt,
        aliasing: Aliasing,
        flags: tuple[int, ...],
    ) -> None:
        self._simulation, self._elements, self._doubt = simulation, elements, doubt
        self._aliasing, self._flags = aliasing, flags
        self._p, self._rng, self._budget = simulation.p, Random(0), Budget(0)
        self._inputs = list(dict.fromkeys(simulation.inputs))  # in the order of the polynomials' variables
        self._cone = cone(doubt.element.limbs)
        self._owners = elements.owners(self._cone)
        self._is_direct = set(self._owners) <= set(self._inputs)

    def witnesses(self, budget: Budget) -> list[Witness]:
        self._budget = self._elements.ring.budget = budget
        found: list[Witness] = []
        with contextlib.suppress(Exhausted, Unproved):
            for inputs, preferred in self._candidates():
                budget.spend(self._simulation.steps)
                if self._simulation.goes_wrong(inputs, preferred):
                    integers = tuple(inputs[each] for each in self._simulation.inputs)
                    found.append(Witness(self._aliasing, self._flags, integers))
                    if len(found) == (_WITNESSES if self._is_direct else _WITNESSES_THROUGH_CALLEES):
                        break
        return found

    def _candidates(self) -> Iterator[tuple[Integers, Integers]]:
        """Inputs, and the stored forms that they should lead to."""
        element, summary = self._doubt.element, self._doubt.summary
        jointly = self._equations(*(self._elements.values[each] for each in self._owners))
        singly = [self._equations(self._elements.values[each]) for each in self._owners]
        result = self._equations(self._elements.value_of(summary, element.layout)) if summary else None
        for number in range(_ROUNDS):
            yield self._choose(self._inputs), {}
            if result:
                yield from self._solved(
                    result, [self._simulation.value(element, self._corner(element.layout))], {}
                )
            for local in self._local_candidates(number):
                if self._is_direct:
                    yield self._choose(self._inputs) | local, {}
                elif self._may_go_wrong(local):
                    values = [self._simulation.value(each, local[each]) for each in self._owners]
                    yield from self._solved(jointly, values, local)
                    # The fault may depend on the result alone, as on a difference, or on one operand.
                    if result:
                        yield from self._solved(
                            result, [self._simulation.value(element, self._meant(local))], {}
                        )
                    if singly:
                        index = number % len(singly)
                        yield from self._solved(singly[index], [values[index]], local)

    def _equations(self, *polynomials: Polynomial) -> Equations:
        return Equations(polynomials, len(self._inputs), self._p, self._budget)

    def _solved(
        self, equations: Equations, values: list[int], preferred: Integers
    ) -> Iterator[tuple[Integers, Integers]]:
        if point := equations.solve(values, self._rng):
            pairs = zip(self._inputs, point, strict=True)
            yield {each: value * each.layout.factor % self._p for each, value in pairs}, preferred

    def _corner(self, layout: Layout) -> int:
        choice = self._rng.randrange(8)
        if choice == 0:
            return self._rng.randrange(layout.bound)
        if choice < 3:
            return self._rng.choice(edges_below(layout.bound, self._p, layout.limb_bits)[: 4 * choice])
        return structured_below(self._rng, layout.bound, self._p, layout.limb_bits)

    def _choose(self, elements: list[Element]) -> Integers:
        return {each: self._corner(each.layout) for each in elements}

    def _local_candidates(self, number: int) -> Iterator[Integers]:
        rng, owners = self._rng, self._owners
        local = self._choose(owners)
        yield local
        if len(owners) > 1:  # a sum or a difference with the pattern
            first, second = rng.sample(owners, 2)
            other = rng.randrange(second.layout.bound)
            integer = (self._corner(first.layout) + rng.choice((other, -other))) % first.layout.bound
            yield local | {first: integer, second: other}
        if suspects := self._doubt.suspects:
            if number % 2:
                local = {each: rng.randrange(min(self._p, each.layout.bound)) for each in owners}
            yield from self._steered(suspects[number // 2 % len(suspects)], local)

    def _meant(self, local: Integers) -> int:
        assert self._doubt.summary is not None
        terms = self._doubt.summary.items()
        return sum(c * math.prod(local[each] for each in factors) for factors, c in terms) % self._p

    def _may_go_wrong(self, local: Integers) -> bool:
        self._budget.spend(4 * len(self._cone))
        integer = spelt(self._doubt.element, evaluate(self._cone, leaves_of(local)))
        return integer is None or self._doubt.summary is None or integer % self._p != self._meant(local)

    def _steered(self, suspect: Node, local: Integers) -> Iterator[Integers]:
        """Changes one limb so that the suspect's sum just wraps around, or just does not."""
        nodes, target = cone([suspect]), self._rng.choice((0, 0, -1))
        reached = set(nodes)
        for owner in self._rng.sample(self._owners, min(len(self._owners), _STEERED_OPERANDS)):
            limbs = [
                (i, limb) for i, limb in enumerate(owner.limbs) if isinstance(limb, Node) and limb in reached
            ]
            if not limbs:
                continue
            # The highest limbs have the fewest ways to reach the sum.
            position, limb = self._rng.choice([*limbs[-2:], limbs[-1], self._rng.choice(limbs)])
            leaves = leaves_of(local)
            value = self._steer(nodes, leaves, limb, target)
            if value is not None:
                integer = local[owner] + (value - leaves[limb] << owner.layout.limb_bits * position)
                if integer < owner.layout.bound:
                    yield local | {owner: integer}

    def _steer(self, nodes: list[Node], leaves: dict[Node, int], limb: Node, target: int) -> int | None:
        """Newton's method for the limb at which the last node's sum, wrapped, is the target."""

        def sum_at(value: int) -> tuple[int, int]:
            self._budget.spend(4 * len(nodes))
            return _before_wrapping(nodes[-1], evaluate(nodes, leaves | {limb: value}))

        value, size = leaves[limb], 1 << limb.bits
        for _ in range(_STEERING_STEPS):
            total, bits = sum_at(value)
            if not (error := signed(total - target & ones(bits), bits)):
                return value
            direction = 1 if value < size // 2 else -1
            following, _ = sum_at(value + direction)
            slope = signed((following - total) * direction & ones(bits), bits)
            if abs(slope) > 4 and slope & 1:  # the limb counts through the low half of a product
                value = (value - error * pow(slope, -1, 1 << bits)) % size
                continue
            step = direction << limb.bits * 2 // 3
            far, _ = sum_at(value + step)
            if not (rise := signed(far - total & ones(bits), bits)):
                return None
            value = (value - round(Fraction(error * step, rise))) % size
        return None
