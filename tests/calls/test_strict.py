"""Each thing that a strict call checks, on each board where it can go wrong, and eight arguments."""

from pathlib import Path

import pytest

from calls_support import BOARDS, lab, write_files

FAULTY, EIGHT = Path(__file__).with_name("faulty"), Path(__file__).with_name("eight")
HOST, HOST32, M4, A8, SOC = BOARDS
X86, ARM = [HOST, HOST32], [M4, A8]

# The operation, its operands, the boards, and what the failure says. faults.c numbers the faults.
FAULTS = {
    "read-past": ("fp_neg", "1", BOARDS, "past an operand"),
    "read-one-byte-past": ("fp_encode", "1", BOARDS, "past an operand"),
    "read-before": ("fp_neg", "2", BOARDS, " an operand"),
    "below-stack": ("fp_neg", "3", BOARDS, "below the stack pointer"),
    "aligned-element": ("fp_neg", "4", BOARDS, "weakest alignment"),
    "aligned-bytes": ("fp_encode", "4", [HOST, *ARM, SOC], "weakest alignment"),
    "aligned-stack": ("fp_neg", "5", BOARDS, "weakest alignment"),
    "carry-on-entry": ("fp_cswap", "6,0,0", [*X86, *ARM], "rubbish"),
    "mxcsr": ("fp_neg", "7", X86, "control bits of MXCSR"),
    "fpscr": ("fp_neg", "7", ARM, "control bits of FPSCR"),
    "direction": ("fp_neg", "8", X86, "direction flag"),
    "x87-control": ("fp_neg", "9", X86, "x87 control word"),
    "no-emms": ("fp_neg", "a", X86, "EMMS"),
    "interrupt-mask": ("fp_neg", "b", [M4, SOC], "interrupts are masked"),
    "tp": ("fp_neg", "c", [SOC], "gp or tp"),
    "paused-counter": ("fp_neg", "d", X86, "cycle counter"),
    "wide-argument": ("fp_cswap", "e,0,0", [HOST], "narrow argument"),
}


def faulty(board, op, case):
    return lab(FAULTY, [op], board=board, case=case, workloads=[EIGHT])


@pytest.mark.parametrize(
    ("board", "fault"),
    [(board, fault) for board in BOARDS for fault, (_, _, on, _) in FAULTS.items() if board in on],
)
def test_a_fault_fails_and_is_named(board, fault):
    op, case, _, words = FAULTS[fault]
    outcome = faulty(board, op, case)
    assert outcome.status == 1, outcome.output
    assert words in outcome.check(suite="kat", verdict="fail")["detail"]


@pytest.mark.parametrize("board", BOARDS)
def test_what_the_abi_allows_passes(board):
    for op, case in (("fp_neg", "f"), ("fp_neg", "10"), ("fp_encode", "0"), ("fp_cswap", "0,1,1")):
        faulty(board, op, case).assert_all_passed()


@pytest.mark.parametrize(
    "board", [HOST, M4, *(pytest.param(each, marks=pytest.mark.full) for each in (HOST32, A8, SOC))]
)
def test_eight_arguments_arrive_in_every_kind_of_call(board):
    ops = ["nested_sum", "weighted_sum"]
    suites = ["kat", "ct", "memory", "cycles"]
    outcome = lab(FAULTY, ops, suites, board, workloads=[EIGHT], baseline="faulty")
    outcome.assert_all_passed()
    assert all(outcome.value(op=op) > 0 and outcome.value("stack_bytes", op=op) > 0 for op in ops)


@pytest.mark.full
def test_the_socs_counter_may_be_read_and_not_written(tmp_path):
    source = """#include <fieldlab/fp.h>
    void fp_neg(fp *out, const fp *a) {
        static const fp zero;
        __asm__ volatile("csrr t0, mcycle\\n j 1f\\n .word 0xB0029073\\n 1: %s" : : : "t0");
        fp_sub(out, &zero, a);
    }"""
    write_files(tmp_path / "reads", {"neg.c": source % "nop"}, ["fp_neg"])
    write_files(tmp_path / "writes", {"neg.c": source % "csrw mcycle, t0"}, ["fp_neg"])
    outcome = lab(tmp_path, ["fp_neg"], ["cycles"], SOC, baseline="reads")
    assert outcome.check(variant="reads")["verdict"] == "pass", outcome.output
    assert "writes the cycle counter at" in outcome.check(variant="writes", verdict="fail")["detail"]
    assert not outcome.results(variant="writes")


def test_fp_init_keeps_the_callers_state_too(tmp_path):
    source = """#include <fieldlab/fp.h>
    void fp_init(void) { __builtin_ia32_ldmxcsr(0x7F80); }
    void fp_neg(fp *out, const fp *a) { fp_sub(out, &(fp){{0}}, a); }"""
    outcome = lab(write_files(tmp_path / "mine", {"neg.c": source}, ["fp_neg"]), ["fp_neg"])
    assert "fp_init changes the control bits of MXCSR" in outcome.check(verdict="fail")["detail"]
