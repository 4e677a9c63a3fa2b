"""The contract's headers as one source file must see them: with C linkage, and clear of its own names."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from fieldlab.base.cache import folder_of

# How gcc and clang object to a second declaration that differs from the first.
_CONFLICT = re.compile(
    r"error: .*(?:conflicting|redefinition|redeclared|follows non-static|ambiguating|and later 'static'"
    r"|different language linkage).*|note: (?:in expansion of|expanded from) macro.*"
)
# This one of clang's has the name only in the line of source that follows.
_OVERLOAD = re.compile(r"error: functions that differ only .*\n.*?(\w+) *\(")


def guarded(include: str, own_names: Collection[str], *, is_cpp: bool) -> str:
    """The line that includes a contract header, in a file where macros rename `own_names`."""
    lines = [include]
    for name in sorted(own_names):
        lines = [f'#pragma push_macro("{name}")', f"#undef {name}", *lines, f'#pragma pop_macro("{name}")']
    return "\n".join(['extern "C" {', *lines, "}"] if is_cpp else lines)


def contract_headers(include_dirs: Iterable[Path]) -> dict[str, Path]:
    return {
        f"fieldlab/{path.name}": path
        for folder in include_dirs
        for path in sorted(folder.glob("fieldlab/*.h"))
    }


def guarding_folder(include_dirs: Sequence[Path], own_names: Collection[str], *, is_cpp: bool) -> Path:
    """To come first on the include path."""
    return folder_of(
        {
            name: guarded(f"#include_next <{name}>", own_names, is_cpp=is_cpp) + "\n"
            for name in contract_headers(include_dirs)
        }
    )


def declared_in(headers: Iterable[Path]) -> set[str]:
    """The functions, among other words that a parenthesis follows."""
    return {name for path in headers for name in re.findall(r"(\w+)\(", path.read_text(errors="replace"))}


def conflicts(messages: str, include_dirs: Sequence[Path]) -> set[str]:
    """The contract's functions that a compiler's messages say a source declares differently."""
    # As 'name', or in C++ as 'void name(int)'.
    named = (re.search(r"'[^'(]*?(\w+)['(]", match[0]) for match in _CONFLICT.finditer(messages))
    names = {match[1] for match in named if match}.union(_OVERLOAD.findall(messages))
    return names & declared_in(contract_headers(include_dirs).values())
