"""Backups: PostgreSQL's own custom format, holding the schemas `store` and `lab`."""

import os
from pathlib import Path

from psycopg import conninfo, sql

from fieldlab.base import process
from fieldlab.base.errors import LabFault, UsageError
from fieldlab.store import replacing
from fieldlab.store.private import postgres_binaries
from fieldlab.store.service import schema

_MAGIC = b"PGDMP"
_HOURS = 3600


def _run(program: str, url: str, connection: schema.Connection, *arguments: str | Path) -> str:
    """Passes the password through the environment, where other users cannot see it."""
    address = {key: str(value) for key, value in conninfo.conninfo_to_dict(url).items()}
    secret = {"PGPASSWORD": address.pop("password")} if "password" in address else {}
    major = str(connection.info.server_version // 10_000)
    tool = postgres_binaries(major, program) / program
    database = f"--dbname={conninfo.make_conninfo(**address)}"
    return process.run_tool([tool, database, "--no-password", *arguments], env=secret, timeout=12 * _HOURS)


def _run_count(connection: schema.Connection) -> int:
    return int(schema.one(connection, "SELECT count(*) FROM store.run")["count"])


def dump(url: str, path: Path) -> int:
    """Replaces `path` only once the new copy is whole. The service can go on working meanwhile."""
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise UsageError(f"{path}: expected a file in a folder that you can write to")
    schema.migrate(url)
    with schema.connect(url) as connection, replacing(path) as partial:
        runs = _run_count(connection)
        _run(
            "pg_dump", url, connection, "--format=custom", "--schema=store", "--schema=lab", "--file", partial
        )
    return runs


def _check_archive(url: str, connection: schema.Connection, path: Path) -> None:
    try:
        with path.open("rb") as file:
            is_archive = file.read(len(_MAGIC)) == _MAGIC
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    if not is_archive or "TABLE store run " not in _run("pg_restore", url, connection, "--list", path):
        raise UsageError(f"{path}: not a backup made by `fieldlab database backup`")


def _make_room(connection: schema.Connection) -> list[str]:
    """Sets aside a schema that holds no run yet, and returns the roles that could read it."""
    if schema.revision_of(connection) is None:
        return []
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [schema.WRITING])
        if runs := _run_count(connection):
            raise UsageError(f"the database already holds {runs:,} runs; restore into an empty one")
        readers = connection.execute(
            """SELECT DISTINCT grantee FROM information_schema.table_privileges
            WHERE table_schema = 'lab' AND grantee NOT IN (current_user, 'PUBLIC')"""
        ).fetchall()
        connection.execute("ALTER SCHEMA store RENAME TO store_before; ALTER SCHEMA lab RENAME TO lab_before")
    return [row["grantee"] for row in readers]


def _set_aside_schemas(connection: schema.Connection) -> list[str]:
    query = "SELECT nspname FROM pg_namespace WHERE nspname IN ('store_before', 'lab_before')"
    return [row["nspname"] for row in connection.execute(query)]


def restore(url: str, path: Path) -> int:
    """All or nothing, and never over stored runs."""
    path = path.absolute()
    with schema.connect(url) as connection:
        _check_archive(url, connection, path)
        readers = _make_room(connection)
        try:
            _run("pg_restore", url, connection, "--single-transaction", "--no-owner", "--no-privileges", path)
        except (LabFault, KeyboardInterrupt):
            for name in _set_aside_schemas(connection):
                names = map(sql.Identifier, (name, name.removesuffix("_before")))
                connection.execute(sql.SQL("ALTER SCHEMA {} RENAME TO {}").format(*names))
            raise
        connection.execute("DROP SCHEMA IF EXISTS store_before, lab_before CASCADE")
        schema.migrate(url)
        for reader in readers:
            schema.grant_reading(connection, reader)
        connection.execute("ANALYZE")
        return _run_count(connection)
