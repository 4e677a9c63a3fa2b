"""The twins as the agent sees them: watching calls, counting, crashes and long timings."""

import contextlib
import struct
import subprocess
from functools import cache
from pathlib import Path

import pytest

from arm_support import TWINS, driver_and_image, stage_trick
from fieldlab.base import process
from fieldlab.base.errors import VariantCrash
from fieldlab.boards.link.frames import Decoder, Frame, encode
from fieldlab.boards.link.protocol import (
    INSTRUCTION_CLASSES,
    OPTIONS,
    Command,
    Difference,
    Reply,
    WatchMode,
    pack_words,
    unpack_words,
)
from fieldlab.build.symbols import functions_in
from fieldlab.suites.common.bench import open_bench

both_twins = pytest.mark.parametrize("board", TWINS)


@cache
def tricks_on(board):
    return driver_and_image(board, "tricks")


@pytest.fixture
def bench(board):
    with open_bench(*tricks_on(board)) as opened:
        yield opened


def label(bench, name):
    return next(s.address for s in functions_in(bench.image.toolchain, bench.image.path) if s.name == name)


def watch(bench, staged, case, mode):
    difference, address, *counts = unpack_words(bench.run(staged, Command.WATCH, case, 1, [mode])[1])
    return Difference(difference), address, dict(zip(INSTRUCTION_CLASSES, counts, strict=True))


def compare(bench, trick, reference, other):
    staged = stage_trick(bench, trick, [reference, other])
    assert watch(bench, staged, 0, WatchMode.REFERENCE)[0] is Difference.SAME
    found = watch(bench, staged, 1, WatchMode.COMPARE)[:2]
    assert watch(bench, staged, 0, WatchMode.COMPARE)[0] is Difference.SAME
    return found


@both_twins
@pytest.mark.parametrize("trick", ["nothing", "select", "cancelling_index", "cold_load"])
def test_constant_time_code_shows_no_difference(bench, trick):
    assert compare(bench, trick, 0, 1) == (Difference.SAME, 0)


@both_twins
@pytest.mark.parametrize(
    ("trick", "difference"),
    [
        ("branch", Difference.PATH),
        ("branch_to_next", Difference.PATH),
        ("lookup", Difference.DATA),
        ("conditional_load", Difference.DATA),
        ("conditional_store", Difference.DATA),
        ("stack_offset", Difference.DATA),
    ],
)
def test_a_leak_is_found_at_its_instruction(bench, trick, difference):
    assert compare(bench, trick, 0, 1) == (difference, label(bench, trick))
    assert compare(bench, trick, 1, 0) == (difference, label(bench, trick))


@pytest.mark.parametrize("board", ["m4-virtual"])
def test_dividing_a_secret_takes_another_time(bench):
    assert compare(bench, "divide", 0, 1) == (Difference.CYCLES, label(bench, "divide"))


def peak_megabytes_of_twin(image):
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"/twin\0{image.path}\0" in (entry / "cmdline").read_text():
                yield int((entry / "status").read_text().split("VmHWM:")[1].split()[0]) >> 10


@pytest.mark.parametrize("board", ["m4-virtual"])
@pytest.mark.parametrize("rounds", [10**6, pytest.param(2 * 10**7, marks=pytest.mark.full)])
def test_a_long_trace_stays_small_and_exact(bench, rounds, monkeypatch):
    """Five events a round."""
    monkeypatch.setenv("FIELDLAB_DEADLINE", "500")
    with open_bench(bench.driver, bench.image) as patient:
        found = compare(patient, "late_lookup", 2 * rounds, 2 * rounds + 1)
        assert found == (Difference.DATA, label(bench, "late_lookup"))
        assert max(peak_megabytes_of_twin(bench.image)) < 100


@both_twins
def test_comparing_needs_a_reference(bench):
    assert (
        watch(bench, stage_trick(bench, "nothing", [0]), 0, WatchMode.COMPARE)[0] is Difference.CANNOT_WATCH
    )
    assert "no reference" in bench.agent.stream.log()


@both_twins
@pytest.mark.parametrize("mode", [WatchMode.COUNT, WatchMode.REFERENCE])
def test_instructions_are_counted_by_class(bench, mode):
    counts, overhead = (watch(bench, stage_trick(bench, t, [0]), 0, mode)[2] for t in ("count", "nothing"))
    assert {name: counts[name] - overhead[name] for name in counts} == {
        "umull": 1, "umlal": 2, "umaal": 3, "add": 2, "load": 1, "store": 2, "move": 1, "logic": 3,
        "branch": 1, "other": 1,
    }  # fmt: skip


@both_twins
def test_a_watch_does_not_disturb_later_timing(bench):
    staged = stage_trick(bench, "count", [0])
    before = bench.run(staged, Command.TIME, 0, 8, [1])
    watch(bench, staged, 0, WatchMode.REFERENCE)
    assert bench.run(staged, Command.TIME, 0, 8, [1]) == before


@both_twins
@pytest.mark.parametrize("command", [Command.LIST, Command.WATCH])
@pytest.mark.parametrize(
    ("trick", "cause"),
    [
        ("bad_load", "bus fault|segmentation"),
        ("bad_store", "bus fault|segmentation"),
        ("undefined", "undefined instruction|illegal instruction"),
        ("overflow", "stack overflow|segmentation"),
    ],
)
def test_a_crash_names_its_cause_and_instruction(bench, command, trick, cause):
    with pytest.raises(VariantCrash, match=rf"crashed: ({cause}).* at {label(bench, trick):#x} \("):
        bench.run(stage_trick(bench, trick, [0]), command, 0, 1)


@both_twins
def test_a_wild_jump_names_its_target(bench):
    with pytest.raises(VariantCrash, match=r"crashed: .* at 0x70000000"):
        bench.run(stage_trick(bench, "bad_jump", [0]), Command.LIST, 0, 1)


@both_twins
def test_a_hang_is_stopped_and_located(board, monkeypatch):
    monkeypatch.setenv("FIELDLAB_DEADLINE", "1")
    with (
        open_bench(*tricks_on(board)) as bench,
        pytest.raises(VariantCrash, match=r"hung .* \(play_hang\+0x0"),
    ):
        bench.run(stage_trick(bench, "hang", [0]), Command.LIST, 0, 1)


@pytest.mark.parametrize("board", ["m4-virtual"])
@pytest.mark.parametrize("periods", [1, 255, 256, 700])
def test_cycles_are_right_when_the_counter_wraps_within_a_call(bench, periods):
    staged = stage_trick(bench, "sleep", [periods])
    timings = {struct.unpack_from("<QQ", bench.run(staged, Command.TIME, 0, 1)[1]) for _ in range(3)}
    ((empty, cycles),) = timings  # the same wherever the counter stood
    assert abs(cycles - empty - periods * 2**24) < 10_000


@both_twins
def test_a_busy_twin_ends_when_nobody_listens(board):
    driver, image = tricks_on(board)
    with open_bench(driver, image) as bench:
        staged = stage_trick(bench, "hang", [0])
    requests = [(Command.WRITE, pack_words(offset) + data) for offset, data in staged.uploads]
    one_call_without_deadline = pack_words(0, 0, 1, *[0] * OPTIONS)
    requests += [(Command.PREPARE, staged.call), (Command.LIST, one_call_without_deadline)]
    argv = [driver.twin, image.path]
    if board == "m4-virtual":
        argv.append("agent")
    with process.spawn(argv, stdin=subprocess.PIPE) as twin:
        twin.stdin.write(b"".join(encode(Frame(0, *request)) for request in requests))
        twin.stdin.flush()
        decoder = Decoder()
        while Frame(0, Reply.STARTED) not in (frames := decoder.feed(twin.stdout.read1())):
            assert twin.poll() is None
            assert Reply.REFUSED not in [frame.kind for frame in frames if frame]
        twin.stdout.close()
        assert twin.wait(300) == 3
