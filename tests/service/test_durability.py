"""Nothing is lost or stored twice, whatever is down or killed; and backups restore."""

import socket
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from fieldlab.base.config import Config
from fieldlab.base.errors import LabFault, UsageError
from fieldlab.store import Store, backup
from fieldlab_api import schema
from grafana_support import READER, reader_url
from service_records import check, nightly, result, small_lab
from service_support import ServeProcess, serving, wait_for


@pytest.fixture
def store_for(monkeypatch):
    def make(url, token=""):
        monkeypatch.setenv("FIELDLAB_TOKEN", token)
        return Store(Config(document={"server": {"url": url}}))

    return make


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"url": "localhost:80"}, "key 'url': expected an address"),
        ({"url": "http://127.0.0.1:port"}, "key 'url'"),
        ({"databse": "x"}, "did you mean 'database'"),
        ({"url": "http://127.0.0.1:1", "token_file": "absent"}, "absent: No such file"),
    ],
)
def test_bad_settings_are_refused_before_the_run(section, message):
    with pytest.raises(UsageError, match=message):
        Store(Config(document={"server": section}))


def test_runs_wait_on_disk_until_they_are_acknowledged(service, store_for):
    runs = [nightly(day, result(1000 + 100 * day)) for day in range(3)]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        store = store_for(f"http://127.0.0.1:{closed.getsockname()[1]}")
        for run in reversed(runs):
            store.keep(run)
        assert "3 runs kept" in store.deliver()
    assert "unknown or has been revoked. 3 runs kept" in store_for(service.url, "stale").deliver()

    store.pending()[0].write_text("{broken")
    store = store_for(service.url, service.token)
    stored, refused = store.deliver().splitlines()
    assert f"{service.url}/runs/{runs[2].id} 1 new finding" in stored and "Invalid JSON" in refused
    assert store.pending() == [] and store.refused[0].read_text() == "{broken"
    assert len(service.get("runs")) == 2


def test_each_command_names_its_own_run_whoever_sends_it(service, store_for):
    stores = [store_for(service.url, service.token) for _ in range(2)]
    runs = [nightly(day, result(1000)) for day in range(2)]
    for store, run in zip(stores, runs, strict=True):
        store.keep(run)
    first, second = (store.deliver() for store in stores)
    assert first.startswith(f"Stored run {str(runs[0].id)[:8]} and 1 other run: ")
    assert second == f"Stored run {str(runs[1].id)[:8]}: {service.url}/runs/{runs[1].id}"
    assert stores[1].deliver() == "No run is waiting to be stored."


def interrupt_a_submission(database, store, kill):
    """Holds the last table that a submission writes, so that its other rows are in when `kill` strikes."""
    blocker = psycopg.connect(database)
    blocker.execute("LOCK store.watch IN EXCLUSIVE MODE")
    with ThreadPoolExecutor(1) as pool:
        delivery = pool.submit(store.deliver)
        waiting = "SELECT FROM pg_locks WHERE NOT granted AND relation = 'store.watch'::regclass"
        wait_for(lambda: blocker.execute(waiting).rowcount)
        kill()
        blocker.close()
        assert "Not stored yet" in delivery.result()


def test_killing_the_service_or_the_database_loses_and_duplicates_nothing(cluster, database, store_for):
    def counts():
        with psycopg.connect(database) as connection:
            tables = ("run", "result", "check", "finding")
            return [connection.execute(f'SELECT count(*) FROM store."{t}"').fetchone()[0] for t in tables]

    with ServeProcess(database) as service:
        store = store_for(service.url, service.token)
        store.keep(nightly(0, result(1000), check()))
        interrupt_a_submission(database, store, service.kill)
        assert counts() == [0, 0, 0, 0]
        service.start()
        assert "Stored" in store.deliver()

        slower = nightly(1, result(1100), check())
        store.keep(slower)
        interrupt_a_submission(database, store, cluster.kill)
        assert counts() == [1, 1, 1, 0]
        assert "Stored" in store.deliver()

        store.keep(slower)  # as if the acknowledgement had been lost
        assert "Stored" in store.deliver()
        assert (counts(), store.pending()) == ([2, 2, 2, 1], [])


def test_a_backup_restores_everything(cluster, service, tmp_path):
    *earlier, last = small_lab()
    for run in earlier:
        service.client.submit(run)
    archive, target = tmp_path / "lab backup.dump", cluster.create()
    assert backup.dump(service.database, archive) == 2
    with schema.connect(target) as connection:
        schema.create_reader(connection, READER, "password")

    with pytest.raises(UsageError, match="already holds 2 runs"):
        backup.restore(service.database, archive)
    damaged = tmp_path / "damaged"
    for content, error in ((b"notes", UsageError), (archive.read_bytes()[:-500], LabFault)):
        damaged.write_bytes(content)
        with pytest.raises(error):
            backup.restore(target, damaged)
    with psycopg.connect(reader_url(target), autocommit=True) as reader:
        assert reader.execute("SELECT FROM lab.runs").rowcount == 0
        assert backup.restore(target, archive) == 2
        assert reader.execute("SELECT FROM lab.runs").rowcount == 2

    with serving(target) as restored:
        assert restored.client.submit(last) == service.client.submit(last)
        for listing in ("results", "checks", "speedups", "regressions"):
            assert restored.get(listing) == service.get(listing) != []


def test_a_database_from_a_newer_release_is_left_alone(database):
    with schema.connect(database) as connection:
        connection.execute("UPDATE store.alembic_version SET version_num = '9999'")
    with pytest.raises(LabFault, match="newer fieldlab"):
        schema.migrate(database)
