"""The oracle's mixed-radix representation."""

import itertools
from collections import defaultdict
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlab.base.errors import VariantFailure
from fieldlab.model.oracle.representations import representation_from

R = 2**31 * 3**20


def digits(p, radices, word_bits=32, **layout):
    return representation_from(
        {"kind": "digits", "radices": radices, "digit_words": 1} | layout, p, word_bits
    )


P751 = digits(R**12 // 3 - 1, [*[R] * 11, R // 3], digit_words=2, slack=1)


@pytest.mark.parametrize(
    ("p", "radices", "slack"),
    [(71, [6, 6, 2], 0), (71, [6, 6, 2], 1), (73, [6, 6, 2], 2), (101, [10, 10], 2)],
)
def test_forms_are_all_the_vectors_in_range(p, radices, slack):
    representation, expected = digits(p, radices, slack=slack), defaultdict(set)
    for vector in itertools.product(range(13), repeat=len(radices)):
        stored = representation.stored(vector)
        is_in_range = vector[0] < radices[0] + slack and all(map(int.__lt__, vector[1:], radices[1:]))
        assert representation.in_range(stored) == is_in_range
        if is_in_range:
            expected[sum(digit * radices[0] ** i for i, digit in enumerate(vector)) % p].add(stored)
    assert {value: set(representation.forms(value)) for value in range(p)} == expected


@given(st.integers(0, 2**32))
def test_weights_give_the_value_of_structured_operands(seed):
    stored = P751.structured(Random(seed))
    assert stored in P751.forms(P751.value(stored))
    total = sum((stored >> 32 * i & 0xFFFFFFFF) * weight for i, weight in enumerate(P751.weights))
    assert total % P751.p == P751.value(stored)


def test_operands_reach_the_lazy_top_both_zeros_and_long_ripples():
    edges = P751.edges()
    assert all(map(P751.in_range, edges))
    assert P751.digits(edges[0]) == [R, *[R - 1] * 10, R // 3 - 1]
    assert sum(P751.value(edge) == 0 for edge in edges[:5]) == 2
    rng = Random(0)
    vectors = [P751.digits(P751.structured(rng)) for _ in range(200)]
    assert any(vector[0] == R for vector in vectors)
    assert any(vector[1:11] == [R - 1] * 10 for vector in vectors)


def test_a_digest_notices_any_digit_at_its_radix():
    for position, largest in enumerate(P751.maxima):
        assert P751.extremes_in_range(0, P751.stored([0] * position + [largest]))
        assert not P751.extremes_in_range(0, P751.stored([0] * position + [largest + 1]))


@pytest.mark.parametrize(
    ("radices", "layout", "reason"),
    [
        ([72], {}, "at least two radices"),
        ([6, 6], {}, "must reach p - 1"),
        ([60, 60], {}, "below 4p"),
        ([6, 12], {"slack": 6}, "slack"),
        ([6, 12], {"top_words": 2}, "top_words"),
        ([2**33, 2], {}, "does not fit"),
    ],
)
def test_a_bad_layout_is_refused(radices, layout, reason):
    with pytest.raises(VariantFailure, match=reason):
        digits(71, radices, **layout)
