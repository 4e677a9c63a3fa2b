"""Where the runner leans on Procrastinate."""

import asyncio

from fieldlab.unattended.jobs import check
from fieldlab.unattended.queue import database as queue
from fieldlab.unattended.runner.attempt import Outcome
from fieldlab.unattended.runner.loop import Runner, RunnerSettings


def test_of_two_runners_that_find_a_job_stalled_one_requeues_it(database):
    async def race():
        dead, first, second = runners = [Runner(database, ["host"], RunnerSettings()) for _ in range(3)]
        for runner in runners:
            await runner._connector.open_async()
            runner._worker = await runner._manager.register_worker()
        job, silent = await dead._fetch(), Outcome(status="setback", reason="silent")
        retry = first._manager.retry_job

        async def overtaken(*arguments, **options):
            await second._settle(job, silent)
            assert await second._fetch() is None
            await retry(*arguments, **options)

        first._manager.retry_job = overtaken
        try:
            await first._settle(job, silent)
        finally:
            for runner in runners:
                await runner._connector.close_async()

    with queue.connect(database) as connection:
        queue.enqueue(connection, "check", check.Arguments(commit="a" * 40, fields=[], ops=[]), "host")
        asyncio.run(race())
        assert [job.status for job in queue.jobs(connection)] == ["todo"]
        assert connection.execute("SELECT setbacks FROM outcome").fetchall() == [{"setbacks": 1}]
