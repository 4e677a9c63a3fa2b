"""The emitted files as a whole: what goes in, the command that builds them, and a trial of that command."""

import dataclasses
import os
import shlex
import tempfile
import textwrap
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from fieldlab import __version__
from fieldlab.base import process
from fieldlab.base.errors import Unsupported, UsageError, VariantFailure
from fieldlab.boards.linux import cpu_facts
from fieldlab.build import languages
from fieldlab.build.image import INIT, accelerator_of, libraries_of
from fieldlab.build.layers import COMMON, Composition
from fieldlab.build.toolchain import BARE_CPP_FLAGS, COMPILE_SECONDS, Toolchain
from fieldlab.model.operations import Level
from fieldlab.model.oracle.representations.montgomery import Montgomery
from fieldlab.model.targets import native_target
from fieldlab.model.workloads.contract import FIELD
from fieldlab.studies.emit.selftest import selftest_files
from fieldlab.studies.emit.sources import SourceTree

FIELD_LEVELS = (Level.FP, Level.WIDE, Level.FP2)
_SELFTEST_SECONDS = 120


@dataclass(frozen=True)
class Package:
    composition: Composition
    files: dict[str, bytes]
    command: list[str]


def _cpu_features(composition: Composition) -> list[str]:
    lineage = composition.layers[0].variant.lineage
    return sorted({name for variant in lineage for name in variant.manifest.cpu_features})


def _narrowed(composition: Composition, groups: Collection[Level | str]) -> Composition:
    """To the field's operations, these groups and what was added, with all that they are built on."""
    manifests = {layer.variant.name: layer.variant.manifest for layer in composition.layers}
    contract, providers = composition.contract, composition.providers
    names = [
        group.value if isinstance(group, Level) else group for group in groups if group not in FIELD_LEVELS
    ]
    for name in names:
        members = [operation.name for operation in contract.named([name])]
        if not providers.keys() & members:
            reasons = dict.fromkeys(composition.missing[each] for each in members)
            raise Unsupported(f"there are no {name} operations: {'; '.join(reasons)}")
    asked = contract.named([FIELD, *names, *(workload.name for workload in contract.added)])
    wanted = [
        name for name, each in composition.operations.items() if each in asked or providers[name] != COMMON
    ]
    for name in wanted:
        owner = providers[name]
        needs = contract.operations[name].needs if owner == COMMON else manifests[owner].uses.get(name, [])
        wanted.extend(need for need in needs if need not in wanted)
    return dataclasses.replace(
        composition, providers={name: providers[name] for name in providers if name in wanted}
    )


def _command(composition: Composition, toolchain: Toolchain, tree: SourceTree) -> list[str]:
    sources = tree.compiled
    is_native = toolchain.target == native_target()
    command = ["gcc" if is_native else toolchain.program, *toolchain.machine_flags, f"-O{toolchain.opt}"]
    if any(not source.endswith(".c") for source in sources):
        command.append("-Wa,--noexecstack")
    command += ["-Iinclude", *sources, "test/selftest.c"]
    if not toolchain.has_os:
        sections = ["-ffunction-sections", "-fdata-sections"]
        if any(source.endswith(languages.CPP) for source in sources):
            sections += BARE_CPP_FLAGS
        return [*command, *sections, "-DFP_SELFTEST_NO_MAIN", "-nostdlib", "-r", "-o", "field.o"]
    libraries = [f"-l{name}" for name in libraries_of(composition, toolchain, tree.objects)]
    return [*command, *libraries, "-no-pie" if is_native else "-static", "-o", "selftest"]


def _readme(composition: Composition, command: list[str], headers: list[str], *, has_init: bool) -> str:
    field, representation = composition.field, composition.representation
    name = composition.layers[0].variant.name
    stored = "in the variant's own form"
    if isinstance(representation, Montgomery):
        stored = f"as x * 2^{representation.radix_bits} mod p, in {representation.describe_range()}"
    facts = [
        f"Add the files in `src/` to your build, put `include/` on the include path, and include "
        f"{', '.join(f'`<{header}>`' for header in headers)}, where each operation is described.",
        f"An element x takes {representation.size} bytes and is stored {stored}. "
        "`fp_decode` and `fp_encode` convert from and to little-endian bytes.",
    ]
    if has_init:
        facts.append("Call `fp_init()` once, before any other operation.")
    if features := _cpu_features(composition):
        facts.append(f"The CPU must have {', '.join(features)}. The code does not check.")
    if not composition.target.has_libc:
        facts.append("Your firmware supplies `memcpy` and `memset`.")
    if variable_time := [each for each in composition.providers if each in composition.variable_time]:
        facts.append(f"**Not constant-time:** {', '.join(variable_time)}.")
    schemes = dict.fromkeys(each.workload for each in composition.operations.values() if each.is_protocol)
    facts += filter(None, (composition.contract.workloads[scheme].manifest.notice for scheme in schemes))
    facts.append("Another compiler, or other flags, may change the timing behaviour of the C files.")

    owners: dict[str, list[str]] = {}
    for operation, owner in composition.providers.items():
        owners.setdefault(owner, []).append(operation)
    result = (
        "Then run `./selftest` on the target. It exits with 1 and names the operation if an answer is wrong."
        if Toolchain(composition.target).has_os
        else "Link `field.o` into your firmware and call `const char *fp_selftest(void)`. It returns NULL, "
        "or the name of the first operation that fails."
    )
    lines = [
        f"# {name} for {field.name} on {composition.target.name}\n",
        f"Arithmetic modulo p = `{field.formula}`, emitted by fieldlab {__version__}.\n",
        "## Build and test\n",
        f"In this folder:\n\n```sh\n{shlex.join(command)}\n```\n",
        textwrap.fill(result, 110) + "\n",
        "## Use\n",
        *(textwrap.fill(f"- {fact}", 110, subsequent_indent="  ", break_on_hyphens=False) for fact in facts),
        "\n| Folder | Operations |\n|---|---|",
        *(f"| `src/{owner}` | {', '.join(operations)} |" for owner, operations in owners.items()),
        "\nfieldlab's own files are under the Apache License 2.0. An added variant keeps its licence.\n",
    ]
    return "\n".join(lines)


def make_package(composition: Composition, levels: Collection[Level | str]) -> Package:
    if accelerator_of(composition):
        raise Unsupported(
            f"{composition.layers[0].variant.name} needs its accelerator; only software is emitted"
        )
    if absent := [name for name in ("fp_encode", "fp_decode") if name in composition.missing]:
        raise Unsupported(f"the self-test needs {absent[0]}: {composition.missing[absent[0]]}")
    composition, toolchain = _narrowed(composition, levels), Toolchain(composition.target)
    toolchain.require()
    headers = list(dict.fromkeys(each.header for each in composition.operations.values() if each.header))
    tree = SourceTree(composition, toolchain, headers)
    command, has_init = _command(composition, toolchain, tree), INIT in tree.symbols
    texts = tree.files | selftest_files(composition, headers[1:], has_init=has_init)
    texts["README.md"] = _readme(composition, command, headers, has_init=has_init)
    return Package(
        composition, {name: text.encode(errors="surrogateescape") for name, text in texts.items()}, command
    )


def _is_in_the_way(path: Path, content: bytes) -> bool:
    return os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content)


def check_destination(package: Package, folder: Path, *, force: bool) -> None:
    for path in (folder / name for name in package.files):
        if path.is_dir():
            raise UsageError(f"{path} is a folder, where a file must go")
        for parent in path.parents:
            if os.path.lexists(parent) and not parent.is_dir():
                raise UsageError(f"{parent} is not a folder")
    clashes = [name for name, content in package.files.items() if _is_in_the_way(folder / name, content)]
    if clashes and not force:
        raise UsageError(
            f"{folder} already holds different versions of {', '.join(sorted(clashes))}. "
            "Nothing was written; --force replaces them"
        )


def write(package: Package, folder: Path) -> None:
    for name, content in package.files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # a link is replaced, and what it points to is kept
        path.write_bytes(content)


def try_out(package: Package) -> bool:
    """Builds a copy with the documented command. Returns whether this machine could run the self-test too."""
    _, features = cpu_facts(Path("/proc/cpuinfo").read_text())
    composition = package.composition
    can_run = composition.target == native_target() and features.issuperset(_cpu_features(composition))
    with tempfile.TemporaryDirectory(prefix="fieldlab-emit-") as name:
        folder = Path(name)
        write(package, folder)
        steps = [("do not build", package.command, COMPILE_SECONDS)]
        if can_run:
            steps.append(("fail their self-test", [str(folder / "selftest")], _SELFTEST_SECONDS))
        for problem, command, seconds in steps:
            try:
                done = process.run(command, timeout=seconds, cwd=folder, env={"LC_ALL": "C"})
            except process.TimedOut as error:
                raise VariantFailure(f"the files {problem}, so none was written: {error}") from error
            if done.returncode:
                output = done.stdout.strip() or f"it ended with status {done.returncode}"
                raise VariantFailure(f"the files {problem}, so none was written:\n{output}")
    return can_run
