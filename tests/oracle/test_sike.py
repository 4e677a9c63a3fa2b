import pytest
from fieldlab.workload.sike import isogeny
from fieldlab.workload.sike.known_answers import computed_answers, standard_answers
from fieldlab.workload.sike.oracle import sike_parameters

from fieldlab.model.fields import parse_field
from fieldlab.model.oracle.elements import Fp2
from fieldlab.model.workloads.rsp import read_rsp
from support import shared_file

OFFICIAL = {"p434": 374, "p503": 434, "p610": 524, "p751": 644}


@pytest.mark.parametrize("name", OFFICIAL)
def test_committed_digests_are_those_of_the_official_files(name):
    field, records = read_rsp(shared_file(f"data/sike-kat/PQCkemKAT_{OFFICIAL[name]}.rsp"))
    assert (field.name, len(records)) == (name, 10)
    for record, committed in zip(records, standard_answers(field, 10), strict=True):
        assert committed.seed == record.seed
        assert all(committed.matches(key, value) for key, value in record.values.items())
        assert not committed.matches("ss", record.values["ss"][::-1])


@pytest.mark.parametrize("name", ["p434", "p610"])
def test_the_oracle_gives_the_official_answers(name):
    field = parse_field(name)
    sike, (official,) = sike_parameters(field.p), standard_answers(field, 1)
    answers = computed_answers(sike, official.seed)
    assert all(official.matches(key, value) for key, value in answers.items())
    assert sike.decaps(answers["ct"], answers["sk"]) == answers["ss"]


def test_the_generated_basis_of_p964_has_full_order_and_agrees_on_a_secret():
    sike = sike_parameters(parse_field("p964").p)
    start = Fp2(6, 0, sike.p)
    for side in (sike.a, sike.b):
        lowest = [
            isogeny.multiply(isogeny.projective(x), start, side.prime, side.exponent - 1) for x in side.basis
        ]
        assert len({(x / z).pair for x, z in lowest if z}) == 3
        assert not any(isogeny.multiply(point, start, side.prime, 1)[1] for point in lowest)
    alice, bob = b"a" * 61, b"b" * 60
    assert sike.agree(sike.a, alice, sike.public_key(sike.b, bob)) == sike.agree(
        sike.b, bob, sike.public_key(sike.a, alice)
    )
