"""The oracle, the key space and the tables."""

import random
from collections import Counter
from fractions import Fraction

import pytest
from fieldlab.workload.csidh import keyspace, meanings, parameters
from fieldlab.workload.csidh.keyspace import BATCHES, DEGREES, Batch, exponents_of, in_steps
from hypothesis import given, strategies

from csidh_support import published_records, refused_keys
from fieldlab.model.fields import parse_field
from fieldlab.model.workloads.contract import OPERATIONS


def is_in_key_space(secret):
    exponents = exponents_of(secret)
    return all(sum(abs(exponents[index]) for index in indices) <= bound for indices, bound in BATCHES)


def test_the_prime_is_the_named_one():
    assert parse_field("csidh512").p == keyspace.P


@pytest.mark.parametrize(
    "index", [0, *(pytest.param(n, marks=pytest.mark.full) for n in (1, 2, 3, 4, 5, 6, 7))]
)
def test_the_oracle_gives_the_published_answers(index):
    record = published_records()[index]
    assert meanings.csidh_validate(record["peer"])
    assert meanings.applied(record["sk"], meanings.START) == record["pk"]
    assert meanings.applied(record["sk"], record["peer"]) == record["ss"]


@pytest.mark.parametrize("name", ["csidh_validate", "csidh_agree"])
def test_the_inputs_for_timing_are_accepted(name):
    meaning = OPERATIONS[name].meaning
    *_, is_accepted = meaning.expect(keyspace.P, *meaning.sample(keyspace.P, random.Random(1)))
    assert is_accepted == 1


def test_the_oracle_refuses_the_published_invalid_keys():
    assert [meanings.csidh_validate(key) for key in refused_keys()] == [0, 0, 0]


@given(strategies.binary(min_size=74, max_size=74))
def test_any_secret_is_a_sum_of_secrets_in_the_key_space(secret):
    steps = in_steps(secret)
    assert all(map(is_in_key_space, steps))
    assert list(map(sum, zip(*map(exponents_of, steps), strict=True))) == exponents_of(secret)


def test_random_secrets_are_uniform_in_the_key_space(monkeypatch):
    rng = random.Random(1)
    for secret in (keyspace.random_secret(rng) for _ in range(50)):
        assert in_steps(secret) == [secret]
    monkeypatch.setattr(keyspace, "BATCHES", [Batch(range(2), 2)])
    counts = Counter(keyspace.random_secret(rng) for _ in range(13 * 400))
    assert len(counts) == 13
    assert all(320 < count < 480 for count in counts.values())


def test_every_degree_of_a_batch_succeeds_equally_often():
    for indices, _ in BATCHES:
        smallest = DEGREES[indices.start]
        for degree in (DEGREES[index] for index in indices):
            rate = Fraction(parameters.odds(degree, smallest), 2**63) * (1 - Fraction(1, degree))
            assert abs(rate - (1 - Fraction(1, smallest))) < Fraction(1, 2**63)


@pytest.mark.parametrize("points", [0, 1, 2])
def test_each_plan_covers_half_of_every_kernel_once(points):
    for indices, _ in BATCHES:
        degrees = [DEGREES[index] for index in indices]
        babies, giants, singles = parameters.best_plan(degrees, points)
        for degree in degrees:
            multiples = []
            for giant in range(2 * babies, 4 * babies * giants, 4 * babies or 1):
                if len(multiples) + 2 * babies <= degree // 2:
                    multiples += range(giant - 2 * babies + 1, giant + 2 * babies, 2)
            multiples += range(2, 2 * singles + 1, 2)[: degree // 2 - len(multiples)]
            assert sorted(min(each, degree - each) for each in multiples) == list(range(1, degree // 2 + 1))
