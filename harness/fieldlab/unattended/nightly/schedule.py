"""Queueing nights. Every runner keeps the schedule, and the database lets one of them win."""

from datetime import UTC, datetime
from uuid import UUID, uuid4

from croniter import croniter

from fieldlab.unattended.nightly.checkout import tip_of_branch
from fieldlab.unattended.nightly.settings import NightlySettings
from fieldlab.unattended.nightly.share import Arguments
from fieldlab.unattended.queue.database import Connection, enqueue


def queue_night(
    connection: Connection, settings: NightlySettings, due: datetime | None = None
) -> UUID | None:
    """One job for each board, all on the branch's present commit. None if that night is already queued."""
    night = Arguments(night=uuid4(), commit=tip_of_branch(settings))
    with connection.transaction():
        insertion = "INSERT INTO night (id, due, commit) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING"
        if not connection.execute(insertion, [night.night, due, night.commit]).rowcount:
            return None
        jobs = [enqueue(connection, "nightly", night, board) for board in settings.chosen_boards]
        connection.execute("UPDATE night SET jobs = %s WHERE id = %s", [jobs, night.night])
    return night.night


def queue_due_night(connection: Connection, settings: NightlySettings, now: datetime) -> UUID | None:
    """The latest night that is due, however late. It stands for any before it that were missed too."""
    due = croniter(settings.schedule, now.astimezone(UTC)).get_prev(datetime)
    if connection.execute("SELECT FROM night WHERE due >= %s", [due]).fetchone() is not None:
        return None
    return queue_night(connection, settings, due)
