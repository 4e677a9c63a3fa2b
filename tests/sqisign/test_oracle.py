"""The oracle against the known answers, and the reason that it gives for each kind of invalid input."""

import json

import pytest
from fieldlab.workload.sqisign import checking, oracle
from fieldlab.workload.sqisign.curves import Curve, basis, x_of
from fieldlab.workload.sqisign.parameters import LEVELS, headers
from fieldlab.workload.sqisign.wire import Signature, decode

from fieldlab.model.workloads.rsp import read_rsp
from support import shared_file

FIRST, THIRD, FIFTH = LEVELS.values()
EVERY_LEVEL = [FIRST, *(pytest.param(level, marks=pytest.mark.full) for level in (THIRD, FIFTH))]


def known_answers(number):
    field, records = read_rsp(shared_file(f"data/sqisign-3.0/level{number}.rsp"))
    return LEVELS[field.p], [(record.values["pk"], record.values["sm"]) for record in records]


def test_the_intermediate_values():
    steps = json.loads(shared_file("data/sqisign-3.0/steps/level1-0.json").read_text())
    level, ((key, signed), *_) = known_answers(1)
    signature = Signature.read(level, signed)

    def element(text):
        return decode(level, bytes.fromhex(text))

    p, q = basis(level, Curve(element(steps["A_aux"])), signature.auxiliary_hint, 198)
    assert [x_of(p), x_of(q)] == [element(steps["basis_aux"][name]) for name in "PQ"]
    assert oracle.challenge_curve(level, key, signature.challenge).a == element(steps["A_chl"])
    assert oracle.commitment_curve(level, key, signature).a == element(steps["A_com"])


@pytest.mark.full
@pytest.mark.parametrize("number", [1, 3, 5])
def test_the_first_known_answers(number):
    level, answers = known_answers(number)
    assert [oracle.why_rejected(level, *each) for each in answers[:3]] == [None] * 3


@pytest.mark.parametrize("level", EVERY_LEVEL)
def test_the_labs_own_signatures_are_valid_and_as_special_as_they_claim(level):
    _, zero_hints, zero_curve = cases = checking.own_signatures(level)
    assert [oracle.why_rejected(level, case.key, case.signed_message) for case in cases] == [None] * 3
    signature = Signature.read(level, zero_hints.signed_message)
    assert max(zero_hints.key[-1], signature.auxiliary_hint, signature.challenge_hint) <= 1
    assert not any(zero_curve.key)


def test_each_altered_input_is_rejected_for_its_own_reason():
    valid, *_ = checking.own_signatures(FIRST)
    cases = [*checking.malformed(FIRST, valid), *checking.altered(FIRST, valid)]
    reasons = {(case.name, oracle.why_rejected(FIRST, case.key, case.signed_message)) for case in cases}
    assert reasons == {
        ("a short key", "the key has the wrong length"),
        ("a short signature", "the signature is too short"),
        ("a key with a value of p or more", "a coordinate is p or more"),
        ("a signature with a value of p or more", "a coordinate is p or more"),
        ("a singular key", "a curve is singular"),
        ("a singular auxiliary curve", "a curve is singular"),
        ("a negated matrix", "the matrix has the wrong sign"),
        ("a matrix entry beyond the order", "a matrix entry is too large"),
        ("an altered message", "the hash differs from the challenge"),
        ("an altered key", "the challenge's kernel has the wrong order, or lies above (0, 0)"),
        ("an altered matrix", "a kernel is not isotropic"),
        ("an altered challenge", "a hint leads to the twist"),
        ("an altered hint", "a point's order is too low"),
        ("an auxiliary curve with A = 0", "a kernel is not isotropic"),
    }


@pytest.mark.parametrize("p", LEVELS)
def test_no_strategy_doubles_right_after_the_gluing(p):
    (line,) = (
        each for each in headers(p)["fieldlab/sqisign_params.h"].splitlines() if "RESPONSE_STRAT" in each
    )
    strategy = json.loads(f"[{line.partition('{')[-1].rstrip('}')}]")
    steps = LEVELS[p].response_bits
    while steps > 2:
        steps -= strategy[steps]
    assert steps == 2
