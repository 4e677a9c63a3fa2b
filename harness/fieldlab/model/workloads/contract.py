"""The contract: the operations of all the workloads that a variant is built with."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from fieldlab.base import paths
from fieldlab.base.errors import UsageError, unknown_name
from fieldlab.base.sandbox import Sandbox
from fieldlab.base.tomlfile import folders_with
from fieldlab.model.operations import Level, Operation
from fieldlab.model.workloads.apart import DefinitionsApart
from fieldlab.model.workloads.code import Code
from fieldlab.model.workloads.definitions import Definitions
from fieldlab.model.workloads.manifest import MANIFEST, read_manifest
from fieldlab.model.workloads.workload import Workload, operations_of, oracle_digest

FIELD = "field"  # the workload that all others are written over
_RESERVED = {"all", "image", "fp_init", "main", *(level.value for level in Level)}


class Contract:
    def __init__(self, workloads: Iterable[Workload]) -> None:
        self.workloads: dict[str, Workload] = {}
        owners: dict[str, Path] = {}
        for workload in workloads:
            path = workload.folder / MANIFEST
            if (other := self.workloads.setdefault(workload.name, workload)) is not workload:
                raise UsageError(
                    f"{workload.folder}: there is already a workload of this name, in {other.folder}"
                )
            for name in (entry.name for entry in workload.manifest.operation):
                if name in owners or name in _RESERVED:
                    taken = f"already defined in {owners[name]}" if name in owners else "reserved"
                    raise UsageError(f"{path}: key 'name': '{name}' is {taken}")
                owners[name] = path
        self.operations: dict[str, Operation] = {}
        for workload in self.workloads.values():
            self.operations |= operations_of(workload, self.operations, list(owners))

    @property
    def added(self) -> list[Workload]:
        return [workload for workload in self.workloads.values() if workload.added_from]

    @property
    def include_dirs(self) -> list[Path]:
        return [folder for workload in self.workloads.values() for folder in workload.include_dirs]

    def named(self, names: Iterable[str]) -> list[Operation]:
        """In the contract's order. A name is an operation's, or stands for all those of a level (`fp2`), of a
        workload, of one level in a workload (`field:fp2`), or for "all"."""
        groups: dict[str, set[str]] = {level.value: set() for level in Level}
        for each in self.operations.values():
            for group in ("all", each.level.value, each.workload, f"{each.workload}:{each.level.value}"):
                groups.setdefault(group, set()).add(each.name)
        chosen: set[str] = set()
        for name in names:
            if name not in self.operations and name not in groups:
                raise unknown_name(
                    "operation", name, [*self.operations, *(key for key in groups if ":" not in key)]
                )
            chosen |= {name} if name in self.operations else groups[name]
        return [operation for name, operation in self.operations.items() if name in chosen]

    def suite_for(self, operation: Operation) -> str | None:
        """The suite that checks a protocol by default."""
        answers = self.workloads[operation.workload].manifest.known_answers
        return answers.suite if answers and operation.is_protocol else None


def _folders(folder: Path) -> list[Path]:
    return sorted(folders_with(MANIFEST, folder), key=lambda each: each.name != FIELD)


@cache
def own_contract() -> Contract:
    workloads = []
    for folder in _folders(paths.WORKLOADS):
        manifest = read_manifest(folder)
        definitions = Definitions(folder, manifest, f"fieldlab.workload.{folder.name}")
        workloads.append(Workload(folder, manifest, Code(folder, manifest, definitions, is_own=True)))
    return Contract(workloads)


def _load(folder: Path, added_from: Path | None, confinement: Sandbox | None) -> Workload:
    """A copy of the lab's own Python is not run: the lab's own answers in its place."""
    manifest, own = read_manifest(folder), own_contract().workloads.get(folder.name)
    if own and oracle_digest(folder) == oracle_digest(own.folder):
        return Workload(folder, manifest, own.code, added_from)
    code = Code(folder, manifest, DefinitionsApart(folder, confinement), is_own=False)
    return Workload(folder, manifest, code, added_from)


def load_contract(
    added: Iterable[Path] = (), base: Path = paths.WORKLOADS, confinement: Sandbox | None = None
) -> Contract:
    """The workloads in `base`, which may be another checkout's, then those of each added folder."""
    origins = {each: folder for folder in added for each in _folders(folder)}
    if base == paths.WORKLOADS:
        workloads = list(own_contract().workloads.values())
        origins = {each: folder for each, folder in origins.items() if each.parent != base}
        if not origins:
            return own_contract()
    else:
        workloads = [_load(folder, None, confinement) for folder in _folders(base)]
    return Contract([*workloads, *(_load(each, folder, confinement) for each, folder in origins.items())])


def workloads_among(variant_folders: Iterable[Path]) -> list[Path]:
    """A folder of variants brings the workloads in its `workloads/` along."""
    candidates = (folder / "workloads" for folder in variant_folders)
    return [folder for folder in candidates if any(folder.glob(f"*/{MANIFEST}"))]


OPERATIONS = own_contract().operations
operations_named = own_contract().named
