"""What depends on what in NEON, read from the disassembly.

P-code cannot serve: its VMLAL forgets the accumulator and its VTRN one result.
"""

import re
from collections.abc import Mapping
from functools import cache

import capstone

from fieldlab.machine.taint.steps import NOTHING, CannotFollow, Code, Place, Steps, constant

_READ_THEIR_RESULT = re.compile(r"v(ml[as]l?|qdml[as]l|fm[as]|abal?|padal|r?sra|s[lr]i|bsl|bi[tf]|tbx)")
_WRITE_BOTH = ("vtrn", "vzip", "vuzp", "vswp")
_BITWISE = {"vand": Code.AND, "vorr": Code.OR, "veor": Code.XOR}
_BY_LANES = {"vadd": Code.ADD, "vsub": Code.SUB}
_REGISTER = re.compile(r"\b([dqr]\d+|sb|sl|fp|ip|sp|lr)\b(?:\[(\d*)\])?")
_ALIASES = {"sb": "r9", "sl": "r10", "fp": "r11", "ip": "r12"}
_ALWAYS = 0xE


def is_neon(code: bytes, is_thumb: bool) -> bool:
    """Moves between a core register and a lane count too, although the Cortex-M4 has two of them."""
    word = int.from_bytes(code[2:4] + code[:2] if is_thumb else code[:4], "little")
    if word & 0x0F000F10 == 0x0E000B10:
        return word >> 28 == _ALWAYS or not is_thumb
    if is_thumb:
        return word & 0xEF000000 == 0xEF000000 or word & 0xFF100000 == 0xF9000000
    return word & 0xFE000000 == 0xF2000000 or word & 0xFF100000 == 0xF4000000


@cache
def disassembler(is_thumb: bool) -> capstone.Cs:
    return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB if is_thumb else capstone.CS_MODE_ARM)


class Neon:
    def __init__(self, registers: Mapping[str, Place]) -> None:
        self._registers = registers

    def translate(self, code: bytes, is_thumb: bool) -> Steps:
        _, _, mnemonic, operands = next(disassembler(is_thumb).disasm_lite(code[:4], 0), (0, 0, "", ""))
        if not mnemonic or (not is_thumb and code[3] >> 4 < _ALWAYS):
            raise CannotFollow("an unknown or conditional NEON instruction")
        name, _, kind = mnemonic.partition(".")
        lane = int(bits[0]) // 8 if (bits := re.search(r"\d+", kind)) else 8
        steps = Steps()
        if name.startswith(("vld", "vst")):
            self._transfer(steps, name, lane, operands)
        else:
            self._compute(steps, name, kind, lane, operands)
        return steps

    def _places(self, text: str, lane: int) -> list[Place]:
        places = []
        for name, index in _REGISTER.findall(text):
            register = self._registers[_ALIASES.get(name, name)]
            places.append(register.part(int(index) * lane, lane) if index else register)
        return places

    def _transfer(self, steps: Steps, name: str, lane: int, operands: str) -> None:
        """Memory holds structures of 1 to 4 members, and each member has registers of its own."""
        listed, _, addressing = operands.partition("}")
        registers, (base, *stride) = self._places(listed, lane), self._places(addressing, lane)
        members, to_all_lanes = int(name[3]), "[]" in listed
        each = len(registers) // members
        if members == 1 and not to_all_lanes:
            order = registers
        else:
            columns = [
                [part for register in registers[i * each : (i + 1) * each] for part in register.lanes(lane)]
                for i in range(members)
            ]
            order = [part for structure in zip(*columns, strict=True) for part in structure]
        size = members * lane if to_all_lanes else sum(part.size for part in order)
        if name.startswith("vst"):
            steps.emit(Code.STORE, NOTHING, base, steps.join(order))
        else:
            loaded, start = steps.new(Code.LOAD, size, base), 0
            for part in order:
                steps.copy(part, loaded.part(start % size, part.size))
                start += part.size
        if stride or addressing.endswith("!"):
            steps.emit(Code.ADD, base, base, stride[0] if stride else constant(size, base.size))

    def _compute(self, steps: Steps, name: str, kind: str, lane: int, operands: str) -> None:
        out, *inputs = self._places(operands, lane)
        is_integer = not kind.startswith("f")
        if name == "vmov" and inputs and out.size > inputs[0].size:
            steps.emit(Code.SEXT if kind.startswith("s") else Code.ZEXT, out, inputs[0])
        elif name == "vmov" and inputs:
            steps.copy(out, inputs[0])
        elif name == "vmov" and is_integer:
            steps.copy(out, steps.join([constant(_immediate(operands), lane)] * (out.size // lane)))
        elif name == "vdup":
            steps.copy(out, steps.join([inputs[0].part(0, lane)] * (out.size // lane)))
        elif name in _BITWISE and inputs:
            steps.copy(out, steps.by_lanes(_BITWISE[name], 8, *inputs))
        elif name in _BY_LANES and is_integer:
            steps.copy(out, steps.by_lanes(_BY_LANES[name], lane, *inputs))
        elif name in _WRITE_BOTH:
            steps.mix([out, *inputs], [out, *inputs])
        elif _READ_THEIR_RESULT.fullmatch(name) or (name in ("vorr", "vbic") and not inputs):
            steps.mix([out], [out, *inputs])
        else:
            steps.mix([out], inputs)


def _immediate(operands: str) -> int:
    text = operands.partition("#")[2]
    return int(text, 16 if text.startswith("0") else 10)
