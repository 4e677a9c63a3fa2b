"""Take the queue's jobs for this machine's boards, and keep the nightly schedule."""

import argparse
import asyncio
import logging
import signal
import threading

from fieldlab.base.config import Config, load_config
from fieldlab.base.errors import pick
from fieldlab.boards.driver import driver_for
from fieldlab.boards.facts import load_boards
from fieldlab.run.profiles import all_profiles
from fieldlab.store import database_url
from fieldlab.unattended.queue.database import connect
from fieldlab.unattended.queue.health import runner_name
from fieldlab.unattended.runner.chores import Chores
from fieldlab.unattended.runner.loop import Runner, RunnerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--board",
        action="append",
        default=[],
        metavar="B",
        help="in place of [runner] boards; may be repeated",
    )
    parser.add_argument("--once", action="store_true", help="exit when no job is left to take")


def _boards(named: list[str], config: Config) -> list[str]:
    known = load_boards(config)
    usual = [name for name in all_profiles()["nightly"].boards if name in known]
    names = list(dict.fromkeys(named or [*usual, *(entry["name"] for entry in config.tables("board"))]))
    for name in names:
        driver_for(pick("board", name, known))
    return names


async def _work(runner: Runner, until_idle: bool) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await runner.work(stop, until_idle)


def execute(arguments: argparse.Namespace) -> int:
    config = load_config()
    settings = config.section("runner", RunnerSettings)
    boards = _boards(arguments.board or settings.boards, config)
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.ERROR)
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    log = logging.getLogger("fieldlab")
    log.setLevel(logging.INFO)
    with database_url(config) as url:
        chores, stop = Chores(url, config), threading.Event()
        with connect(url):
            log.info("%s takes jobs for %s", runner_name(), ", ".join(boards))
        if arguments.once:
            chores.do_all()
        else:
            chores.start(settings.lease_seconds / 2, stop)
        try:
            asyncio.run(_work(Runner(url, boards, settings), arguments.once))
        finally:
            stop.set()
        if arguments.once:
            chores.do_all()
    return 0
