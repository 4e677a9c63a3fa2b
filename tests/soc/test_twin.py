"""soc-virtual: its verdicts, its faults, its watch and its process."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import support
from fieldlab.base.errors import VariantCrash, VariantFailure
from fieldlab.boards.fpga_soc.firmware import flat_binary
from fieldlab.boards.fpga_soc.twin import twin_command
from fieldlab.boards.link.protocol import Command
from fieldlab.model.workloads.contract import OPERATIONS
from fieldlab.suites.common.bench import Cases

REFERENCE, COMPARE, COUNT = range(3)
SAME, DIFFERENT_PATH, DIFFERENT_DATA, DIFFERENT_CYCLES = range(4)

# Each takes its cue from the low word of its operand.
SPECIMENS = r"""
.macro function name
    .globl \name
    .type \name, @function
\name:
.endm

function fp_neg /* a secret branch at +4 */
    lw t0, 0(a1)
    beqz t0, 1f
    nop
1:  ret

function fp_half /* a secret address at +12 */
    lw t0, 0(a1)
    andi t0, t0, 4
    add t0, t0, a1
    lw t0, 0(t0)
    ret

function fp_sqr /* 2 multiplies, 3 additions, 1 load, 4 stores, 3 moves, 2 logic, 1 branch, 1 other */
    mul t0, a0, a1
    mulhu t0, a0, a1
    add t0, a0, a1
    sub t0, a0, a1
    sltu t0, a0, a1
    lw t0, 0(a1)
    .rept 4
    sw zero, 0(a0)
    .endr
    mv t0, a0
    li t0, 5
    lui t0, 5
    xor t0, a0, a1
    srli t0, a0, 3
    divu t0, a0, a1
    ret

function fp_inv /* 100 cycles more than an empty function */
    .rept 100
    addi t0, t0, 1
    .endr
    ret

function fp_is_square /* loops as often as the low word of its operand says, then branches on the next word */
    lw t0, 0(a0)
    lw t1, 4(a0)
1:  .rept 14
    nop
    .endr
    addi t0, t0, -1
    bnez t0, 1b
    beqz t1, 2f
    nop
2:  ret

function fp_sqrt /* the fault that the low word names */
    lw t0, 0(a1)
    li t1, 1
    beq t0, t1, 1f
    li t1, 2
    beq t0, t1, 2f
    li t1, 3
    beq t0, t1, 3f
    li t1, 4
    beq t0, t1, 4f
    .word 0
1:  lw t0, 2(a1)
2:  sw t0, 8(zero)
    j .
3:  addi sp, sp, -1024
    sw t0, 0(sp)
    j 3b
4:  jr zero
"""
PROVIDED = ["fp_neg", "fp_half", "fp_sqr", "fp_inv", "fp_is_square", "fp_sqrt"]


@pytest.fixture
def specimens(soc, tmp_path):
    folder = support.write_variant(tmp_path, "specimens", SPECIMENS, PROVIDED, filename="code.S")
    with soc.bench("specimens", folder) as bench:
        yield bench


def test_c_ref_passes_and_repeats_its_cycles_exactly(soc):
    options = {
        "board": "soc-virtual",
        "variant": "c-ref",
        "field": soc.small_prime,
        "op": ["fp_add", "fp_mul"],
    }
    first = support.run(**options, suite=["kat", "ct", "memory", "cycles"])
    first.assert_all_passed()
    assert {row["source"] for row in first.results()} == {"rtl"}
    assert support.run(**options, suite="cycles", seed="7").value(op="fp_mul") == first.value(op="fp_mul")


def test_the_counter_gives_a_known_length(specimens):
    staged = specimens.stage(Cases.listed(OPERATIONS["fp_inv"], [[(0,)]]))
    reply = specimens.run(staged, Command.TIME, 0, 8, [1])[1]
    assert int.from_bytes(reply[8:16], "little") - int.from_bytes(reply[:8], "little") == 800


@pytest.mark.parametrize(
    ("op", "alike", "difference", "place"),
    [("fp_neg", 0, DIFFERENT_PATH, "fp_neg+0x4"), ("fp_half", 3, DIFFERENT_DATA, "fp_half+0xc")],
)
def test_the_watch_places_a_leak(soc, specimens, op, alike, difference, place):
    soc.watch(specimens, op, REFERENCE, 0)
    assert soc.watch(specimens, op, COMPARE, alike)[0] == SAME
    found, where, _ = soc.watch(specimens, op, COMPARE, 4)
    assert found == difference
    assert place in where


@pytest.mark.full
def test_the_watch_compares_beyond_the_steps_that_it_keeps(soc, specimens):
    rounds = 2**18 + 100
    soc.watch(specimens, "fp_is_square", REFERENCE, rounds)
    assert soc.watch(specimens, "fp_is_square", COMPARE, rounds + 2**32)[0] == DIFFERENT_PATH


def test_instructions_are_counted_by_class(soc, specimens):
    assert soc.watch(specimens, "fp_sqr", COUNT, 0)[2] == [2, 0, 0, 3, 1, 4, 3, 2, 1, 1]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (0, r"an illegal instruction at .*fp_sqrt\+0x24"),
        (1, r"a misaligned load at .*fp_sqrt\+0x28"),
        (2, r"an access to 0x00000008, where there is no memory, at .*fp_sqrt"),
        (3, r"an access to 0x0ffff..., where there is no memory, at .*fp_sqrt"),
        (4, r"an illegal instruction at 0x0\b"),
    ],
)
def test_a_trap_names_its_cause_and_place(specimens, fault, message):
    with pytest.raises(VariantCrash, match=message):
        specimens.call(OPERATIONS["fp_sqrt"], [(fault,)])


def test_an_image_too_large_for_the_ram_does_not_link(soc, tmp_path):
    source = (
        "static volatile char room[200000];\nvoid fp_half(fp *out, const fp *a) { room[9] = 1; *out = *a; }"
    )
    with pytest.raises(VariantFailure, match="RAM"):
        soc.image("large", support.write_variant(tmp_path, "large", source, ["fp_half"]))


def test_an_image_is_the_same_from_another_cache(soc, tmp_path, monkeypatch):
    image = soc.image("c-ref")
    monkeypatch.setenv("FIELDLAB_CACHE", str(tmp_path / "cache"))
    again = soc.image("c-ref")
    assert again.path != image.path
    assert again.sha256 == image.sha256


def state_of(child):
    _, _, after_the_name = Path(f"/proc/{child.pid}/stat").read_text().rpartition(") ")
    return after_the_name[0]


@pytest.mark.parametrize("program", ["agent", "endless loop"])
def test_the_simulator_sleeps_when_idle_and_ends_with_its_terminal(soc, tmp_path, program):
    binary = tmp_path / "image.bin"
    if program == "agent":
        shutil.copyfile(flat_binary(soc.image("c-ref")), binary)
    else:
        binary.write_bytes((0x6F).to_bytes(4, "little"))
    board_end, host_end = os.openpty()
    child = subprocess.Popen([*twin_command(None), "--image", binary], stdin=board_end, stdout=board_end)
    try:
        os.close(board_end)
        deadline = time.monotonic() + 120
        while program == "agent" and state_of(child) != "S":
            assert time.monotonic() < deadline
            time.sleep(0.05)
        os.close(host_end)
        assert child.wait(120) == 0
    finally:
        child.kill()
