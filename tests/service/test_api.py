"""The API over real HTTP, on real PostgreSQL."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from fieldlab.base.errors import UsageError
from fieldlab.record.wire import Rerun, Triage
from fieldlab.store.client import Refused
from fieldlab_api import schema, tokens, webhook
from fieldlab_api.app import embedded_app
from fieldlab_api.context import Options
from service_records import AWKWARD, PRIMES, check, commit_of, nightly, result, small_lab
from service_support import serving, wait_for

RUNS = small_lab()


@pytest.fixture(scope="module")
def lab(cluster):
    """Tests that use it change nothing."""
    with serving(cluster.create(), max_bytes=1 << 20) as running:
        for run in RUNS:
            running.client.submit(run)
        yield running


def test_speedups_against_any_baseline(lab):
    def speedups(**wanted):
        rows = lab.get("speedups", **{"board": "m4", "field": "p751", "op": "fp_mul"} | wanted)
        return {row["variant"]: row["speedup"] for row in rows}

    assert speedups() == {"c-ref": 1, "fast": 4, AWKWARD: 0.5}
    assert speedups(baseline=AWKWARD) == {"c-ref": 2, "fast": 8, AWKWARD: 1}
    assert speedups(field=PRIMES["p751"]) == speedups()
    assert speedups(field="p434").keys() == {"c-ref", "fast", AWKWARD}
    assert speedups(field="p434", run=str(RUNS[0].id), source="model")["wrong"] == 8
    assert speedups(field="p434", source="published") == {"c-ref": 1, "paper": 10}
    assert {row["source"] for row in lab.get("speedups", board="", field="")} == {"model", "tsc"}


def test_listing_and_filtering(lab):
    assert [row["commit"] for row in lab.get("runs", limit=2, offset=1)] == [commit_of(1), commit_of(0)]
    assert [row["failed"] for row in lab.get("runs", commit=commit_of(2)[:7], board="host")] == [1]
    assert lab.get("runs", commit="%") == lab.get("runs", kind="local") == []
    assert len(lab.get("results", variant=["fast", AWKWARD], metric="stack_bytes", commit=commit_of(0))) == 4
    (failure,) = lab.get("checks", verdict="fail")
    assert (failure["detail"], failure["counterexamples"][0]["actual"]) == (AWKWARD, {"out": "0xbad"})
    assert [row["board"] for row in lab.get("boards")] == ["fpga", "host", "m4"]
    assert [row["variant"] for row in lab.get("variants", board="host")] == ["c-ref", "fast"]
    assert lab.client.record(RUNS[2].id) == RUNS[2]


def test_history_and_comparison(lab):
    rows = lab.get("history", board="m4", field="p434", op="fp_mul", variant="fast", metric="cycles")
    assert [row["value"] for row in rows] == [1000, 1000, 1100]
    answer = lab.get("compare", old=commit_of(1)[:8], new=commit_of(2))
    assert [(row["variant"], row["outcome"], row["ratio"]) for row in answer["changes"]] == [
        ("fast", "higher", 1.1)
    ]
    assert [(row["variant"], row["old"], row["new"]) for row in answer["verdicts"]] == [
        ("wrong", "pass", "fail")
    ]


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("speedups?bord=m4", 422, "bord"),
        ("results?limit=10001", 422, "limit"),
        ("results?variant=%00", 422, "variant"),
        ("results?since=yesterday", 422, "since"),
        ("compare?old=ffff", 404, "ffff"),
        ("compare?old=c", 422, "more than one"),
        ("compare", 422, "old"),
        ("regressions/99999999999", 422, "number"),
        ("runs/00000000-0000-0000-0000-000000000000", 404, "no run"),
        pytest.param(f"runs/{RUNS[0].id}/export?format=cvs", 422, "Did you mean 'csv'", id="format"),
    ],
)
def test_a_bad_request_names_its_cause(lab, address, status, cause):
    response = lab.http.get(f"/api/v1/{address}")
    assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text


def edited(old, new):
    text = nightly(9, result(123.5, batches=77), check(detail="fine")).model_dump_json()
    assert old in text
    return text.replace(old, new).encode()


@pytest.mark.parametrize(
    ("document", "status", "cause"),
    [
        (b"", 422, "Invalid JSON"),
        (b"[" * 9000, 422, "Invalid JSON"),
        (b'{"schema": 1, "checks": []}', 422, "results: Field required"),
        (b'{"checks": [], "results": []}', 422, "schema"),
        (edited('"schema":1', '"schema":2'), 422, "newer"),
        (edited("123.5", "NaN"), 422, "results.0.value"),
        (edited("123.5", "1e999"), 422, "results.0.value"),
        (edited("123.5", "1e-320"), 422, "results.0.value"),
        (edited(":77,", f":{2**40},"), 422, "batches"),
        (edited("fine", "\\u0000"), 422, "checks.0.detail"),
        (edited("fine", "\\ud800"), 422, "checks.0.detail"),
        (edited('"mhz"', '"\\ud800"'), 422, "boards.0.setup"),
        (b"\xff\xfe{", 422, "Invalid JSON"),
        (b"[]", 422, "dictionary"),
        (edited('"model"', '"guess"'), 422, "results.0.source"),
        (edited('"started":"2', '"started":"9'), 422, "started"),
        (edited("fine", "x" * 2**20), 413, "1 MB"),
        (iter([b" " * 2**19] * 3), 413, "1 MB"),
        (RUNS[0].model_copy(update={"seed": 1}).model_dump_json(), 409, "different run"),
    ],
    ids=lambda value: str(value)[:12] if isinstance(value, int) else "",
)
def test_a_bad_record_is_refused_and_stores_nothing(lab, document, status, cause):
    response = lab.http.post("/api/v1/runs", content=document)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text
    assert len(lab.get("runs")) == len(RUNS)


def test_health_metrics_and_openapi(lab):
    assert httpx.get(f"{lab.url}/health").json()["status"] == "ok"
    metrics = lab.http.get("/metrics").text
    assert 'fieldlab_findings{status="open"} 2.0' in metrics
    assert 'fieldlab_request_seconds_count{handler="submit_run",method="POST",status="201"} 3.0' in metrics
    description = lab.get("openapi.json")
    assert {"post", "get"} == description["paths"]["/api/v1/runs"].keys()
    assert "results" in description["components"]["schemas"]["Run"]["properties"]


def test_a_run_is_stored_once_however_it_is_sent(service):
    run = nightly(0, result(2**40 + 1), check())
    with ThreadPoolExecutor(4) as pool:
        assert sorted(each.created for each in pool.map(service.client.submit, [run] * 4)) == [0, 0, 0, 1]
    assert not service.client.submit(run.model_dump_json(indent=2).encode()).created
    assert [row["value"] for row in service.get("results")] == [2**40 + 1]

    row = {"board": "host", "variant": "c-ref", "field": "p434", "op": "fp_mul", "metric": "cycles"}
    smallest = {"schema": 1, "checks": [], "results": [row | {"value": 133.0, "source": "tsc"}]}
    first, second = (service.http.post("/api/v1/runs", json=smallest) for _ in range(2))
    assert (first.status_code, second.status_code) == (201, 200)
    assert str(service.client.record(second.json()["id"]).id) == first.json()["id"]


def test_tokens_are_hashed_scoped_and_revocable(database):
    with serving(database, private_reads=True) as service, schema.connect(database) as connection:
        reader, runner = tokens.create(connection, "r", ["read"]), tokens.create(connection, "w", ["submit"])
        assert runner not in str(connection.execute("SELECT * FROM store.token").fetchall())
        with pytest.raises(UsageError, match="revoke it first"):
            tokens.create(connection, "w", ["submit"])

        def status(method, path, token, **options):
            headers = {"Authorization": f"Bearer {token}" if token else ""}
            return service.http.request(method, path, headers=headers, **options).status_code

        record = {"content": RUNS[0].model_dump_json()}
        statuses = [
            status("POST", "/api/v1/runs", token, **record) for token in (None, "unknown", reader, runner)
        ]
        assert statuses == [401, 401, 403, 201]
        assert status("PATCH", "/api/v1/regressions/1", runner, json={"status": "accepted"}) == 403
        for path in ("/", "/runs", "/metrics", "/api/v1/speedups", f"/api/v1/runs/{RUNS[0].id}/export"):
            assert (status("GET", path, None), status("GET", path, reader)) == (401, 200)
        assert status("GET", "/health", None) == 200
        assert status("GET", "/", None, auth=("anyone", reader)) == 200
        assert status("POST", "/api/v1/runs", None, auth=("anyone", runner), **record) == 401
        tokens.revoke(connection, "w")
        assert status("POST", "/api/v1/runs", runner, **record) == 401


def test_the_life_of_findings(service):
    def night(day, exact, noisy):
        service.client.submit(nightly(day, result(exact), result(noisy, board="host", source="tsc")))
        return [(f.board, f.status) for f in reversed(service.client.findings())]

    night(0, 1000, 100)
    assert night(1, 1100, 110) == [("host", "unconfirmed"), ("m4", "open")]
    with pytest.raises(Refused, match="unconfirmed"):
        service.client.triage(1, Triage(status="accepted"))
    assert service.client.triage(2, Triage(status="accepted", note="safer")).note == "safer"
    assert service.client.report_rerun(1, Rerun(confirmed=True, ratio=1.1)).status == "open"
    assert service.client.report_rerun(1, Rerun(confirmed=False, ratio=1)).status == "open"
    assert night(2, 1100, 110) == [("host", "open"), ("m4", "accepted")]
    assert night(3, 1110, 100) == [("host", "fixed"), ("m4", "accepted"), ("m4", "open")]
    assert service.client.finding(3).commits == f"{commit_of(2)[:10]}..{commit_of(3)[:10]}"


def test_fingerprints_pull_requests_and_board_health(service):
    first = nightly(0, result(10, fingerprint="same"), result(5, variant="other"), check(fingerprint="same"))
    reused = nightly(1, result(10, fingerprint="same", reused_from=first.id))
    for run in (first, reused, nightly(2, result(1), kind="pull-request")):
        service.client.submit(run)
    assert [row["reused_from"] for row in service.get("results", fingerprint="same")] == [str(first.id), None]
    assert len(service.get("checks", fingerprint="same")) == 1
    assert [row["value"] for row in service.get("history", variant="c-ref")] == [10, 10]

    service.client.report_board("bench-2", online=False, reason="no answer", runner="lab")
    assert [(row["board"], row["reason"]) for row in service.get("boards", online=False)] == [
        ("bench-2", "no answer")
    ]


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def test_the_webhook_hears_of_each_change_once_even_if_it_was_down(database, receiver):
    def night(day, cycles):
        return nightly(day, result(cycles, variant="<!channel>"), result(cycles, board="host", source="tsc"))

    receiver.status = 500
    with serving(database, webhook=receiver.url) as service:
        for day, cycles in enumerate((1000, 1100)):
            service.client.submit(night(day, cycles))
        wait_for(lambda: receiver.heard)
    receiver.heard, receiver.status = [], 200
    with serving(database, webhook=receiver.url) as service:
        (opened,) = wait_for(lambda: receiver.heard)
        service.client.submit(night(2, 1000))
        wait_for(lambda: len(receiver.heard) == 2)
    with embedded_app(database, Options(webhook=receiver.url)) as app:
        webhook.announce(app.state.context)
    assert [[f["status"] for f in message["findings"]] for message in receiver.heard] == [["open"], ["fixed"]]
    assert "&lt;!channel&gt;" in opened["text"] and "+10.0%" in opened["text"]
