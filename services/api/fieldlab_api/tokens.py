"""Tokens. They are long and random, so one round of SHA-256 is enough to keep them out of the database."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from typing import Literal, get_args

from fieldlab.base.errors import UsageError, unknown_name
from fieldlab_api.schema import Connection, Row

# Every token can read.
Scope = Literal["read", "submit", "triage"]
SCOPES: tuple[Scope, ...] = get_args(Scope)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create(connection: Connection, name: str, scopes: Sequence[str], secret: str | None = None) -> str:
    """Registering the same name and secret again only sets the scopes."""
    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise UsageError("a token's name is 1 to 64 letters, digits and . @ - _")
    if secret is not None and not re.fullmatch(r"[!-~]{24,200}", secret):
        raise UsageError("a token is 24 to 200 ASCII characters with no spaces")
    secret = secret or f"fl_{secrets.token_urlsafe(32)}"
    row = {"digest": _digest(secret), "name": name, "scopes": sorted(set(scopes))}
    stored = connection.execute(
        """INSERT INTO store.token (digest, name, scopes) VALUES (%(digest)s, %(name)s, %(scopes)s)
        ON CONFLICT DO NOTHING""",
        row,
    ).rowcount
    stored += connection.execute(
        "UPDATE store.token SET scopes = %(scopes)s "
        "WHERE digest = %(digest)s AND name = %(name)s AND revoked IS NULL",
        row,
    ).rowcount
    if not stored:
        raise UsageError(f"there is a token named {name!r} (revoke it first), or this secret was used before")
    return secret


def revoke(connection: Connection, name: str) -> None:
    query = "UPDATE store.token SET revoked = now() WHERE name = %s AND revoked IS NULL"
    if not connection.execute(query, [name]).rowcount:
        raise unknown_name("token", name, [row["name"] for row in listed(connection) if not row["revoked"]])


def listed(connection: Connection) -> list[Row]:
    return connection.execute(
        "SELECT name, scopes, created, revoked FROM store.token ORDER BY created"
    ).fetchall()


def holder(connection: Connection, secret: str) -> Row | None:
    query = "SELECT name, scopes FROM store.token WHERE digest = %s AND revoked IS NULL"
    return connection.execute(query, [_digest(secret)]).fetchone()
