"""Choosing an operation's inputs so that polynomials in them take given values."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from fieldlab.machine.proof.claims import Budget
from fieldlab.machine.proof.polynomials import Polynomial, exponents
from fieldlab.model.oracle.elements import is_square, square_root


class Equations:
    """Solves them where they are linear in enough of the variables together, or are one quadratic."""

    def __init__(self, polynomials: Sequence[Polynomial], variables: int, p: int, budget: Budget) -> None:
        self._variables, self._p, self._budget = variables, p, budget
        self._terms = [[(exponents(monomial), c) for monomial, c in each.items()] for each in polynomials]
        self._size = sum(map(len, polynomials))

    def _unknowns(self, degree: int, rng: Random) -> list[int]:
        """As many variables as leave no term of a higher degree in them."""
        chosen: list[int] = []
        for candidate in rng.sample(range(self._variables), self._variables):
            trial = [*chosen, candidate]
            self._budget.spend(5 * self._size)
            monomials = [powers for terms in self._terms for powers, _ in terms if candidate in powers]
            if monomials and all(
                sum(powers.get(each, 0) for each in trial) <= degree for powers in monomials
            ):
                chosen = trial
        return chosen

    def _restricted(self, unknowns: Sequence[int], point: Sequence[int]) -> list[dict[tuple[int, ...], int]]:
        """With the other variables at the point. A key lists its term's unknowns."""
        self._budget.spend(30 * self._size)
        rows = []
        for terms in self._terms:
            row: dict[tuple[int, ...], int] = defaultdict(int)
            for powers, coefficient in terms:
                key: tuple[int, ...] = ()
                for index, exponent in powers.items():
                    if index in unknowns:
                        key += (index,) * exponent
                    else:
                        coefficient *= point[index] ** exponent
                row[key] += coefficient
            rows.append(row)
        return rows

    def solve(self, targets: Sequence[int], rng: Random) -> list[int] | None:
        """The variables that are left over get small values, which makes a readable example."""
        point = [rng.randrange(1, 1 << 16) for _ in range(self._variables)]
        if len(unknowns := self._unknowns(1, rng)) >= len(targets):
            return self._solve_linear(unknowns, point, targets)
        if len(targets) == 1 and (unknowns := self._unknowns(2, rng)):
            return self._solve_quadratic(unknowns[0], point, targets[0])
        return None

    def _solve_linear(
        self, unknowns: list[int], point: list[int], targets: Sequence[int]
    ) -> list[int] | None:
        p = self._p
        matrix = [
            [*(row[(index,)] % p for index in unknowns), (target - row[()]) % p]
            for row, target in zip(self._restricted(unknowns, point), targets, strict=True)
        ]
        pivots = []
        for number in range(len(matrix)):
            column = next((i for i, entry in enumerate(matrix[number][:-1]) if entry), None)
            if column is None:
                return None
            scale = pow(matrix[number][column], -1, p)
            pivot = [entry * scale % p for entry in matrix[number]]
            matrix = [[(x - row[column] * y) % p for x, y in zip(row, pivot, strict=True)] for row in matrix]
            matrix[number] = pivot
            pivots.append(column)
        spare = [column for column in range(len(unknowns)) if column not in pivots]
        for column, row in zip(pivots, matrix, strict=True):
            point[unknowns[column]] = (row[-1] - sum(row[i] * point[unknowns[i]] for i in spare)) % p
        return point

    def _solve_quadratic(self, unknown: int, point: list[int], target: int) -> list[int] | None:
        p, (row,) = self._p, self._restricted([unknown], point)
        a, b, c = row[unknown, unknown] % p, row[(unknown,)], row[()] - target
        discriminant = (b * b - 4 * a * c) % p
        self._budget.spend(10_000)
        if not a or not is_square(discriminant, p):
            return None
        point[unknown] = (square_root(discriminant, p) - b) * pow(2 * a, -1, p) % p
        return point
