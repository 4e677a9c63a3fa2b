"""Optimal strategies for an isogeny walk, as in De Feo, Jao and Plût, "Towards quantum-resistant
cryptosystems from supersingular elliptic curve isogenies"."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Strategy:
    splits: list[int]  # splits[n]: how often to multiply a generator that has n steps left
    cost: int
    depth: int  # the most points that wait at once


def optimal_strategy(steps: int, multiplication: int, evaluation: int) -> Strategy:
    """After m multiplications the first n - m steps are taken, with the waiting copy pushed through each."""
    splits, costs, depths = [0, 0], [0, 0], [0, 0]
    for n in range(2, steps + 1):
        cost, m = min(
            (costs[n - m] + costs[m] + m * multiplication + (n - m) * evaluation, m) for m in range(1, n)
        )
        splits.append(m)
        costs.append(cost)
        depths.append(max(1 + depths[n - m], depths[m]))
    return Strategy(splits, costs[steps], depths[steps])
