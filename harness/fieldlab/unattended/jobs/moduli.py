"""`fieldlab moduli search` on the queue, one shard a job."""

import itertools
from typing import Any

from pydantic import BaseModel

from fieldlab.base.config import Config
from fieldlab.base.errors import LabFault, unknown_name
from fieldlab.store import database_url
from fieldlab.studies.moduli.sharded import METHODS, OnShard, Search, searcher_for
from fieldlab.studies.moduli.space import read_space
from fieldlab.unattended.queue import database

_QUEUED_AT_ONCE = 256


class Arguments(BaseModel):
    primes: str
    bits: str
    method: str


def run(arguments: Arguments, board: str | None, config: Config) -> dict[str, Any]:
    if arguments.method not in METHODS:
        raise unknown_name("method", arguments.method, METHODS)
    search, _ = searcher_for(arguments.method)
    return {"found": [hex(m) for m in search(read_space(arguments.primes, arguments.bits))]}


def search_on_queue(search: Search, config: Config, method: str, on_shard: OnShard) -> None:
    pending = search.pending()
    with database_url(config) as url:
        while batch := list(itertools.islice(pending, _QUEUED_AT_ONCE)):
            queued = {}
            with database.connect(url) as connection, connection.transaction():
                for shard, size in batch:
                    arguments = Arguments(primes=shard.primes_text, bits=shard.bits_text, method=method)
                    queued[database.enqueue(connection, "moduli", arguments)] = shard, size
            try:
                for job in database.finished_jobs(url, list(queued)):
                    if job.status != "succeeded" or job.result is None:
                        raise LabFault(f"job {job.id} of the search {job.status}: {job.reason}")
                    shard, size = queued.pop(job.id)
                    search.checkpoint.add(shard, [int(m, 16) for m in job.result["found"]])
                    on_shard(size)
            finally:
                with database.connect(url) as connection:
                    for number in queued:
                        database.cancel(connection, number)
