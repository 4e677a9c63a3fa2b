"""The runner's loop. It drives Procrastinate's job manager itself, in place of its worker, so that a job
outlasts a restart of the database, a job that was given to another runner stops, and an offline board's
jobs stay in the queue for whoever can take them."""

import asyncio
import contextlib
import logging
import shutil
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import procrastinate
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from psycopg.types.json import Jsonb
from pydantic import Field

from fieldlab.base import paths
from fieldlab.base.tomlfile import Table
from fieldlab.unattended.queue.database import ANY_RUNNER, CONNECTION_OPTIONS, board_of, queue_of
from fieldlab.unattended.queue.health import runner_name
from fieldlab.unattended.queue.lifeline import supervised
from fieldlab.unattended.runner.attempt import ORDER, OUTCOME, Order, Outcome

MAX_SETBACKS = 5
ALIVE = "runner.alive"  # touched at every heartbeat, for health checks
_RECONNECT_SECONDS = 5  # how long a runner may wait for a connection that never comes
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)  # a retry that is due by any clock

log = logging.getLogger("fieldlab")


class RunnerSettings(Table):
    """[runner] of fieldlab.toml."""

    boards: list[str] = []
    parallel: Annotated[int, Field(ge=1, le=64)] = 1
    lease_seconds: Annotated[int, Field(ge=2, le=3600)] = 30
    retry_seconds: Annotated[int, Field(ge=1, le=86_400)] = 300
    job_hours: Annotated[float, Field(gt=0, le=1000)] = 12
    cache_days: Annotated[int, Field(ge=0, le=36_500)] = 30


class Attempt:
    def __init__(self, job: Job, folder: Path) -> None:
        self.job, self.started, self._folder = job, time.monotonic(), folder
        self._resources = contextlib.ExitStack()
        folder.mkdir(parents=True, exist_ok=True)
        self._resources.callback(shutil.rmtree, folder, ignore_errors=True)
        (folder / OUTCOME).unlink(missing_ok=True)
        order = Order(kind=job.task_name, board=board_of(job.queue), arguments=job.task_kwargs)
        (folder / ORDER).write_text(order.model_dump_json())
        self._child = self._resources.enter_context(supervised("fieldlab.unattended.runner.attempt", folder))

    def outcome(self) -> Outcome | None:
        if self._child.poll() is None:
            return None
        try:
            return Outcome.model_validate_json((self._folder / OUTCOME).read_text())
        except (OSError, ValueError):
            return Outcome(status="setback", reason=f"its process ended with status {self._child.returncode}")

    def close(self) -> None:
        self._resources.close()


class Runner:
    def __init__(self, url: str, boards: Sequence[str], settings: RunnerSettings) -> None:
        self._settings, self._queues = settings, [*map(queue_of, boards), ANY_RUNNER]
        self._connector = procrastinate.PsycopgConnector(
            conninfo=url,
            kwargs=CONNECTION_OPTIONS,
            min_size=1,
            max_size=1,
            timeout=_RECONNECT_SECONDS,
            reconnect_timeout=_RECONNECT_SECONDS,
        )
        self._manager = procrastinate.App(connector=self._connector).job_manager
        self._worker = 0
        self._attempts: dict[int, Attempt] = {}
        self._resting_until: dict[str, float] = {}
        self._connected_since: float | None = None
        self._last_heartbeat = time.monotonic()

    async def work(self, stop: asyncio.Event, until_idle: bool = False) -> None:
        """On `stop`, running jobs go back to the queue."""
        await self._connector.open_async()
        try:
            while not stop.is_set():
                try:
                    await self._tick()
                    if until_idle and not self._attempts:
                        break
                except ConnectorException as error:
                    if self._connected_since is not None:
                        log.warning("the queue is out of reach; running jobs go on: %s", error.__cause__)
                    self._connected_since = None
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), min(2, self._settings.lease_seconds / 10))
        finally:
            await self._retire()

    async def _retire(self) -> None:
        ended = [(attempt.job, attempt.outcome()) for attempt in self._attempts.values()]
        for attempt in self._attempts.values():
            attempt.close()
        with contextlib.suppress(ConnectorException):
            mine = {job.id for job in await self._my_jobs()}
            for job, outcome in ended:
                if job.id in mine:
                    await self._settle(
                        job, outcome or Outcome(status="returned", reason="its runner stopped")
                    )
            await self._manager.unregister_worker(self._worker)
        await self._connector.close_async()

    async def _my_jobs(self) -> list[Job]:
        return list(await self._manager.list_jobs_async(status="doing", worker_id=self._worker))

    async def _tick(self) -> None:
        self._worker = self._worker or await self._manager.register_worker()
        await self._manager.update_heartbeat(self._worker)
        (paths.data_directory() / ALIVE).touch()
        now, lease = time.monotonic(), self._settings.lease_seconds
        # The pool can sit out a short outage without an error. Then only our own late heartbeat shows it.
        if self._connected_since is None or now - self._last_heartbeat > lease:
            self._connected_since = now
        self._last_heartbeat = now
        await self._follow_attempts()
        # After an outage every heartbeat is stale, so the others get time to reconnect and one lease more.
        if now - self._connected_since >= _RECONNECT_SECONDS + lease:
            stalled = await self._manager.get_stalled_jobs(seconds_since_heartbeat=lease)
            for job in stalled:
                await self._settle(job, Outcome(status="setback", reason="its runner fell silent"))
        while len(self._attempts) < self._settings.parallel and (fetched := await self._fetch()):
            assert fetched.id is not None
            log.info("job %d: %s on %s started", fetched.id, fetched.task_name, fetched.queue)
            folder = paths.data_directory() / "attempts" / f"{fetched.id}-{self._worker}"
            self._attempts[fetched.id] = Attempt(fetched, folder)

    async def _fetch(self) -> Job | None:
        queues = [queue for queue in self._queues if time.monotonic() >= self._resting_until.get(queue, 0)]
        return await self._manager.fetch_job(queues, self._worker) if queues else None

    async def _follow_attempts(self) -> None:
        mine = {job.id: job for job in await self._my_jobs()}
        for number, job in mine.items():
            if number not in self._attempts:
                await self._settle(job, Outcome(status="returned", reason="the database's answer was lost"))
        for number, attempt in list(self._attempts.items()):
            outcome, hours = attempt.outcome(), self._settings.job_hours
            if outcome is None and time.monotonic() - attempt.started > 3600 * hours:
                outcome = Outcome(status="failed", reason=f"it did not finish within {hours:g} hours")
            if number not in mine:
                log.warning("job %d: no longer this runner's, so it is stopped", number)
            elif outcome is None:
                continue
            else:
                if outcome.status in ("offline", "setback"):
                    self._resting_until[attempt.job.queue] = time.monotonic() + self._settings.retry_seconds
                await self._settle(attempt.job, outcome)
            await asyncio.to_thread(self._attempts.pop(number).close)

    async def _settle(self, job: Job, outcome: Outcome) -> None:
        """Does nothing if the job has meanwhile passed to another runner. Procrastinate finishes or retries
        a job whoever holds it, so of the runners that find it stalled, one first makes it its own."""
        rows = await self._connector.execute_query_all_async(
            """WITH taken AS (
                UPDATE procrastinate_jobs SET worker_id = %(me)s
                WHERE id = %(job)s AND status = 'doing' AND worker_id IS NOT DISTINCT FROM %(worker)s::bigint
                RETURNING id
            ) INSERT INTO outcome SELECT id, %(runner)s, %(result)s, %(reason)s, %(setbacks)s FROM taken
            ON CONFLICT (job) DO UPDATE SET runner = excluded.runner, result = excluded.result,
                reason = excluded.reason, setbacks = outcome.setbacks + excluded.setbacks
            RETURNING setbacks""",
            job=job.id,
            worker=job.worker_id,
            me=self._worker,
            runner=runner_name(),
            result=Jsonb(outcome.result),
            reason=outcome.reason,
            setbacks=int(outcome.status == "setback"),
        )
        if not rows:
            return
        if outcome.status == "done":
            await self._manager.finish_job(job, Status.SUCCEEDED, delete_job=False)
            log.info("job %s: done", job.id)
        elif outcome.status == "failed" or rows[0]["setbacks"] >= MAX_SETBACKS:
            await self._manager.finish_job(job, Status.FAILED, delete_job=False)
            log.error("job %s: failed: %s", job.id, outcome.reason)
        else:
            await self._manager.retry_job(job, retry_at=_LONG_AGO)
            log.warning("job %s: back in the queue: %s", job.id, outcome.reason)
