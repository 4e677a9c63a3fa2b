"""`ct` takes the public coin flips on trust. Here they are counted: their odds must not show the secret."""

import math
import subprocess

import pytest
from fieldlab.workload.csidh.keyspace import BATCHES, DEGREES, secret_of

from fieldlab.build.layers import compose
from fieldlab.build.objects import compile_all
from fieldlab.build.toolchain import Toolchain
from fieldlab.build.units import contract_dirs
from fieldlab.build.variants import load_variants
from fieldlab.model.fields import parse_field
from fieldlab.model.targets import native_target
from support import ROOT

FOLDER = ROOT / "workloads/csidh"
PROGRAM = """\
#include <fieldlab/csidh.h>
#include <stdio.h>
#include <stdlib.h>

static long flips;

void agent_declassify(const void *bytes, size_t length) { flips++; }

int main(int argc, char **argv) {
    uint8_t secret[CSIDH_SECRET_BYTES], key[CSIDH_KEY_BYTES], seed[CSIDH_SEED_BYTES] = {0};
    if (!fread(secret, sizeof secret, 1, stdin))
        return 1;
    for (; seed[0] < atoi(argv[1]); seed[0]++)
        if (!csidh_keygen(key, secret, seed))
            return 1;
    printf("%ld", flips);
}
"""
RUNS = 40
# Besides the tries, the verdicts on the curve's encoding and on the secret are public.
CERTAIN_FLIPS = 2 + sum(batch.bound for batch in BATCHES)


def program(tmp_path, action, *flags):
    """CSIDH's own C with these flags and this action.c, on GMP's field."""
    target = native_target()
    composition = compose(load_variants()["gmp"], parse_field("csidh512"), target)
    (tmp_path / "main.c").write_text(PROGRAM)
    (tmp_path / "action.c").write_text(action)
    sources = ["main.c", "action.c", FOLDER / "isogeny.c", FOLDER / "multiples.c"]
    objects = [each.path for each in compile_all(composition, Toolchain(target))]
    includes = [f"-I{folder}" for folder in (FOLDER, *contract_dirs(composition))]
    options = ["-O1", "-no-pie", "-Wl,--allow-multiple-definition", "-lgmp", *flags]
    subprocess.run(["gcc", *includes, *sources, *objects, *options], check=True)
    return tmp_path / "a.out"


def mean_failures(path, position, runs=RUNS):
    """For the secret that spends each batch's bound on the degree at this position, or on none."""
    exponents = [0] * len(DEGREES)
    if position is not None:
        for indices, bound in BATCHES:
            exponents[indices[position]] = bound
    done = subprocess.run([path, str(runs)], input=secret_of(exponents), stdout=subprocess.PIPE, check=True)
    return int(done.stdout) / runs - CERTAIN_FLIPS


@pytest.mark.full
def test_tries_fail_as_often_for_the_largest_degrees_as_for_the_smallest_and_for_dummies(tmp_path):
    smallest = [(DEGREES[indices.start], bound) for indices, bound in BATCHES]
    mean = sum(bound / (degree - 1) for degree, bound in smallest)
    variance = sum(bound * degree / (degree - 1) ** 2 for degree, bound in smallest)
    expected = pytest.approx(mean, abs=3.5 * math.sqrt(variance / RUNS))
    action = (FOLDER / "action.c").read_text()
    path = program(tmp_path, action)
    assert [mean_failures(path, position) for position in (0, -1, None)] == [expected] * 3
    without_coin = program(tmp_path, action.replace("is_lucky &", "(is_lucky | 1) &"))
    assert mean_failures(without_coin, -1) != expected


@pytest.mark.full
def test_the_sanitizers_find_nothing(tmp_path):
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    assert mean_failures(program(tmp_path, (FOLDER / "action.c").read_text(), *flags), -1, runs=3) > 0
