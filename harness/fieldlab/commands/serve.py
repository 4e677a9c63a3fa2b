"""Serve the results: pages for a browser, and the API."""

import argparse
import contextlib
import dataclasses
import gc
import socket
import sys

from fieldlab.base.config import load_config
from fieldlab.base.errors import LabFault, UsageError
from fieldlab.store import Store, database_url
from fieldlab.store.service import application, service_options

DEFAULT_PORT = 8750
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, metavar="N", help=f"0 takes any free port ({DEFAULT_PORT})"
    )
    parser.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (127.0.0.1)")
    parser.add_argument("--private-reads", action="store_true", help="ask for a token for reading too")


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port < 65536:
        raise UsageError(f"--port: expected 0 to 65535, found {port}")
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (socket.gaierror, UnicodeError):
        raise UsageError(f"--host: {host!r} is not an address") from None
    # Unless the socket names its protocol, asyncio leaves Nagle's algorithm on, delaying answers by 40 ms.
    listener = socket.socket(family, kind, protocol)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except OSError as error:
        listener.close()
        raise LabFault(f"cannot listen on {host} port {port}: {error.strerror}. Try --port") from error
    return listener


def execute(arguments: argparse.Namespace) -> int:
    import uvicorn

    config = load_config()
    store, options = Store(config), service_options(config)
    if arguments.private_reads:
        options = dataclasses.replace(options, private_reads=True)
    with (
        _listen(arguments.host, arguments.port) as listener,
        database_url(config) as url,
        application(url, options, is_served=True) as app,
    ):
        if store.pending() and not store.settings.url:
            print(store.deliver(), file=sys.stderr)
        host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
        print(f"Serving on http://{host}:{listener.getsockname()[1]}/ (Ctrl-C stops it)", flush=True)
        settings = uvicorn.Config(
            app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=10
        )
        # A record is 100,000 objects with no cycles among them; collecting as it grows doubles its cost.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(settings).run([listener])
    return 0
