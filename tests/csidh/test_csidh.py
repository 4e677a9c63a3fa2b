"""CSIDH's C on the boards."""

import pytest
from fieldlab.workload.csidh.keyspace import BATCHES, DEGREES, secret_of
from fieldlab.workload.csidh.meanings import START, applied

from csidh_support import circl_record, circl_vectors, published_records, refused_keys, write_rsp
from support import run, write_variant

NOTHING = dict.fromkeys(("pk", "peer", "ss"), START) | {"sk": bytes(len(DEGREES))}


def run_file(tmp_path, records, **options):
    path = write_rsp(tmp_path / "answers.rsp", records)
    return run(rsp=path, **{"board": "host", "variant": "gmp", "suite": "scheme", **options})


@pytest.mark.full
def test_it_passes_without_a_file():
    outcome = run(board="host", variant="gmp", field="csidh512", suite="scheme")
    outcome.assert_all_passed()
    assert "3 records from the oracle, and the refusal of invalid keys" in outcome.check()["detail"]


def test_both_published_sets_pass_and_their_invalid_keys_are_refused(tmp_path):
    refusals = [NOTHING | {"peer": key} for key in refused_keys()]
    outcome = run_file(tmp_path, [*published_records(), *refusals])
    outcome.assert_all_passed()
    assert outcome.check(field="csidh512")["detail"].startswith("11 records of the given file")


def test_a_published_key_of_another_secret_fails_and_the_file_is_blamed(tmp_path):
    (vector,) = circl_vectors("invalid_public_key1")
    published = circl_record(vector)
    valid = NOTHING | dict.fromkeys(("peer", "ss"), published["pk"])
    wrong = NOTHING | {"sk": published["sk"], "pk": published["pk"]}
    detail = run_file(tmp_path, [valid, wrong]).check(verdict="fail")["detail"]
    assert "`pk` differs from record 1" in detail
    assert "The oracle agrees with the variant" in detail


def test_a_shared_secret_with_an_invalid_peer_fails_and_the_file_is_blamed(tmp_path):
    record = NOTHING | dict.fromkeys(("peer", "ss"), bytes([1]) * 64)
    assert "`peer` is not a valid key" in run_file(tmp_path, [record]).check(verdict="fail")["detail"]


@pytest.mark.full
def test_the_corners_of_the_key_space(tmp_path):
    smallest, largest = [0] * len(DEGREES), [0] * len(DEGREES)
    for indices, bound in BATCHES:
        smallest[indices[0]], largest[indices[-1]] = bound, -bound
    secrets = [secret_of(smallest), secret_of(largest), secret_of([-128]) + bytes(len(DEGREES) - 1)]
    records = [NOTHING | {"sk": each} | dict.fromkeys(("pk", "ss"), applied(each, START)) for each in secrets]
    run_file(tmp_path, records).assert_all_passed()


def test_a_decoding_that_lets_p_through_is_caught(tmp_path):
    source = "uint32_t fp_decode_checked(fp *out, const uint8_t *in) { fp_decode(out, in); return 1; }"
    folder = write_variant(tmp_path, "lax", source, ["fp_decode_checked"])
    outcome = run_file(tmp_path, [NOTHING], impls=folder, variant="lax")
    assert "csidh_validate: accepts the key p" in outcome.check(verdict="fail")["detail"]


def test_other_primes_are_skipped_with_the_reason():
    outcome = run(board="m4-virtual", variant="c-ref", field="2^255-19", op="csidh_agree", suite="scheme")
    assert {row["verdict"] for row in outcome.checks()} == {"skip"}
    assert "only for the field csidh512" in outcome.output


@pytest.mark.full
def test_it_is_constant_time_but_for_its_coin_flips():
    run(board="host", variant="c-ref", field="csidh512", op="csidh_agree", suite="ct").assert_all_passed()


@pytest.mark.full
def test_it_passes_on_a_microcontroller():
    run(board="m4-virtual", variant="arm-umaal", field="csidh512", suite="scheme").assert_all_passed()
