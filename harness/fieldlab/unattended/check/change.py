"""Which variants a change affects, and what they were at the merge base."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from fieldlab.base import git, paths
from fieldlab.base.cache import digest, file_digest
from fieldlab.base.errors import UsageError, shorten
from fieldlab.base.tomlfile import read_toml, validate
from fieldlab.build.layers import Derivation
from fieldlab.build.variants import MANIFEST, Variant, load_variants, substance
from fieldlab.unattended.check.submission import Tree, admit

_DEFAULT_BASES = ("upstream/HEAD", "upstream/main", "origin/HEAD", "origin/main", "main", "master")


@dataclass(frozen=True)
class Side:
    """The submitted variants on one side of a change."""

    tree: Tree
    variants: dict[str, Variant]


@dataclass
class Change:
    after: Side
    before: Side | None = None
    commit: str = ""
    merge_base: str = ""
    affected: list[Variant] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)  # variants whose own manifest or files differ
    touches_common: bool = False
    notes: list[str] = field(default_factory=list)


def _is_impls(folder: Path) -> bool:
    return (folder / "common" / "derived.toml").is_file()


def _load(root: Path) -> Side:
    """A checkout's impls/ stands alone. Any other folder adds to the lab's variants."""
    tree = admit(root)
    if _is_impls(root):
        listing = root / "common" / "derived.toml"
        for name, entry in read_toml(listing).items():
            for source in validate(Derivation, entry, f"{listing}: {name}").sources:
                tree.require_inside(listing.parent / source, f"{listing}: {source!r}")
        variants = load_variants(impls=root)
    else:
        variants = {name: each for name, each in load_variants([root]).items() if each.added_from}
    for variant in variants.values():
        tree.require_own_files(variant)
    return Side(tree, variants)


def _content(path: Path) -> str:
    """Of a file or a folder, without what cannot change a build."""
    files = [path] if path.is_file() else sorted(path.rglob("*"))
    named = ((each, each.relative_to(path)) for each in files if each.is_file())
    return digest(
        [
            (name, file_digest(each))
            for each, name in named
            if each.name != MANIFEST
            and each.suffix != ".md"
            and not any(part.startswith((".", "__pycache__")) for part in name.parts)
        ]
    )


def _own_content(variant: Variant) -> str:
    files = (".", *variant.manifest.files)
    return digest(substance(variant), [_content(variant.folder / name) for name in files])


def _shared_content(side: Side) -> list[str]:
    """Of the folders of impls/ that hold no variant."""
    folders = sorted(each for each in side.tree.root.glob("[!._]*/") if not (each / MANIFEST).exists())
    return [_content(folder) for folder in folders if _is_impls(side.tree.root)]


def _merge_base(root: Path, base: str | None) -> str | None:
    if base is None:
        tip = next(filter(None, (git.commit_named(root, name) for name in _DEFAULT_BASES)), None)
        return tip and git.ask(root, "merge-base", tip, "HEAD")
    tip = git.commit_named(root, base)
    if tip is None:
        raise UsageError(f"--base: git knows no commit {shorten(base)!r} in {root}")
    if commit := git.ask(root, "merge-base", tip, "HEAD"):
        return commit
    raise UsageError(f"--base: {shorten(base)!r} and HEAD share no commit; a shallow clone may lack it")


def _find_before(change: Change, base: str | None) -> None:
    root = change.after.tree.root
    change.merge_base = _merge_base(root, base) or ""
    if not change.merge_base:
        change.notes.append("There is no merge base: this is not a git repository with a main branch.")
        if root == paths.IMPLS:
            change.before = change.after
        elif _is_impls(root):
            change.before = _load(paths.IMPLS)
            change.notes.append("The lab's own variants stand in for it.")
    elif (old := git.folder_at(root, change.merge_base)) and (
        (old / MANIFEST).exists() or any(old.glob(f"*/{MANIFEST}"))
    ):
        try:
            change.before = _load(old)
        except UsageError as error:
            change.notes.append(f"The variants at the merge base cannot be read: {error}")


def _root_of(folder: Path) -> Path:
    if (folder / "impls").is_symlink():
        raise UsageError(f"{folder / 'impls'} is a link, and must be a folder")
    return next((each for each in (folder / "impls", folder.parent) if _is_impls(each)), folder)


def examine(folder: Path, base: str | None = None) -> Change:
    """`folder` is a checkout of the lab, a folder of variants, or one variant's, which is always checked."""
    if not folder.is_dir():
        raise UsageError(f"{folder}: no such folder")
    folder = Path(os.path.realpath(folder))
    root = _root_of(folder)
    if not (root / MANIFEST).exists() and not any(root.glob(f"*/{MANIFEST}")):
        raise UsageError(f"{folder}: no {MANIFEST} in this folder or in the folders directly inside it")
    change = Change(_load(root), commit=git.commit_named(root, "HEAD") or "")
    _find_before(change, base)

    now, before = change.after.variants, change.before.variants if change.before else {}
    change.changed = {
        name for name in now if name not in before or _own_content(now[name]) != _own_content(before[name])
    }
    if change.before and _shared_content(change.before) != _shared_content(change.after):
        change.touches_common = True
        change.notes.append(
            "Code that all variants share has changed: c-ref and the best ones stand for all."
        )
    if _is_impls(root) and root != paths.IMPLS:
        change.notes.append("Only impls/ is taken from the change. The harness and the boards are the lab's.")
    if removed := sorted(set(before) - set(now)):
        change.notes.append(f"Removed: {', '.join(removed)}.")

    def is_affected(variant: Variant) -> bool:
        if folder != root.parent and (folder / MANIFEST).exists():
            return variant.folder == folder
        stands_for_all = variant.name == "c-ref" or bool(variant.manifest.best_on)
        builds_on_a_change = any(each.name in change.changed for each in variant.lineage)
        return builds_on_a_change or (change.touches_common and stands_for_all)

    if change.before is change.after:
        change.before = None
    change.affected = list(filter(is_affected, now.values()))
    if not change.affected:
        change.notes.append("No variant is affected. To check one anyway, name its folder.")
    return change
