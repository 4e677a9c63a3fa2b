"""A composition's sources, rewritten so that all of them compile with the same flags."""

import itertools
import re
from collections.abc import Hashable
from pathlib import Path, PurePosixPath

from fieldlab.base import paths
from fieldlab.build import contract, languages
from fieldlab.build.layers import COMMON, Composition
from fieldlab.build.objects import Compiled, compile_all
from fieldlab.build.toolchain import Toolchain
from fieldlab.build.units import Unit, contract_dirs

_INCLUDE = re.compile(
    r'^([ \t]*(?:#[ \t]*include|\.include|\.incbin)[ \t]*)(["<])([^">\n]+)[">]', re.MULTILINE
)
_DERIVED_BLOCK = re.compile(r"^#ifdef (FP_DERIVE_\w+)\n((?:(?!#).*\n)*)#endif\n", re.MULTILINE)
# A function as clang-format lays it out, with the comment above it.
_DEFINITION = (
    r"^(?:/\*(?:(?!\*/)[\s\S])*\*/\n)?{prefix}[^(;#\n]*\b({name})\([^;{{]*\) \{{\n(?:(?: .*)?\n)*\}}\n"
)


def _read(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")


def _without_functions(text: str, names: list[str]) -> tuple[str, list[str]]:
    """Also drops the static functions that only these used. Returns the names that it could not find."""
    left = []
    for name in names:
        text, count = re.subn(_DEFINITION.format(prefix=r"\w", name=name), "", text, flags=re.MULTILINE)
        if count == 0:
            left.append(name)

    def keep_if_used(match: re.Match[str]) -> str:
        return match[0] if len(re.findall(rf"\b{match[1]}\b", match.string)) > 1 else ""

    static = re.compile(_DEFINITION.format(prefix="static", name=r"\w+"), re.MULTILINE)
    while len(left) < len(names) and (shorter := static.sub(keep_if_used, text)) != text:
        text = shorter
    return text, left


def _giving_way(unit: Unit, text: str, shadowed: list[str]) -> str:
    """Replaced operations are cut from the lab's own C, whose layout is known. Elsewhere they become weak."""
    if unit.source.suffix not in languages.C_FAMILY:
        for name in shadowed:
            text, count = re.subn(rf"\.globa?l(\s+{name})(?=\s*$)", r".weak\1", text, flags=re.MULTILINE)
            if count == 0:
                text += f"\n.weak {name}\n"
        return text
    if unit.layer and unit.layer.variant.added_from is None:
        text, shadowed = _without_functions(text, shadowed)
    return "".join(f"#pragma weak {name} /* another file replaces it */\n" for name in shadowed) + text


def _renaming(each: Compiled, text: str) -> str:
    """Assembly has names that the preprocessor does not reach: in `.s` files, and through `.include`."""
    if not each.renamed or each.unit.source.suffix in languages.C_FAMILY:
        return text
    names = "|".join(map(re.escape, each.renamed))
    return re.sub(
        rf'"[^"\n]*"|<[\w/.]+>|\b({names})\b', lambda match: each.renamed.get(match[1], match[0]), text
    )


def _with_defines(each: Compiled, text: str) -> str:
    unit = each.unit
    defines = unit.defines | each.renamed if unit.source.suffix != ".s" else {}
    if unit.layer is None:
        text = _DERIVED_BLOCK.sub(lambda match: match[2] if match[1] in defines else "", text)
        text = re.sub(r"\s+FP_DERIVE_<operation> is defined for each one needed\.", "", text)
        defines = {name: value for name, value in defines.items() if re.search(rf"\b{name}\b", text)}
    return "".join(f"#define {name} {value}\n" for name, value in defines.items()) + text


class SourceTree:
    """include/ holds the contract, and src/ a folder for each variant of the lineage."""

    def __init__(self, composition: Composition, toolchain: Toolchain, headers: list[str]) -> None:
        """`headers` are those of the contract that users get, whether or not a source includes them."""
        self.files: dict[str, str] = {}
        self.compiled: list[str] = []
        self.symbols: set[str] = set()
        self._toolchain = toolchain
        self._names: dict[Hashable, str] = {}
        self._contract_dirs = contract_dirs(composition)
        for header in headers:
            self._add_contract_header(header)
        self.objects = compile_all(composition, toolchain)
        for each in self.objects:
            self._add_unit(each)

    def _add_contract_header(self, name: str) -> bool:
        path = next((folder / name for folder in self._contract_dirs if (folder / name).is_file()), None)
        if path is None or not name.startswith("fieldlab/") or ".." in name:
            return False
        if f"include/{name}" not in self.files:
            self.files[f"include/{name}"] = text = _read(path)
            for match in _INCLUDE.finditer(text):
                self._add_contract_header(match[3])
        return True

    def _add_unit(self, each: Compiled) -> None:
        unit, defined = each.unit, each.defined
        if defined <= set(unit.shadowed):
            return
        self.symbols |= defined
        if unit.source.suffix in (*languages.PREBUILT, *languages.NASM):
            # One gcc command must build the package, so these go in as the object that the lab measured.
            name = self._new_name(unit, f"{unit.source.stem}.o")
            self.files[name] = _read(each.path)
        else:
            original = _read(unit.source)
            text = _giving_way(unit, _renaming(each, original), sorted(defined.intersection(unit.shadowed)))
            text = _with_defines(each, text)
            if text != original:
                text = re.sub(r"\n{3,}", "\n\n", text).rstrip("\n") + "\n"
            name = self._new_name(unit, unit.source.name)
            self.files[name] = self._with_local_includes(each, unit.source, text)
        self.compiled.append(name)

    def _new_name(self, unit: Unit, wanted: str) -> str:
        folder, path = f"src/{unit.layer.variant.name if unit.layer else COMMON}", PurePosixPath(wanted)
        numbered = (f"{folder}/{path.stem}-{number}{path.suffix}" for number in itertools.count(2))
        name = next(
            name for name in itertools.chain([f"{folder}/{wanted}"], numbered) if name not in self.files
        )
        self.files[name] = ""
        return name

    def _with_local_includes(self, each: Compiled, path: Path, text: str) -> str:
        """Copies what the text includes, other than system headers, into the unit's folder."""
        unit, is_cpp = each.unit, each.unit.source.suffix in languages.CPP
        search = list(unit.include_dirs)
        if not self._toolchain.target.has_libc:
            search.append(paths.AGENT / "freestanding")

        def replace(match: re.Match[str]) -> str:
            directive, quote, name = match.groups()
            if self._add_contract_header(name):
                guarded = contract.guarded(match[0], each.redeclared, is_cpp=is_cpp)
                return guarded if guarded == match[0] else f"{guarded}\n"
            folders = [path.parent, *search] if quote == '"' else search
            found = next(((folder / name).resolve() for folder in folders if (folder / name).is_file()), None)
            if found is None:
                return match[0]
            owner, content = unit.layer.variant.name if unit.layer else COMMON, _read(found)
            key = owner, found, is_cpp, each.redeclared, _renaming(each, content)
            if key not in self._names:
                # An included source must not look like one to compile.
                wanted = f"{found.name}.inc" if found.suffix in languages.TEXTS else found.name
                self._names[key] = self._new_name(unit, wanted)
                is_data = "incbin" in directive
                self.files[self._names[key]] = (
                    content if is_data else self._with_local_includes(each, found, _renaming(each, content))
                )
            # The preprocessor looks beside the including file, and the assembler in the working folder.
            copy = self._names[key]
            return f'{directive}"{PurePosixPath(copy).name if "#" in directive else copy}"'

        return _INCLUDE.sub(replace, text)
