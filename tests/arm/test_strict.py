"""What the twins refuse: unaligned transfers, stray accesses, data below the stack, a touched counter."""

import re
import subprocess

import pytest

from arm_support import a8_program, driver_and_image, run_bare, stage_trick, twin_program
from fieldlab.base.errors import VariantCrash
from fieldlab.boards.link.protocol import Command
from fieldlab.suites.common.bench import open_bench
from support import ROOT

# With r1 as the base and 4 in r0: the first byte touched, how many are, and the alignment that they need.
ACCESSES = {
    "ldr r2, [r1, #-4]": (-4, 4, 1),
    "str r2, [r1, #8]!": (8, 4, 1),
    "ldr r2, [r1], #-4": (0, 4, 1),
    "ldrsb r2, [r1, #-3]": (-3, 1, 1),
    "strh r2, [r1, r0]": (4, 2, 1),
    "ldr r2, [r1, r0, lsl #2]": (16, 4, 1),
    "cmp r0, #0; it hi; ldrhi r2, [r1]; it ls; ldrls r2, [r1, #40]; pld [r1, #40]": (0, 4, 1),
    "ldrb r2, [r1], #1; add r1, #1; ldrb r2, [r1]": (0, 3, 1),
    "ldrd r2, r3, [r1, #-8]": (-8, 8, 4),
    "strd r2, r3, [r1], #8": (0, 8, 4),
    "cmp r0, #4; itt eq; ldmeq r1!, {r2, r3}; ldreq r2, [r1]": (0, 12, 4),
    "stmdb r1!, {r0, r2, r3}": (-12, 12, 4),
    "ldrex r2, [r1]": (0, 4, 4),
    "ldrexd r2, r3, [r1]": (0, 8, 8),
    "vldr s0, [r1, #4]": (4, 4, 4),
    "vstr d0, [r1, #-8]": (-8, 8, 4),
    "vldm r1, {s0-s2}": (0, 12, 4),
    "vstmdb r1!, {d0-d1}": (-16, 16, 4),
    "vld1.32 {d0-d2}, [r1]!": (0, 24, 1),
    "vst1.64 {d0-d1}, [r1:128]": (0, 16, 16),
    "vld1.32 {d0[1]}, [r1:32], r0": (0, 4, 4),
    "vld1.8 {d0[], d1[]}, [r1]": (0, 1, 1),
    "vst3.16 {d0[1], d1[1], d2[1]}, [r1]": (0, 6, 1),
    "vld4.8 {d0-d3}, [r1:256]": (0, 32, 32),
}
ARM_ACCESSES = {
    "ldmib r1, {r2, r3}": (4, 8, 4),
    "stmda r1, {r2, r3}": (-4, 8, 4),
    "ldrh r2, [r1, -r0]": (-4, 2, 1),
}
# Whether an interrupt could spoil it.
STACKS = {
    "push {r0, r1}; str r0, [sp, #-8]!; ldr r0, [sp], #8; vpush {d0}; vpop {d0}; pop {r0, r1}": False,
    "str r0, [sp, #-8]; push {r0, r1}; pop {r0, r1}": False,  # a probe
    "str r0, [sp, #-8]; ldr r0, [sp, #-8]": True,
    "str r0, [sp, #-8]; sub sp, #8; ldr r0, [sp]; add sp, #8": True,
    "push {r0, r1}; mov r2, sp; add sp, #8; ldr r0, [r2, #4]": True,
    "sub r2, sp, #4096; vst1.8 {d0}, [r2]; vld1.8 {d0[7]}, [r2]": True,
}

PROGRAM = """
#include "arm-twin/agent_watch.c"
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
static jmp_buf next;
static _Alignas(64) uint8_t arena[256];
void agent_report_fault(const char *cause, uintptr_t address) { puts(cause); longjmp(next, 1); }
uint8_t board_read(void) { return 0; }
static void on_bus_error(int number) { board_strict_end(); agent_report_fault("unaligned", 0); }
static void try(void (*code)(int, uint8_t *), int skew, int first, int bytes) {
    signal(SIGBUS, on_bus_error);
    if (setjmp(next))
        return;
    board_strict_begin(arena, sizeof arena);
    board_strict_allow(arena + 128 + skew + first, bytes);
    code(4, arena + 128 + skew);
    board_strict_end();
    puts("fine");
}
"""


def outcomes(folder, mode, trials):
    """Each trial is code, how far its base is from alignment, and the first byte and size of its operand."""
    names = {code: f"code_{index}" for index, code in enumerate({trial[0]: None for trial in trials})}
    source = PROGRAM + "".join(
        f'__attribute__((naked)) void {name}() {{ __asm__(".syntax unified; {code}; bx lr"); }}\n'
        for code, name in names.items()
    )
    calls = "".join(f"try({names[code]}, {skew}, {first}, {size});" for code, skew, first, size in trials)
    program = a8_program(folder, f"{source} int main(void) {{ {calls} }}", mode, f"-I{ROOT}/harness/agent")
    return subprocess.check_output([twin_program("cortex-a8"), program], text=True).splitlines()


@pytest.mark.parametrize("mode", ["-marm", "-mthumb"])
def test_every_kind_of_access_is_checked_to_the_byte(tmp_path, mode):
    expected = {}
    for code, (first, size, alignment) in (ACCESSES | (ARM_ACCESSES if mode == "-marm" else {})).items():
        verb = "wrote" if re.match("v?st", code) else "read"
        expected[code, alignment, first, size] = "fine"
        expected[code, 0, first, size - 1] = f"{verb} 1 byte past an operand of {size - 1} bytes"
        expected[code, 0, first + 1, size] = f"{verb} 1 byte before an operand of {size} bytes"
        expected[code, 0, 100, size] = f"{verb} outside its operands"
        if alignment > 1:
            expected[code, alignment // 2, first, size] = "unaligned"
    assert dict(zip(expected, outcomes(tmp_path, mode, expected), strict=True)) == expected


def test_data_below_the_stack_pointer_is_found(tmp_path):
    found = outcomes(tmp_path, "-mthumb", [(code, 0, 0, 0) for code in STACKS])
    assert ["below the stack pointer" in outcome for outcome in found] == list(STACKS.values())


@pytest.mark.parametrize(
    ("code", "faults"),
    [
        ("ldr r2, [r1]; strh r2, [r1, #1]; cmp r1, r1; it ne; ldmne r1, {r2, r3}", False),
        ("ldm r1, {r2, r3}", True),
        ("cmp r1, r1; itt eq; strdeq r2, r3, [r1]; moveq r2, #0", True),
        ("vldr s0, [r1]", True),
    ],
)
def test_the_cortex_m4_takes_a_usage_fault(tmp_path, code, faults):
    source = f"""void on_fault(void) {{ print(REG(0xE000ED28) >> 24); for (;;); }}
    void run(void) {{ __asm__ volatile("ldr r1, =0x20010002; {code}" : : : "r1", "r2", "r3"); print(0); }}"""
    done = run_bare(tmp_path, source)
    assert (done.returncode, done.stdout, "unaligned access" in done.stderr) == (
        faults,
        f"{faults:d}\n",
        faults,
    )


@pytest.mark.parametrize(
    ("board", "way", "cause"),
    [
        ("m4-virtual", 0, r"wrote to a register of the cycle counter at .*\(play_counter"),  # pauses it
        ("m4-virtual", 1, "wrote to a register of the cycle counter"),  # resets it
        ("m4-virtual", 2, "wrote to a register of the cycle counter"),  # writes what is there
        ("m4-virtual", 3, "wrote to TIM2"),
        ("m4-virtual", 4, "stopped or moved the cycle counter"),  # as silicon would find it
        ("a8-virtual", 0, "steers the cycle counter"),
        ("a8-virtual", 1, "steers the cycle counter"),
        ("a8-virtual", 2, "steers the cycle counter"),
        ("a8-virtual", 3, r"illegal instruction at .*\(play_counter"),
    ],
)
def test_touching_the_cycle_counter_is_a_failure(board, way, cause):
    with open_bench(*driver_and_image(board, "tricks")) as bench, pytest.raises(VariantCrash, match=cause):
        bench.run(stage_trick(bench, "counter", [way]), Command.TIME, 0, 9)
