"""What a bad record costs, and when two records are the same run."""

import hashlib
import json
import random
import runpy
import tracemalloc
from uuid import UUID

import pytest

from fieldlab.record.model import Counterexample, Run
from fieldlab_api.documents import Unacceptable, parse_record
from service_records import check, nightly, result
from support import ROOT

BAD_RECORDS = runpy.run_path(str(ROOT / "benchmarks/bad_records.py"))["KINDS"]
EXAMPLE = Counterexample(op="fp_mul", problem="wrong", operands={"b": "0x2", "a": "0x1", "c": "0x3"})
RUN = nightly(
    0, result(10), result(20, op="fp_add"), check("fail", counterexamples=[EXAMPLE]), setup={"z": 1, "a": "x"}
)


@pytest.mark.parametrize("kind", BAD_RECORDS)
def test_a_bad_record_takes_memory_in_proportion(kind):
    record = BAD_RECORDS[kind](100_000)
    tracemalloc.start()
    try:
        with pytest.raises(Unacceptable) as refusal:
            parse_record(record)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 40 * len(record)
    assert len(str(refusal.value)) < 1000


def collections_in(schema):
    """Those of a core schema that describe data, and not the schema's own defaults."""
    if isinstance(schema, dict):
        if "items_schema" in schema or "values_schema" in schema:
            yield schema
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from collections_in(part)


def test_every_collection_of_a_record_stops_at_its_first_fault():
    found = list(collections_in(Run.__pydantic_core_schema__))
    assert len(found) >= 13
    assert all(each.get("fail_fast") for each in found)


def test_brackets_in_a_log_are_not_counted_as_objects():
    log = '\\"[{' * 8000
    run = nightly(0, *(check(suite=f"suite{number}", detail=log) for number in range(3)))
    assert parse_record(run.model_dump_json()).checks[-1].detail == log
    hidden = run.model_dump_json()[:-1] + ',"more":[' + "[]," * 40_000 + "0]}"
    with pytest.raises(Unacceptable, match="too many objects and lists"):
        parse_record(hidden)


def layouts(document):
    def shuffled(pairs):
        return dict(rng.sample(pairs, len(pairs)))

    rng, text = random.Random(1), json.dumps(document)
    yield json.dumps(document, sort_keys=True)
    for indent in (None, 1, "\t"):
        yield json.dumps(json.loads(text, object_pairs_hook=shuffled), indent=indent)


@pytest.mark.parametrize("unset", [set(), {"id"}, {"id", "started"}], ids=len)
def test_the_order_of_keys_does_not_make_another_run(service, unset):
    document = RUN.model_dump(mode="json", exclude=unset)
    first = service.client.submit(json.dumps(document).encode())
    for text in layouts(document):
        assert service.client.submit(text.encode()) == first.model_copy(update={"created": False})
    document["boards"][0]["setup"]["z"] = True
    assert service.http.post("/api/v1/runs", json=document).status_code == (201 if unset else 409)


@pytest.mark.parametrize("unset", [{"id"}, {"id", "started"}], ids=len)
def test_a_run_under_the_id_that_the_release_gave_it_is_known(service, command, tmp_path, unset):
    essence = RUN.model_dump_json(exclude=unset, exclude_defaults=True)
    released_id = UUID(bytes=hashlib.sha256(essence.encode()).digest()[:16], version=4)
    service.client.submit(RUN.model_copy(update={"id": released_id}))
    document = RUN.model_dump(mode="json", exclude=unset)
    for text in (json.dumps(document), *layouts(document)):
        assert service.client.submit(text.encode()).id == released_id
    (tmp_path / "run.json").write_text(text)
    assert f"Stored run {str(released_id)[:8]}:" in command("submit", "run.json", **service.env)[1]
    document["checks"][0]["detail"] = "another"
    assert service.client.submit(json.dumps(document).encode()).created
    assert len(service.get("runs")) == 2


def test_the_releases_record_is_the_same_run_with_its_keys_sorted(service):
    record = (ROOT / "tests/release/1982616/run.json").read_bytes()
    assert service.client.submit(record).created
    assert not any(service.client.submit(text.encode()).created for text in layouts(json.loads(record)))
