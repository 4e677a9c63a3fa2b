"""The generator's output, assembled and run on its own, against big integers.

Without an image to build, this affords many more shapes of prime than the suites do.
"""

import random
import re
import subprocess

import gmpy2
import pytest
import unicorn
from hypothesis import given, settings
from hypothesis import strategies as st
from unicorn import arm_const

from fieldlab.base import paths
from fieldlab.base.numbers import ceil_div
from fieldlab.build.generate import run_generator
from fieldlab.build.symbols import functions_in
from fieldlab.build.toolchain import Toolchain, compile_object
from fieldlab.generator import Request
from fieldlab.model.fields import parse_field
from fieldlab.model.oracle.patterns import edges_below, structured_below
from fieldlab.model.targets import all_targets

TARGETS = ["cortex-m4", "cortex-a8"]
CODE, DATA, SIZE = 0x100000, 0x200000, 0x100000
OUT, A, B, STACK = (DATA + 0x1000 * i for i in (0, 1, 2, 8))


def generate(p, target):
    request = Request("arm-umaal", p, target, 32, {}, {"kind": "montgomery"})
    return run_generator(paths.IMPLS / "arm-umaal" / "generate.py", request)


class Kernels:
    def __init__(self, p, target, text, folder):
        toolchain = Toolchain(all_targets()[target])
        source, image, flat = (folder / name for name in ("kernels.S", "kernels.elf", "kernels.bin"))
        source.write_text(text)
        link = ["-nostdlib", "-static", f"-Wl,-Ttext={CODE:#x},-e0,--build-id=none", source, "-o", image]
        subprocess.run([toolchain.program, *toolchain.machine_flags, *link], check=True)
        subprocess.run([toolchain.gnu("objcopy"), "-Obinary", "-j.text", image, flat], check=True)
        thumb = target == "cortex-m4"
        self.entries = {symbol.name: symbol.address | thumb for symbol in functions_in(toolchain, image)}
        self.size = 4 * ceil_div(p.bit_length(), 32)
        self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_ARM)
        self.cpu.reg_write(arm_const.UC_ARM_REG_FPEXC, 1 << 30)
        self.cpu.mem_map(CODE, 2 * SIZE)
        self.cpu.mem_write(CODE, flat.read_bytes())

    def call(self, name, a, b, out, elements):
        for address, number in ((A, a), (B, b)):
            self.cpu.mem_write(address, number.to_bytes(2 * self.size, "little"))
        for register, value in {"R0": out, "R1": A, "R2": B, "SP": STACK, "LR": STACK}.items():
            self.cpu.reg_write(getattr(arm_const, f"UC_ARM_REG_{register}"), value)
        self.cpu.emu_start(self.entries[name], STACK)
        result = self.cpu.mem_read(out, elements * self.size)
        return [int.from_bytes(result[i * self.size :][: self.size], "little") for i in range(elements)]


def wrong_operations(p, target, folder, edit=lambda text: text):
    generated = generate(p, target)
    kernels = Kernels(p, target, edit(generated.files["kernels.S"]), folder)
    radix, bound = 1 << 8 * kernels.size, generated.representation["multiple"] * p
    inverse, rng, edges = pow(radix, -1, p), random.Random(p), edges_below(bound, p, 32)

    def draw():
        return rng.choice(
            [bound - 1, rng.choice(edges), structured_below(rng, bound, p, 32), rng.randrange(bound)]
        )

    wrong = set()
    for _ in range(100):
        a0, a1, b0, b1 = draw(), draw(), draw(), draw()
        a, b, wide = a0 + a1 * radix, b0 + b1 * radix, structured_below(rng, radix, p, 32) + a1 % p * radix
        expected = {
            "fp_add": [a0 + b0],
            "fp_sub": [a0 - b0],
            "fp_mul": [a0 * b0 * inverse],
            "fp_sqr": [a0 * a0 * inverse],
            "fp2_add": [a0 + b0, a1 + b1],
            "fp2_sub": [a0 - b0, a1 - b1],
            "fp2_mul": [(a0 * b0 - a1 * b1) * inverse, (a0 * b1 + a1 * b0) * inverse],
            "fp2_sqr": [(a0 * a0 - a1 * a1) * inverse, 2 * a0 * a1 * inverse],
        }
        for name in generated.provides:
            if name == "mp_mul":
                is_right = kernels.call(name, a, b, OUT, 2) == [a0 * b0 % radix, a0 * b0 // radix]
            else:
                if name == "fp_redc":
                    actual, values = kernels.call(name, wide, 0, OUT, 1), [wide * inverse]
                else:
                    values = expected[name]
                    actual = kernels.call(name, a, b, rng.choice([OUT, A, B]), len(values))
                is_right = all(x < bound and (x - y) % p == 0 for x, y in zip(actual, values, strict=True))
            if not is_right:
                wrong.add(name)
    return wrong


@st.composite
def shaped_primes(draw, most_words):
    """Varies what the generator branches on: spare bits, the low words, and zero words among the rest."""
    words = draw(st.integers(5, most_words))
    bits = 32 * words - draw(st.sampled_from([0, 1, 2, 3, 4, 9, 25, 26, 30, 31]))
    low_words, sign = draw(st.integers(0, words - 2)), draw(st.sampled_from([-1, -1, 1]))
    holes = draw(st.sets(st.integers(low_words + 1, words - 1))) - {words - 1}
    mask = ~sum(0xFFFFFFFF << 32 * hole for hole in holes)
    rng = random.Random(draw(st.integers(0, 1 << 32)))
    while True:
        even = (rng.getrandbits(bits) | 1 << bits - 1) & mask & -max(2, 1 << 32 * low_words)
        if gmpy2.is_prime(even + sign):
            return even + sign


@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=10, deadline=None)
@given(p=shaped_primes(most_words=14))
def test_small_primes_of_any_shape(tmp_path_factory, target, p):
    assert not wrong_operations(p, target, tmp_path_factory.mktemp("kernels"))


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=60, deadline=None)
@given(p=shaped_primes(most_words=36))
def test_larger_primes_of_any_shape(tmp_path_factory, target, p):
    assert not wrong_operations(p, target, tmp_path_factory.mktemp("kernels"))


@pytest.mark.parametrize(
    ("target", "field"),
    [
        ("cortex-m4", "sqisign669"),  # the least room that lazy Fp2 accepts, and callee-saved floats
        ("cortex-m4", "p957z"),  # a zero word whose carries no later strip absorbs
        ("cortex-m4", "2^128-159"),
        ("cortex-a8", "2^255-19"),
        ("cortex-a8", "p610"),  # two bits in the top word
    ],
)
def test_awkward_primes(tmp_path, target, field):
    assert not wrong_operations(parse_field(field).p, target, tmp_path)


@pytest.mark.parametrize("target", TARGETS)
def test_clang_assembles_it_to_whole_words(tmp_path, target):
    """One 16-bit instruction would leave the Cortex-M4's later loads unaligned, and slower."""
    text = generate(parse_field("sqisign383").p, target).files["kernels.S"]
    (tmp_path / "kernels.S").write_text(text)
    toolchain = Toolchain(all_targets()[target], "clang")
    symbols = functions_in(toolchain, compile_object(toolchain, tmp_path / "kernels.S"))
    instructions = re.findall(r"^ +[a-z]", text, re.MULTILINE)
    assert sum(symbol.size for symbol in symbols) == 4 * len(instructions)


def test_a_lost_carry_is_noticed(tmp_path):
    def lose_last_carry(text):
        return "adds".join(text.rsplit("adcs", 1))

    assert wrong_operations(parse_field("sqisign251").p, "cortex-m4", tmp_path, lose_last_carry) == {
        "fp2_sqr"
    }
