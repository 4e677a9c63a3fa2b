"""The [server] section of fieldlab.toml, and the environment variables that override it."""

import os
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from fieldlab.base.config import Config
from fieldlab.base.errors import UsageError
from fieldlab.base.tomlfile import Table, read_text, validate

_VARIABLES = {
    "url": "FIELDLAB_SERVER",
    "database": "FIELDLAB_DATABASE_URL",
    "private_reads": "FIELDLAB_PRIVATE_READS",
    "webhook": "FIELDLAB_WEBHOOK",
    "public_url": "FIELDLAB_PUBLIC_URL",
}
_BOOLEANS = {"1": True, "true": True, "0": False, "false": False}


def _web_address(text: str) -> str:
    parts = urlsplit(text)
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.port == 0
        or not text.isprintable()
    ):
        raise ValueError("expected an address that starts with http:// or https://")
    return text


WebAddress = Annotated[str, AfterValidator(_web_address)]


class ServerSettings(Table):
    url: WebAddress | None = None
    token_file: str | None = None
    database: Annotated[str, Field(min_length=1)] | None = None
    private_reads: bool = False
    webhook: WebAddress | None = None
    public_url: WebAddress | None = None
    max_megabytes: Annotated[int, Field(ge=1, le=1000)] = 64


def server_settings(config: Config) -> ServerSettings:
    settings = config.section("server", ServerSettings)
    for key, variable in _VARIABLES.items():
        if text := os.environ.get(variable):
            value = _BOOLEANS.get(text.lower(), text) if key == "private_reads" else text
            settings = validate(ServerSettings, {**settings.model_dump(), key: value}, variable)
    return settings


def read_token(config: Config, settings: ServerSettings) -> str:
    token, origin = os.environ.get("FIELDLAB_TOKEN", "").strip(), "FIELDLAB_TOKEN"
    if not token and settings.token_file:
        path = config.path.parent / Path(settings.token_file).expanduser()
        token, origin = read_text(path).strip(), str(path)
    if not (token.isascii() and token.isprintable()):
        raise UsageError(f"{origin}: expected one token, as `fieldlab token create` prints it")
    return token
