"""x86-adx's generator on moduli of every size and shape, called directly and checked with big integers.

Nothing in these kernels needs the modulus to be prime, so Hypothesis is free to choose it.
"""

import ctypes
import dataclasses
import itertools
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fieldlab.base.numbers import ceil_div
from fieldlab.generator import Request
from fieldlab.model.oracle.patterns import structured_below
from support import ROOT, environment
from x86.cpu import needs_adx

pytestmark = needs_adx

P434 = 2**216 * 3**137 - 1


def generated(p, folder):
    request = Request("x86-adx", p, "x86-64", 64, {}, {})
    (folder / "request.json").write_text(json.dumps(dataclasses.asdict(request)))
    command = [sys.executable, "-Bm", "fieldlab.generator", ROOT / "impls/x86-adx/generate.py", folder]
    subprocess.run(command, env=environment(), check=True)
    return json.loads((folder / "reply.json").read_text())


def load(text, folder):
    (folder / "kernels.S").write_text(text)
    subprocess.run(["gcc", "-shared", "-nostdlib", "kernels.S", "-o", "kernels.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "kernels.so"))


def wrong_operations(p, reply, library):
    size = ceil_div(p.bit_length(), 64) * 8
    radix, bound = 256**size, reply["representation"]["multiple"] * p
    scale, rng = pow(radix, -1, p), random.Random(p)
    meanings = {
        "fp_add": lambda a, b, c, d: [a + c],
        "fp_sub": lambda a, b, c, d: [a - c],
        "fp_mul": lambda a, b, c, d: [a * c * scale],
        "fp_sqr": lambda a, b, c, d: [a * a * scale],
        "fp_redc": lambda a, b, c, d: [(a + b * radix) * scale],
        "fp2_add": lambda a, b, c, d: [a + c, b + d],
        "fp2_sub": lambda a, b, c, d: [a - c, b - d],
        "fp2_mul": lambda a, b, c, d: [(a * c - b * d) * scale, (a * d + b * c) * scale],
        "fp2_sqr": lambda a, b, c, d: [(a * a - b * b) * scale, 2 * a * b * scale],
    }
    cases = [*itertools.product([0, bound // 2, bound - 1], repeat=4)]
    cases += [[structured_below(rng, bound, p, 64) for _ in range(4)] for _ in range(150)]

    def call(name, a, b, c, d, into):
        operands = [
            (low + high * radix).to_bytes(2 * size, "little") for low, high in [(0, 0), (a, b), (c, d)]
        ]
        buffers = [ctypes.create_string_buffer(operand, 2 * size) for operand in operands]
        getattr(library, name)(buffers[into], *buffers[1:])
        return divmod(int.from_bytes(buffers[into].raw, "little"), radix)[::-1]

    wrong = set()
    for a, b, c, d in cases:
        if call("mp_mul", a, b, c, d, 0) != divmod(a * c, radix)[::-1]:
            wrong.add("mp_mul")
        for name in meanings.keys() & reply["provides"]:
            is_wide = name == "fp_redc"
            operands = (radix - 1 - a, b % p, c, d) if is_wide else (a, b, c, d)
            actual = call(name, *operands, 0 if is_wide else rng.randrange(3))
            if any(
                x >= bound or (x - y) % p for x, y in zip(actual, meanings[name](*operands), strict=False)
            ):
                wrong.add(name)
    return wrong


@st.composite
def moduli(draw, most_words):
    """c * 2^k + 1 or - 1, with the top word nearly full, nearly empty or in between."""
    bits = 64 * draw(st.integers(3, most_words)) - draw(st.sampled_from([0, 1, 2, 3, 4, 5, 31, 32, 62, 63]))
    twos = draw(st.one_of(st.integers(1, 63), st.integers(1, bits - 3), st.just(bits - 3)))
    least = 1 << bits - twos - 1
    cofactor = draw(
        st.one_of(st.sampled_from([least + 1, 2 * least - 1]), st.integers(least + 1, 2 * least - 1))
    )
    return (cofactor << twos) + draw(st.sampled_from([-1, -1, 1]))


def assert_right(p):
    with tempfile.TemporaryDirectory() as name:
        reply = generated(p, Path(name))
        assert not wrong_operations(p, reply, load(reply["files"]["kernels.S"], Path(name)))


@settings(max_examples=8)
@given(moduli(14))
@example(2**128 - 173)
@example(65 * 2**376 - 1)
@example(2**768 - 825)
def test_any_modulus(p):
    assert_right(p)


@pytest.mark.full
@settings(max_examples=100)
@given(st.one_of(moduli(14), moduli(32)))
@example(2**2048 - 1557)
def test_many_more_moduli(p):
    assert_right(p)


def test_a_lost_carry_is_noticed(tmp_path):
    reply = generated(P434, tmp_path)
    before, after = reply["files"]["kernels.S"].split("fp_sqr:")
    faulty = before + "fp_sqr:" + after.replace("    adc ", "    add ", 1)
    assert wrong_operations(P434, reply, load(faulty, tmp_path)) == {"fp_sqr"}


@pytest.mark.parametrize(
    ("p", "multiple", "mul", "sqr"),
    [
        (P434, 2, 49 + 7 * 4, 28 + 7 * 4),
        (3 * 2**324 - 1, 2, 36 + 6, 21 + 6),
        (65 * 2**376 - 1, 1, 36 + 6, 21 + 6),
        (2**255 - 19, 1, 16 + 16, 10 + 16),
    ],
    ids=["zero words", "one-word cofactor", "no room for 2p", "no shape"],
)
def test_the_shape_of_the_prime_saves_products(tmp_path, p, multiple, mul, sqr):
    reply = generated(p, tmp_path)

    def products(name):
        body = re.search(rf"^{name}:$(.*?)^\.size", reply["files"]["kernels.S"], re.MULTILINE | re.DOTALL)[1]
        return sum("mulx" in line and ".Lzero" not in line for line in body.splitlines())

    assert (reply["representation"]["multiple"], products("fp_mul"), products("fp_sqr")) == (
        multiple,
        mul,
        sqr,
    )
