"""The follower against a CPU or an emulator, one instruction at a time.

Three registers are filled from three operands, of which any may be secret. Whatever the follower then calls
public must be what the instruction really gives, for other secrets too. That fails both for a wrong value and
for a dependence that it missed.
"""

import ctypes
import itertools
import mmap
import subprocess
import tomllib
from pathlib import Path
from random import Random

import pytest
import unicorn
from unicorn import arm_const, riscv_const

from fieldlab.machine.executable import Executable
from fieldlab.machine.taint.calls import Call, Operand
from fieldlab.machine.taint.session import open_session
from fieldlab.model.targets import all_targets

SIZE = 64  # of an input; the output has room for four
GROUPS = tomllib.loads((Path(__file__).parent / "instructions.toml").read_text())
PREAMBLES = {
    "x86-64": ".intel_syntax noprefix",
    "cortex-m4": ".syntax unified; .thumb",
    "cortex-a8": ".syntax unified; .fpu neon",
    "rv32im": "",
}


def assemble(group, folder):
    lines = [PREAMBLES[group["target"]]]
    for number, instruction in enumerate(group["exact"] + group["vague"]):
        lines += [
            f".globl f{number}; .type f{number}, %function; f{number}:",
            *group["before"],
            instruction,
            *group["after"],
        ]
    (folder / "code.s").write_text("\n".join(lines) + "\n")
    target = all_targets()[group["target"]]
    command = [f"{target.gnu_prefix}gcc", *target.flags, "-nostdlib", "-static", "-Wl,-e,f0,-Ttext=0x10000"]
    subprocess.run([*command, "-Wl,--build-id=none", "code.s", "-o", "code.elf"], cwd=folder, check=True)
    return folder / "code.elf"


class Native:
    def __init__(self, executable):
        code = executable.read(0x10000, 1 << 20)
        self.memory = mmap.mmap(-1, len(code), prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        self.memory.write(code)

    def call(self, address, inputs):
        start = ctypes.addressof(ctypes.c_char.from_buffer(self.memory)) + address - 0x10000
        out = ctypes.create_string_buffer(4 * SIZE)
        ctypes.CFUNCTYPE(None, *[ctypes.c_char_p] * 4)(start)(out, *inputs)
        return out.raw


class Emulated:
    def __init__(self, executable, target):
        if target == "rv32im":
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            names = [
                getattr(riscv_const, f"UC_RISCV_REG_{name}") for name in ("A0", "A1", "A2", "A3", "SP", "RA")
            ]
        else:
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_ARM)
            self.cpu.reg_write(arm_const.UC_ARM_REG_FPEXC, 1 << 30)
            names = [
                getattr(arm_const, f"UC_ARM_REG_{name}") for name in ("R0", "R1", "R2", "R3", "SP", "LR")
            ]
        self.registers = dict(
            zip(names, (0x1000, 0x2000, 0x2000 + SIZE, 0x2000 + 2 * SIZE, 0x4000, 0x5000), strict=True)
        )
        self.cpu.mem_map(0, 1 << 20)
        self.cpu.mem_write(0x10000, executable.read(0x10000, 1 << 20))

    def call(self, address, inputs):
        self.cpu.mem_write(0x1000, bytes(4 * SIZE))
        self.cpu.mem_write(0x2000, b"".join(inputs))
        for name, value in self.registers.items():
            self.cpu.reg_write(name, value)
        self.cpu.emu_start(address, 0x5000)
        return bytes(self.cpu.mem_read(0x1000, 4 * SIZE))


class NoBoard:
    def thread_pointer(self):
        return 0


def operand(rng):
    """Small numbers make counts and equalities matter."""
    return rng.choice([rng.randbytes(SIZE), rng.randbytes(SIZE), bytes([rng.randrange(70), *bytes(7)]) * 8])


def faults_in(session, machine, name, address, is_exact, rng):
    for secrecy in [*itertools.product((False, True), repeat=3), *[(False, False, False)] * 3]:
        inputs = [operand(rng) for _ in secrecy]
        operands = [Operand(4 * SIZE, bytes(4 * SIZE).hex())] + [
            Operand(SIZE, secret=letter) if is_secret else Operand(SIZE, content.hex())
            for letter, is_secret, content in zip("abc", secrecy, inputs, strict=True)
        ]
        outcome = session.follow(Call(name, operands, [0, 1, 2, 3], 10_000), NoBoard())
        if not outcome.is_clean:
            yield outcome.leak or outcome.obstacle
            continue
        claimed = outcome.outputs[0]
        if is_exact and not any(secrecy) and "?" in claimed:
            yield "loses public values"
        for _ in range(4):
            others = [
                operand(rng) if is_secret else each for is_secret, each in zip(secrecy, inputs, strict=True)
            ]
            real = machine.call(address, others).hex()
            if any(digit not in ("?", true) for digit, true in zip(claimed, real, strict=True)):
                yield "misses a dependence" if any(secrecy) else "computes wrongly"


@pytest.mark.parametrize("name", GROUPS)
def test_what_the_follower_calls_public_is_right_for_any_secret(name, tmp_path):
    group = GROUPS[name]
    flags, present = group.get("cpu_flags", []), Path("/proc/cpuinfo").read_text().split()
    if not set(flags) <= set(present):
        pytest.skip(f"this CPU is no x86-64 with {', '.join(flags)}")
    path = assemble(group, tmp_path)
    executable = Executable(path)
    machine = Native(executable) if group["target"] == "x86-64" else Emulated(executable, group["target"])
    faults = {}
    with open_session(path, group["target"], {}, []) as session:
        for number, instruction in enumerate(group["exact"] + group["vague"]):
            address, is_exact = executable.symbols[f"f{number}"], instruction in group["exact"]
            if found := set(
                faults_in(session, machine, f"f{number}", address, is_exact, Random(instruction))
            ):
                faults[instruction] = found
    assert not faults, "\n".join(f"{instruction}: {found}" for instruction, found in faults.items())


def test_the_comparison_notices_an_instruction_taken_for_another(tmp_path):
    pairs = ["vmov.i32 q0, #0", "vmlal.u32 q0, d2, d4"]
    path = assemble(GROUPS["neon"] | {"exact": pairs, "vague": []}, tmp_path)
    executable = Executable(path)
    with open_session(path, "cortex-a8", {}, []) as session:
        machine, other = Emulated(executable, "cortex-a8"), executable.symbols["f1"]
        found = set(faults_in(session, machine, "f0", other, False, Random(0)))
    assert found == {"misses a dependence", "computes wrongly"}
