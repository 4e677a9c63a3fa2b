import pytest
from fieldlab.workload.sike.known_answers import computed_answers, standard_answers
from fieldlab.workload.sike.oracle import sike_parameters

from fieldlab.model.fields import parse_field
from support import ROOT, run, shared_file, write_variant

# Its power of 2 is odd, and it is small enough for the SoC.
SMALL_SIDH_PRIME = "2^91*3^57-1"


@pytest.mark.full
def test_the_four_parameter_sets_match_the_official_answers_and_p964_the_oracle():
    outcome = run(board="host", variant="c-ref", suite="kem", field=["p434", "p503", "p610", "p751", "p964"])
    outcome.assert_all_passed()
    details = [check["detail"] for check in outcome.checks()]
    assert details == ["10 records of the official answers, and implicit rejection"] * 4 + [
        "2 records from the oracle, and implicit rejection"
    ]


@pytest.mark.full
def test_any_sidh_prime_runs_on_the_arm_boards_and_others_skip():
    boards = ["host-x86-32", "m4-virtual", "a8-virtual"]
    run(board=boards, variant="c-ref", suite="kem", field=SMALL_SIDH_PRIME).assert_all_passed()
    skipped = run(board="host", variant="c-ref", suite="kem", field="sqisign251")
    assert "2^a*3^b-1" in skipped.check(verdict="skip")["detail"]


@pytest.mark.full
def test_sike_runs_on_the_soc():
    run(board="soc-virtual", variant="c-ref", suite="kem", field=SMALL_SIDH_PRIME).assert_all_passed()


def test_decapsulation_that_never_rejects_fails(tmp_path):
    source = (ROOT / "workloads/sike/sike.c").read_text()
    assert "ct_mask(1 ^ " in source
    source = "#define FP_DERIVE_sike_decaps\n" + source.replace("ct_mask(1 ^ ", "ct_mask(0 & ")
    extra = f'include_dirs = ["{ROOT / "workloads/sike"}"]'
    outcome = run(
        impls=write_variant(tmp_path, "gullible", source, ["sike_decaps"], extra),
        board="host",
        field="p434",
        suite="kem",
    )
    assert "no implicit rejection" in outcome.check(verdict="fail")["detail"]


def test_a_wrong_field_operation_fails(tmp_path):
    folder = write_variant(tmp_path, "mine", "void fp_half(fp *out, const fp *a) { *out = *a; }", ["fp_half"])
    outcome = run(impls=folder, board="host", field="p434", suite="kem")
    assert "`pk` differs from official record 0" in outcome.check(verdict="fail")["detail"]


def test_an_official_file_chooses_its_own_field():
    outcome = run(rsp=shared_file("data/sike-kat/PQCkemKAT_434.rsp"), variant="c-ref")
    assert outcome.check(field="p503", suite="kem", verdict="pass")["detail"].startswith(
        "10 records of the given"
    )


@pytest.mark.parametrize("altered", [None, "pk", "sk", "ct", "ss"])
def test_an_altered_answer_in_a_users_file_fails(tmp_path, altered):
    field = parse_field("p434")
    (record,) = standard_answers(field, 1)
    values = {"seed": record.seed, **computed_answers(sike_parameters(field.p), record.seed)}
    if altered:
        values[altered] = values[altered][:-1] + bytes([values[altered][-1] ^ 1])
    path = tmp_path / "mine.rsp"
    path.write_text("\ncount = 0\n" + "".join(f"{key} = {value.hex()}\n" for key, value in values.items()))
    outcome = run(rsp=path, variant="c-ref")
    assert outcome.status == (1 if altered else 0)
    assert not altered or f"`{altered}` differs from record 0 at line 2" in outcome.check()["detail"]
