"""The C under the address and undefined-behaviour sanitizers, against the oracle."""

from random import Random

import pytest
from fieldlab.workload.sqisign import checking, oracle
from fieldlab.workload.sqisign.curves import Curve, basis, x_of
from fieldlab.workload.sqisign.parameters import LEVELS
from fieldlab.workload.sqisign.wire import Invalid, decode, encode

from sqisign_support import endless_curve, mutant, relatives, sanitized

FIRST, *_ = LEVELS.values()


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    return sanitized(FIRST, tmp_path_factory.mktemp("driver"))


def agreed_verdicts(ask, level, cases):
    expected = [oracle.why_rejected(level, key, signed) is None for key, signed in cases]
    assert ask([("v", key, signed) for key, signed in cases]) == [str(int(each)) for each in expected]
    return expected


def test_mutants(ask):
    rng = Random(1)
    cases = [mutant(FIRST, rng) for _ in range(12)]
    assert not all(agreed_verdicts(ask, FIRST, [*cases, (b"", b"")]))


@pytest.mark.full
@pytest.mark.parametrize("level", LEVELS.values(), ids=["I", "III", "V"])
def test_many_mutants(level, tmp_path):
    rng = Random(2)
    cases = [mutant(level, rng) for _ in range(60 if level is FIRST else 10)]
    cases += [(case.key, case.signed_message) for case in checking.own_signatures(level)]
    assert set(agreed_verdicts(sanitized(level, tmp_path), level, cases)) == {False, True}


def test_relatives_get_the_verdicts_that_the_crate_sqisign_verify_gives(ask):
    _, key, signed = checking.own_signatures(FIRST)[0]
    cases = [(key, each) for each in relatives(FIRST, signed)]
    assert agreed_verdicts(ask, FIRST, cases) == [True, True, True, False]


def test_the_challenge_curve_for_corner_challenges(ask):
    """A verdict hides whatever goes wrong on the way to a rejection."""
    ordinary, _, zero_curve = checking.own_signatures(FIRST)
    cases = [(key, c) for key in (ordinary.key, zero_curve.key) for c in (bytes(16), b"\xff" * 16)]
    expected = [encode(FIRST, *oracle.challenge_curve(FIRST, *case).a.pair).hex() for case in cases]
    assert ask([("c", *case) for case in cases]) == expected


def test_both_searches_and_the_stored_basis(ask):
    keys = [case.key[:-1] + bytes([case.key[-1] & 1]) for case in checking.own_signatures(FIRST)]
    assert {key[-1] for key in keys if any(key[:-1])} == {0, 1}
    answers = ask([("b", key, b"") for key in keys])
    for key, answer in zip(keys, answers, strict=True):
        points = basis(FIRST, Curve(decode(FIRST, key[:-1])), key[-1], FIRST.response_bits + 2)
        assert answer == "".join(encode(FIRST, *x_of(point).pair).hex() for point in points)


def test_a_search_that_can_find_nothing_ends(ask):
    assert ask([("b", endless_curve(FIRST) + b"\1", b"")]) == [""]
    with pytest.raises(Invalid, match="found nothing"):
        basis(FIRST, Curve(decode(FIRST, endless_curve(FIRST))), 1, 130)
