"""Posting findings. The database remembers what was acknowledged, so a receiver may be down for a while."""

import html
import logging
from collections import Counter
from typing import Any

import httpx
import psycopg

from fieldlab.base.errors import LabFault
from fieldlab.record.wire import FindingRow
from fieldlab_api.context import Context
from fieldlab_api.schema import ANNOUNCING, Connection, one

_FINDINGS_PER_MESSAGE = 1000
_LINES_PER_MESSAGE = 15

log = logging.getLogger("fieldlab")


def post(url: str, payload: dict[str, Any]) -> None:
    """The error leaves out the address, which is often the receiver's only secret."""
    try:
        response = httpx.post(url, json=payload, timeout=10)
    except httpx.HTTPError as error:
        raise LabFault(f"the webhook did not answer ({type(error).__name__})") from error
    if not response.is_success:
        raise LabFault(f"the webhook answered HTTP {response.status_code}")


def _message(findings: list[FindingRow], public_url: str | None) -> dict[str, Any]:
    counts = Counter(finding.status for finding in findings)
    lines = ["fieldlab findings: " + ", ".join(f"{count} {status}" for status, count in counts.items())]
    lines += [f"#{each.id} {each.status}, {each.summary}" for each in findings[:_LINES_PER_MESSAGE]]
    if len(findings) > _LINES_PER_MESSAGE:
        lines.append(f"and {len(findings) - _LINES_PER_MESSAGE} more")
    # Chat services read <...> and @... as links and mentions.
    text = html.escape("\n".join(lines), quote=False).replace("@", "@\u200b")
    if public_url:
        text += f"\n{public_url.rstrip('/')}/findings"
    return {"text": text, "findings": [finding.model_dump(mode="json") for finding in findings]}


def _announce_some(connection: Connection, url: str, public_url: str | None) -> bool:
    with connection.transaction():
        if not one(connection, "SELECT pg_try_advisory_xact_lock(%s) AS mine", [ANNOUNCING])["mine"]:
            return False
        rows = connection.execute(
            """SELECT v.* FROM lab.findings v JOIN store.finding f USING (id)
            WHERE (f.status = 'open' AND announced IS DISTINCT FROM 'open')
               OR (f.status = 'fixed' AND announced = 'open')
            ORDER BY id LIMIT %s""",
            [_FINDINGS_PER_MESSAGE],
        ).fetchall()
        if rows:
            post(url, _message([FindingRow.model_validate(row) for row in rows], public_url))
            connection.cursor().executemany(
                "UPDATE store.finding SET announced = %(status)s WHERE id = %(id)s", rows
            )
    return len(rows) == _FINDINGS_PER_MESSAGE


def announce(lab: Context) -> None:
    """Posts the findings that have opened or been fixed since the receiver last heard."""
    if lab.options.webhook:
        try:
            with lab.pool.connection() as connection:
                while _announce_some(connection, lab.options.webhook, lab.options.public_url):
                    pass
        except (LabFault, psycopg.Error) as error:
            log.warning("findings will be posted later: %s", error)
