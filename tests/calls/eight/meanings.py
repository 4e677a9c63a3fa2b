"""Every argument has a weight of its own, so that no two can change places."""

from fieldlab.workload import Fp


def nested_sum(*terms: Fp) -> Fp:
    total, *others = terms
    for term in others:
        total = total + total + term
    return total


def weighted_sum(a: Fp, b: Fp, c: Fp, d: Fp, e: Fp, f: Fp, count: int) -> tuple[Fp, int]:
    return nested_sum(a, b, c, d, e, f), (count ^ count >> 31) & 1
