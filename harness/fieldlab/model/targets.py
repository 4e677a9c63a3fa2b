"""Instruction sets, as listed in targets.toml."""

import platform
from functools import cache
from pathlib import Path

from fieldlab.base.errors import LabFault
from fieldlab.base.tomlfile import Table, read_toml


class Target(Table):
    name: str
    word_bits: int
    abi: str
    gnu_prefix: str
    packages: list[str]
    has_libc: bool = True
    flags: list[str]
    gcc_flags: list[str] = []
    clang_flags: list[str]
    saved_registers: list[str]


@cache
def all_targets() -> dict[str, Target]:
    entries = read_toml(Path(__file__).with_suffix(".toml"))
    return {name: Target(name=name, **entry) for name, entry in entries.items()}


def native_target() -> Target:
    name = {"x86_64": "x86-64"}.get(platform.machine(), platform.machine())
    if name not in all_targets():
        raise LabFault(f"the host board must be x86-64 or AArch64, and this machine is {name}")
    return all_targets()[name]
