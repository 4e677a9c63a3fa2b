from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlab.model.fields import parse_field
from fieldlab.model.oracle.elements import Fp2, square_root
from fieldlab.model.oracle.representations.montgomery import Montgomery
from fieldlab.model.oracle.solving import Solver
from fieldlab.model.oracle.strategy import optimal_strategy

P434, P752, P768 = (parse_field(name).p for name in ("p434", "p752", "p768"))
ELEMENTS = st.integers(0, P434 - 1)

REPRESENTATIONS = [
    Montgomery(P434, 64),
    Montgomery(P434, 32, multiple=2),
    Montgomery(P434, 64, limb_bits=56),
    Montgomery(P434, 32, limb_bits=29, multiple=2, radix_bits=0),
    Montgomery(P768, 64),
]


@pytest.mark.parametrize("representation", REPRESENTATIONS)
@given(seed=st.integers(0, 2**32))
def test_stored_forms_round_trip_and_are_linear_in_their_words(representation, seed):
    stored = representation.structured(Random(seed))
    value = representation.value(stored)
    assert representation.in_range(stored)
    assert stored in representation.forms(value)
    words = [stored >> 32 * i & 0xFFFFFFFF for i in range(representation.size // 4)]
    assert sum(map(int.__mul__, words, representation.weights)) % representation.p == value


@pytest.mark.parametrize("representation", REPRESENTATIONS)
def test_the_range_ends_where_it_is_declared(representation):
    assert representation.to_stored(representation.bound - 1) in representation.edges()
    assert all(map(representation.in_range, representation.edges()))
    assert not representation.in_range(representation.to_stored(representation.bound))


def test_solved_products_land_on_edges_that_random_ones_miss():
    representation = REPRESENTATIONS[0]
    products = {
        representation.forms(representation.value(a) * representation.value(b))[0]
        for (a,), (b,) in Solver(representation, Random(0)).cases("fp_mul", 2000)
    }
    assert {1, P434 - 1, 2**64 - 1, 2**384 - 1} <= products


@pytest.mark.parametrize("p", [P434, P752, 2**255 - 19])
@given(root=st.integers(0, 2**250))
def test_square_roots(p, root):
    assert square_root(root**2 % p, p) in (root, -root % p)


@given(ELEMENTS, ELEMENTS)
def test_fp2_roots_and_inverses(re, im):
    a = Fp2(re, im, P434)
    assert a.square() == a * a
    assert a.square().square_root().square() == a.square()
    assert (a * a.inverse()).pair == (int(bool(a)), 0)


def _costs_of_all_strategies(steps, multiplication, evaluation):
    if steps == 1:
        return [0]
    return [
        first + rest + m * multiplication + (steps - m) * evaluation
        for m in range(1, steps)
        for first in _costs_of_all_strategies(steps - m, multiplication, evaluation)
        for rest in _costs_of_all_strategies(m, multiplication, evaluation)
    ]


@given(st.integers(1, 8), st.integers(1, 20), st.integers(1, 20))
def test_no_strategy_beats_the_computed_one(steps, multiplication, evaluation):
    best = min(_costs_of_all_strategies(steps, multiplication, evaluation))
    assert optimal_strategy(steps, multiplication, evaluation).cost == best
