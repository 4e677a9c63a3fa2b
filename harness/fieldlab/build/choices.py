"""A user's choice of compiler and flags, checked before any work starts."""

import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from fieldlab.base.errors import LabFault, Unsupported, UsageError, shorten, unknown_name
from fieldlab.build.toolchain import COMPILERS, Toolchain, family_of
from fieldlab.model.targets import all_targets

# A record's line holds 512 characters, with the compiler's version or the target's own flags.
_MOST_CHARACTERS = 400
_REFUSED_FLAGS = {
    "-flto": "operations are compiled and linked apart",
    "-fsanitize=": "`kat` runs the sanitizers itself",
    "-fprofile-": "the image has no run-time for it",
    "--coverage": "the image has no run-time for it",
    "@": "the record could not say which flags were used",
}
_OUTPUT_FLAGS = ("-o", "-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-pg")


def compiler_named(text: str) -> str:
    """As it goes into the record: a name as it is, and a path made absolute."""
    if text in COMPILERS:
        return text
    name = str(Path(text).expanduser().absolute()) if "/" in text else text
    if len(name) > _MOST_CHARACTERS or len(name.split()) != 1 or not name.isprintable():
        raise UsageError(f"--compiler: expected a name, or a path without spaces, found {shorten(text)!r}")
    programs = (Toolchain(target, name).program for target in all_targets().values())
    program = next(filter(shutil.which, programs), None)
    if program is None and "/" in name:
        raise UsageError(f"--compiler: there is no program {name}")
    if program is None:
        raise UsageError(f"{unknown_name('compiler', name, COMPILERS)}, or any of them by its name or path")
    if family_of(program) is None:
        raise UsageError(f"--compiler: {name} is neither gcc nor clang")
    return name


def cflags_from(texts: Iterable[str]) -> tuple[str, ...]:
    """Each text is split as a shell would split it."""
    try:
        flags = [flag for text in texts for flag in shlex.split(text)]
    except ValueError as error:
        raise UsageError(f"--cflags: {error}") from error
    if len(shlex.join(flags)) > _MOST_CHARACTERS or not "".join(flags).isprintable():
        raise UsageError(f"--cflags: expected at most {_MOST_CHARACTERS} printable characters")
    for flag in flags:
        reason = next((why for start, why in _REFUSED_FLAGS.items() if flag.startswith(start)), None)
        if reason or flag in _OUTPUT_FLAGS:
            raise UsageError(f"--cflags cannot have {flag}: {reason or 'the lab needs plain object files'}")
    # Sources are compiled in their own folders.
    return tuple(
        f"-I{Path(flag[2:]).absolute()}" if flag.startswith("-I") and flag[2:] else flag for flag in flags
    )


def require_some(toolchains: Iterable[Toolchain]) -> None:
    """A choice that suits only some boards skips the others. One that suits none is a slip."""
    reasons = []
    for toolchain in toolchains:
        try:
            toolchain.require()
        except Unsupported as reason:
            reasons.append(str(reason))
            continue
        except LabFault:
            pass  # its jobs will say what is missing
        return
    if reasons:
        raise UsageError("; ".join(dict.fromkeys(reasons)))


def cflags_in(recorded_flags: str) -> str:
    """What --cflags added to the flags in a record."""
    _, *flags = shlex.split(recorded_flags) or [""]
    own = (target.flags for target in all_targets().values() if flags[: len(target.flags)] == target.flags)
    return shlex.join(flags[max(map(len, own), default=0) :])
