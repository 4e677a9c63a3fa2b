"""safegcd: that its step is the one the bound was proved for, and that it inverts in any representation."""

import ctypes
import math
import random
import runpy
import subprocess
import tempfile
from pathlib import Path

import gmpy2
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fieldlab.build.headers import field_headers
from fieldlab.generator import Request
from fieldlab.model.fields import Field
from fieldlab.model.oracle.representations.montgomery import Montgomery
from support import ROOT, run

FOLDER = ROOT / "impls/safegcd"
CONSTANTS = runpy.run_path(str(FOLDER / "constants.py"))

# Gives the test one batch of steps. Both word sizes compile for a 64-bit host.
PROBE = """
#include "inverse.c"
const int batch_steps = DIGIT_BITS, batches = BATCHES;
void probe(int64_t *state) {
    digit zeta = (digit)state[0];
    const transition t = batch_of_steps(&zeta, (fp_word)state[1], (fp_word)state[2]);
    state[0] = zeta, state[1] = t.u, state[2] = t.v, state[3] = t.q, state[4] = t.r;
}
"""


def divstep(twice_delta, f, g):
    if twice_delta > 0 and g % 2:
        return 2 - twice_delta, g, (g - f) // 2
    return 2 + twice_delta, f, (g + g % 2 * f) // 2


def build(representation, edit=lambda text: text):
    p, word_bits = representation.p, representation.word_bits
    request = Request("safegcd", p, "", word_bits, {}, {"radix_bits": representation.radix_bits})
    files = {name: edit(text) for name, text in CONSTANTS["generate"](request).files.items()}
    files |= field_headers(Field(p, "p", "p"), representation) | {"probe.c": PROBE}
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "fieldlab").mkdir()
        for file, text in files.items():
            (Path(name) / file).write_text(text)
        includes = [f"-I{folder}" for folder in (name, FOLDER, ROOT / "workloads/field/include")]
        flags = ["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
        subprocess.run(["gcc", *flags, *includes, "probe.c", "-o", "probe.so"], cwd=name, check=True)
        return ctypes.CDLL(f"{name}/probe.so")


def inverts(library, representation):
    rng, p = random.Random(0), representation.p
    for stored in [*representation.edges()[:12], *(representation.structured(rng) for _ in range(12))]:
        buffer = ctypes.create_string_buffer(
            stored.to_bytes(representation.size, "little"), representation.size
        )
        library.fp_inv(buffer, buffer)
        result = int.from_bytes(buffer.raw, "little")
        expected = pow(representation.value(stored), p - 2, p)
        if not representation.in_range(result) or representation.value(result) != expected:
            return False
    return True


@pytest.mark.parametrize("word_bits", [32, 64])
def test_the_step_is_the_proven_one_and_is_taken_often_enough(word_bits):
    library, rng = build(Montgomery(2**256 - 189, word_bits)), random.Random(1)
    steps, batches = (ctypes.c_int.in_dll(library, name).value for name in ("batch_steps", "batches"))
    assert steps * batches >= CONSTANTS["proven_divsteps"](256) == 590

    def word():
        return rng.choice([rng.getrandbits(steps), (1 << rng.randrange(steps)) - rng.randrange(2)])

    for _ in range(2000):
        zeta, f, g = rng.choice([-1, rng.randrange(-70, 70)]), word() | 1, word()
        state = (ctypes.c_int64 * 5)(zeta, f, g)
        library.probe(state)
        expected = (-2 * zeta - 1, f, g)
        for _ in range(steps):
            expected = divstep(*expected)
        zeta, u, v, q, r = state
        assert (-2 * zeta - 1, u * f + v * g, q * f + r * g) == (
            expected[0],
            expected[1] << steps,
            expected[2] << steps,
        )


@pytest.mark.parametrize("bits", range(1, 9))
def test_the_bound_holds_for_all_small_inputs(bits):
    for f in range(1, 2**bits, 2):
        for g in range(f + 1):
            state = (1, f, g)
            for _ in range(CONSTANTS["proven_divsteps"](bits)):
                state = divstep(*state)
            assert (abs(state[1]), state[2]) == (math.gcd(f, g), 0)


def assert_inverts(bits, word_bits, multiple, spare_bits):
    p = int(gmpy2.next_prime(2**bits - 2 ** (bits // 2)))
    representation = Montgomery(p, word_bits, multiple=multiple, limb_bits=word_bits - spare_bits)
    assert inverts(build(representation), representation)


REPRESENTATIONS = st.sampled_from([32, 64]), st.sampled_from([1, 2]), st.sampled_from([0, 0, 3, 13])


@settings(max_examples=8)
@given(st.integers(128, 1024), *REPRESENTATIONS)
@example(128, 64, 1, 0)
@example(182, 64, 1, 0)  # a digit of p is -2^31
@example(2048, 32, 2, 0)
def test_any_size_and_representation(bits, word_bits, multiple, spare_bits):
    assert_inverts(bits, word_bits, multiple, spare_bits)


@pytest.mark.full
@settings(max_examples=150)
@given(st.integers(128, 2048), *REPRESENTATIONS)
def test_many_more_sizes(bits, word_bits, multiple, spare_bits):
    assert_inverts(bits, word_bits, multiple, spare_bits)


def test_too_few_steps_are_noticed():
    representation = Montgomery(2**256 - 189, 64)
    assert not inverts(
        build(representation, lambda text: text.replace("BATCHES 10", "BATCHES 8")), representation
    )


@pytest.mark.parametrize(
    ("board", "compiler"),
    [
        ("host", "clang"),
        *(
            pytest.param(board, compiler, marks=pytest.mark.full)
            for board, compiler in [
                ("host", "gcc"),
                ("m4-virtual", "gcc"),
                ("m4-virtual", "clang"),
                ("a8-virtual", "gcc"),
                ("soc-virtual", "gcc"),
            ]
        ),
    ],
)
def test_it_is_right_and_constant_time_on_boards(board, compiler):
    outcome = run(
        board=board, compiler=compiler, variant="safegcd", field="2^128-159", op="fp_inv", suite=["kat", "ct"]
    )
    outcome.assert_all_passed()
