import itertools
import json
import math
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlab.model.fields import parse_field
from fieldlab.studies.moduli import cpu
from fieldlab.studies.moduli.census import Census, count
from fieldlab.studies.moduli.gpu import Device
from fieldlab.studies.moduli.primes import Modulus, Wanted, shifts_for, zero_words_of
from fieldlab.studies.moduli.space import Powers, Space, parse_space
from service_support import cluster, database  # noqa: F401
from support import FIELDLAB, environment, fieldlab, run

AROUND_P765Z = ["--primes", "3^148:160,5^2:8,7^18:26,11^3:9,17^0:6,29^0:5,37^0:4,43^0:3", "--bits", "352:480"]
AROUND_P957Z = [
    *("--primes", "3^189:195,5^15:19,7^7:11,11^2:6,13^8:12,17^3:7,19^0:2,31^1:3,43^0:2,47^2:4"),
    *("--bits", "352:480"),
]

SPACES = st.builds(
    lambda entries, low, width: Space(
        tuple(Powers(prime, least, least + span) for prime, (least, span) in sorted(entries.items())),
        low,
        low + width,
    ),
    st.dictionaries(
        st.sampled_from([3, 5, 7, 13, 53, 65521, 2**31 - 1]),
        st.tuples(st.integers(0, 12), st.integers(0, 11)),
        min_size=1,
        max_size=4,
    ),
    st.integers(0, 250),
    st.integers(1, 250),
)


def members(space):
    """The slow, plain enumeration."""
    choices = [
        [each.prime**exponent for exponent in range(each.least, each.most + 1)] for each in space.powers
    ]
    return sorted(
        m for m in map(math.prod, itertools.product(*choices)) if 2**space.low_bits < m < 2**space.high_bits
    )


def with_small_word(space, below):
    return [
        m
        for m in members(space)
        if any(m >> i & 0xFFFFFFFF < below for i in range(32, m.bit_length() - 32, 32))
    ]


@pytest.mark.parametrize(
    ("primes", "published"),
    [("3,5", 14_406), ("3,5,7", 1_072_157), ("3,5,7,11", 43_976_602), ("3,5,7,11,13", 1_286_638_341)],
)
@pytest.mark.full
def test_the_first_four_counts_of_the_paper(primes, published):
    lines = fieldlab("moduli", "count", "--primes", primes, "--bits", "352:479").stdout.splitlines()
    assert lines[0 if primes == "3,5" else 1].startswith(f"{published} ")


@given(SPACES, st.integers(1, 300))
def test_counts_are_exact_and_shards_partition_the_space(space, target):
    everything = members(space)
    assert count(space) == len(everything)
    assert sorted(m for shard, _ in Census(space).shards(target) for m in members(shard)) == everything


# Zero words are too rare for small ranges, so these look for small words with the same code.
@given(SPACES, st.sampled_from([2**18, 2**23, 2**27]))
def test_the_search_misses_nothing(space, below):
    assert cpu.search(space, below) == cpu.search(space, below, plain=True) == with_small_word(space, below)


def test_the_opencl_kernel_agrees_with_the_cpu():
    device, space = Device(), parse_space("3,5^2:60,7^0:9,11,13^1:", "150:200")
    for below in (2**14, 2**25):  # the second overflows the kernel's first output buffer
        assert device.search(space, below) == cpu.search(space, below) != []


def test_the_estimate_of_each_word_is_within_its_slack():
    """With a bound this low, a hit is found only if the estimate's error is allowed for."""
    space = parse_space("3,5,7,11", "352:440")
    assert cpu.search(space, 300) == cpu.search(space, 300, plain=True) != []


@pytest.mark.parametrize(
    ("around", "name", "word"), [(AROUND_P765Z, "p765z", 2), (AROUND_P957Z, "p957z", 12)]
)
def test_the_papers_primes_are_found_again_and_rank_first(tmp_path, around, name, word):
    assert fieldlab("moduli", "search", *around, "--json", "found.json").returncode == 0
    found = json.loads((tmp_path / "found.json").read_text())["primes"][0]
    assert (parse_field(found["formula"]).name, found["zero_words"]) == (name, [word])


@pytest.mark.full
def test_the_printed_command_times_the_prime():
    command = shlex.split(fieldlab("moduli", "search", *AROUND_P765Z).stdout.split("To time the first:")[1])
    run(*command[2:], board="host", variant="c-ref", suite="cycles", op="fp_mul").assert_all_passed()


@pytest.mark.full
def test_a_search_resumes_from_a_checkpoint_cut_in_mid_line(tmp_path):
    arguments = [
        "moduli",
        "search",
        "--primes",
        "3,5,7,11,13^1:4",
        "--bits",
        "352:479",
        "--checkpoint",
        "saved",
    ]
    whole = fieldlab(*arguments)
    lines = (tmp_path / "saved").read_text().splitlines(keepends=True)
    (tmp_path / "saved").write_text("".join(lines[:8]) + lines[8][:20])
    resumed = fieldlab(*arguments)
    assert resumed.stdout == whole.stdout and "done before" in resumed.stderr
    assert resumed.stderr.count("with a zero word") == len(lines) - 8
    assert sorted((tmp_path / "saved").read_text().splitlines(keepends=True)) == sorted(lines)
    other = fieldlab(*arguments[:5], "352:480", *arguments[6:])
    assert other.returncode == 2 and "not a checkpoint of this search" in other.stderr


def test_conditions_and_ranking_are_the_papers():
    assert [shifts_for(bits, Wanted()) for bits in (373, 374, 381, 382)] == [[], [384], [384], []]
    assert shifts_for(349, Wanted(word_bits=64)) == [] and len(shifts_for(349, Wanted(any_shift=True))) == 21
    assert zero_words_of(2**200 + 2**40 + 1, 32) == (2, 3, 4, 5) and zero_words_of(2**200 + 1, 64) == (1, 2)
    best_first = [
        Modulus(384, 2**380, ((3, 9), (53, 1)), ()),
        Modulus(384, 2**379, ((3, 99), (53, 1)), ()),
        Modulus(384, 2**379, ((3, 98), (47, 2)), ()),
        Modulus(384, 2**379, ((3, 98), (53, 1)), ()),
    ]
    assert sorted({*best_first}, key=lambda modulus: modulus.rank) == best_first


@pytest.mark.parametrize(
    ("primes", "bits", "extra", "cause"),
    [
        ("3,9", "352:480", [], "9 is composite"),
        ("2,3", "352:480", [], "must be odd"),
        ("3,3", "352:480", [], "listed twice"),
        ("3,,5", "352:480", [], "expected P"),
        ("3^9:2", "352:480", [], "is empty"),
        ("3^999999999", "352:480", [], "alone exceeds"),
        ("3^0:5,5^0:5", "352:480", [], "impossible range"),
        ("3,5", "480:352", [], "range is empty"),
        ("3,5", "352:5000", [], "limit is 1024"),
        ("3,5", "10:60", [], "room for 0"),
        ("3,5", "352:360", [], "--any-shift"),
        ("3,5", "352:480", ["--zero-words", "14"], "room for 13"),
        ("3,5,7,11,13,17,19,23,29,31,37", "352:480", [], "days. Narrow it|years. Narrow it"),
    ],
)
def test_bad_searches_are_refused_with_the_cause(primes, bits, extra, cause):
    done = fieldlab("moduli", "search", "--primes", primes, "--bits", bits, *extra)
    assert done.returncode == 2 and any(text in done.stderr for text in cause.split("|")), done.stderr


@pytest.mark.full
def test_shards_run_as_jobs_on_the_queue(tmp_path, database):  # noqa: F811
    env = environment(FIELDLAB_DATABASE_URL=database)
    command = [*FIELDLAB, "moduli", "search", *AROUND_P765Z, "--queue"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as search:
        for _ in range(50):
            assert fieldlab("runner", "--once", "--board", "host", env=env).returncode == 0
            if search.poll() is not None:
                break
        output, _ = search.communicate(timeout=60)
    assert output == fieldlab("moduli", "search", *AROUND_P765Z, "--checkpoint", "local").stdout
    assert "succeeded" in fieldlab("queue", "status", env=env).stdout
