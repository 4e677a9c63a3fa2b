"""Faults in x86-64 and Arm assembly: one for every instruction that consumes a carry or selects by one."""

import re
from collections.abc import Container, Iterator

from fieldlab.build.layers import Composition
from fieldlab.studies.mutation.mutant import FaultKind, Mutant

# Clears OF alone, stepping over the red zone. As bytes, so that it suits both syntaxes:
# lea rsp, [rsp - 128]; push rax; mov eax, 0; adox rax, rax; pop rax; lea rsp, [rsp + 128]
_CLEAR_OVERFLOW = ".byte " + ", ".join(
    f"{byte:#x}" for byte in bytes.fromhex("488d642480 50 b800000000 f3480f38f6c0 58 488da42480000000")
)
# The x86 instructions that leave both CF and OF alone.
_KEEPS_FLAGS = re.compile(r"mov|mulx|lea|push|pop|cmov|not|xchg|s[ah][lr]x|rorx|nop|v?p[a-z]")

# A comment that starts with this gives the bound which shows the instruction's carry to be always zero.
EQUIVALENT = "carry is zero:"


class _X86:
    """Follows which flags a logical instruction has just cleared: dropping those would change nothing."""

    def __init__(self) -> None:
        self._cleared: set[str] = set()

    def fault(self, mnemonic: str, line: str) -> tuple[FaultKind, str] | None:
        flag = "OF" if mnemonic.startswith("adox") else "CF"
        is_live = flag not in self._cleared
        if re.fullmatch("(xor|and|or|test)[lq]?", mnemonic):
            self._cleared = {"CF", "OF"}
        elif mnemonic.startswith(("adcx", "adox")):
            self._cleared.discard(flag)
        elif not _KEEPS_FLAGS.match(mnemonic):
            self._cleared = set()

        if mnemonic.startswith("cmov"):
            return "missing final subtraction", ""
        if is_live and mnemonic.startswith(("adc", "adox", "sbb")):
            kind: FaultKind = "dropped borrow" if mnemonic.startswith("sbb") else "dropped carry"
            return kind, f"{_CLEAR_OVERFLOW if flag == 'OF' else 'clc'}\n{line}"
        return None


class _Arm:
    def fault(self, mnemonic: str, line: str) -> tuple[FaultKind, str] | None:
        if mnemonic.startswith("adc"):
            return "dropped carry", line.replace("adc", "add", 1)
        if mnemonic.startswith("sbc"):
            return "dropped borrow", line.replace("sbc", "sub", 1)
        return None


def _mutants_of(name: str, text: str, rules: _X86 | _Arm, operations: Container[str]) -> Iterator[Mutant]:
    function = ""
    for number, match in enumerate(re.finditer("^.*$", text, re.MULTILINE), 1):
        line = match[0]
        if label := re.match(r"\s*([A-Za-z_]\w*):", line):
            function = label[1]
            continue
        mnemonic = re.match(r"\s*([a-z][a-z0-9]*)", line)
        fault = rules.fault(mnemonic[1], line) if mnemonic else None
        if fault and EQUIVALENT not in line:
            place = f"{name}:{number}, in {function}: {' '.join(line.split())}"
            yield Mutant(
                fault[0], name, match.span(), fault[1], place, (function,) if function in operations else ()
            )


def assembly_mutants(composition: Composition) -> Iterator[Mutant]:
    layer = composition.layers[0]
    known: dict[str, _X86 | _Arm] = {"x86-64": _X86(), "armv7": _Arm()}
    rules = known.get(composition.target.abi)
    for name in (*layer.generated.files, *layer.variant.manifest.sources):
        if rules and name.endswith((".S", ".s")):
            text = layer.generated.files.get(name) or (layer.variant.folder / name).read_text(
                errors="replace"
            )
            yield from _mutants_of(name, text, rules, composition.providers)
