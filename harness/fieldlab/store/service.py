"""The harness's one door to the service's code. The web framework is slow, so it comes on demand."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from fieldlab.base.config import Config
from fieldlab.record.regressions import Policy
from fieldlab.store.settings import server_settings
from fieldlab_api import schema, tokens
from fieldlab_api.documents import Unacceptable, parse_record

if TYPE_CHECKING:
    import httpx
    from fastapi import FastAPI

    from fieldlab_api.context import Options
    from fieldlab_api.site import Written

__all__ = [
    "Unacceptable",
    "add_pages",
    "application",
    "parse_record",
    "post",
    "schema",
    "service_options",
    "tokens",
    "write_site",
]


def service_options(config: Config) -> "Options":
    from fieldlab_api.context import Options

    settings = server_settings(config)
    return Options(
        policy=config.section("regression", Policy),
        private_reads=settings.private_reads,
        webhook=settings.webhook,
        public_url=settings.public_url,
        max_bytes=settings.max_megabytes << 20,
    )


def application(url: str, options: "Options", *, is_served: bool) -> AbstractContextManager["FastAPI"]:
    """With its pages and its watch on findings if it `is_served`, and otherwise the API alone."""
    from fieldlab_api.app import embedded_app, served_app

    return served_app(url, options) if is_served else embedded_app(url, options)


def add_pages(app: "FastAPI") -> None:
    from fieldlab_api import pages

    pages.install(app)


def write_site(http: "httpx.Client", folder: Path, most_pages: int) -> "Written":
    from fieldlab_api import site

    return site.write_site(http, folder, most_pages)


def post(address: str, message: dict[str, object]) -> None:
    from fieldlab_api import webhook

    webhook.post(address, message)
