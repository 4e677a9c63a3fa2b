"""Check the tools and the configuration, and say what to install."""

import argparse

from fieldlab.base import paths
from fieldlab.base.config import Config, load_config
from fieldlab.base.errors import LabFault
from fieldlab.base.sandbox import Limits
from fieldlab.base.tools import all_tools
from fieldlab.boards.driver import checked_boards
from fieldlab.record.regressions import Policy
from fieldlab.report.terminal import new_table, plain_console
from fieldlab.store.settings import server_settings
from fieldlab.unattended.nightly.settings import nightly_settings
from fieldlab.unattended.runner.loop import RunnerSettings

_NEEDED_FOR = {"run": "runs", "test": "./lab test", "full": "./lab test --full", "optional": "optional"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 3 if something that runs need is missing."


def _check_configuration(config: Config) -> None:
    checked_boards(config)
    server_settings(config)
    nightly_settings(config)
    config.section("regression", Policy)
    config.section("runner", RunnerSettings)
    config.section("sandbox", Limits)


def execute(arguments: argparse.Namespace) -> int:
    config = load_config()
    _check_configuration(config)

    table = new_table("package", "state", "needed for", "why")
    missing = []
    for tool in sorted(all_tools().values(), key=lambda tool: list(_NEEDED_FOR).index(tool.group)):
        is_present = tool.is_present()
        table.add_row(
            tool.package, "found" if is_present else "MISSING", _NEEDED_FOR[tool.group], tool.reason
        )
        if not is_present and tool.group == "run":
            missing.append(tool.package)
    plain_console().print(table)
    print(f"\nconfiguration: {config.path if config.path.exists() else 'none (the defaults)'}")
    print(f"build cache:   {paths.cache_directory()}\nstored runs:   {paths.data_directory()}\n")
    if missing:
        print(f"To install what runs need: sudo apt-get install {' '.join(missing)}")
        return LabFault.exit_status
    print("Everything that runs need is here.")
    return 0
