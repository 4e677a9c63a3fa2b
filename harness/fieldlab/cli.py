"""The command line. Only the chosen subcommand's module is imported, which keeps start-up short."""

import argparse
import ast
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from fieldlab import __version__
from fieldlab.base import paths
from fieldlab.base.errors import INTERRUPTED, FieldlabError, LabFault, unknown_name


def _command_names() -> list[str]:
    return sorted(path.stem for path in (paths.PACKAGE / "commands").glob("[a-z]*.py"))


def _overview() -> str:
    lines = ["usage: fieldlab COMMAND [--help] ...", "", "A benchmarking lab for prime-field arithmetic.", ""]
    for name in _command_names():
        source = (paths.PACKAGE / "commands" / f"{name}.py").read_text()
        lines.append(f"  {name:<10} {(ast.get_docstring(ast.parse(source)) or '').splitlines()[0]}")
    lines += ["", "Exit status: 0 all passed, 1 a variant failed, 2 bad usage or input, 3 a lab fault."]
    return "\n".join(lines)


def _with_flags_attached(words: Sequence[str]) -> list[str]:
    """argparse would take the value of `--cflags -O2` for an option of its own."""
    attached: list[str] = []
    for word in words:
        attached.append(f"{attached.pop()}={word}" if attached[-1:] == ["--cflags"] else word)
    return attached


def _dispatch(argv: Sequence[str]) -> int:
    if not argv:
        print(_overview(), file=sys.stderr)
        return 2
    name = argv[0]
    if name in ("-h", "--help", "--version"):
        print(f"fieldlab {__version__}" if name == "--version" else _overview())
        return 0
    if name not in _command_names():
        raise unknown_name("command", name, _command_names())
    # Imports leave no garbage, and looking for it would take a sixth of the start-up.
    gc.disable()
    command = importlib.import_module(f"fieldlab.commands.{name}")
    gc.freeze()
    gc.enable()
    parser = argparse.ArgumentParser(prog=f"fieldlab {name}", description=command.__doc__, allow_abbrev=False)
    command.configure(parser)
    return int(command.execute(parser.parse_args(_with_flags_attached(argv[1:]))))


def main(argv: Sequence[str] | None = None) -> int:
    # Termination unwinds like Ctrl-C, so that results are kept and children are ended.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an ASCII terminal must not cost a run its table
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv)
    except FieldlabError as error:
        print(f"fieldlab: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("fieldlab: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        print(f"fieldlab: {error}", file=sys.stderr)
        return LabFault.exit_status
    except Exception:
        # Python's own status for this is 1, which would blame a variant.
        sys.excepthook(*sys.exc_info())
        return LabFault.exit_status
