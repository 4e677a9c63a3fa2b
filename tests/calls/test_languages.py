"""C++, NASM, objects and archives; any range; any gcc or clang with any flags."""

import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calls_support import BOARDS, FIELD, lab, needs_x86, write_files
from fieldlab.base.errors import UsageError
from fieldlab.build.choices import cflags_from, cflags_in
from fieldlab.build.toolchain import Toolchain
from fieldlab.model.oracle.representations.montgomery import Montgomery
from fieldlab.model.targets import all_targets
from support import fieldlab, run

NEGATE = "#include <fieldlab/fp.h>\nvoid fp_neg(fp *out, const fp *a) { fp_sub(out, &(fp){{0}}, a); }\n"
CPP = """#include <cstdint>
#include <fieldlab/fp.h>
template <int N> struct Scale {
    volatile std::uint32_t factor;
    Scale() { factor = N; }
    void apply(fp *out, const fp *a) const { fp zero{}; if (factor == 1) fp_sub(out, &zero, a); }
};
static const Scale<1> one;
extern "C" int fp_half(int x) { return x; }
void fp_neg(fp *out, const fp *a) { one.apply(out, a); }
"""
NASM = """%include "inc/size.inc"
default rel
section .text
extern fp_sub
global fp_neg
fp_neg: mov rdx, rsi
        lea rsi, [zero]
        jmp fp_sub
section .rodata
zero:   times SIZE db FILL
"""
UNPADDED = "void fp_sub(void *, const void *, const void *); extern const long zero[3];\n"
MEMBERS = {
    "neg.c": UNPADDED + "void fp_neg(void *out, const void *a) { fp_sub(out, zero, a); }",
    "zero.c": "const long zero[3]; void fp_half(void) {}",
    "unused.c": "void missing(void); void unused(void) { missing(); }",
}
RUST = """#[no_mangle]
pub unsafe extern "C" fn fp_neg(out: *mut [u64; 3], a: *const [u64; 3]) {
    extern "C" { fn fp_sub(out: *mut [u64; 3], a: *const u64, b: *const [u64; 3]); }
    fp_sub(out, vec![0u64; 3].as_ptr(), a)
}"""


def compiled(folder, *flags):
    for name, text in MEMBERS.items():
        (folder / name).write_text(text)
    subprocess.run(["gcc", "-O2", "-c", *flags, *MEMBERS], cwd=folder, check=True)
    subprocess.run(["ar", "rcs", "lib.a", "zero.o", "unused.o", "neg.o"], cwd=folder, check=True)
    return {name: (folder / name).read_bytes() for name in ("neg.o", "zero.o", "lib.a")}


@pytest.mark.parametrize(
    "board", ["host", *(pytest.param(each, marks=pytest.mark.full) for each in BOARDS[1:])]
)
def test_cpp_gets_c_linkage_and_its_constructors_run(tmp_path, board):
    folder = write_files(tmp_path / "mine", {"neg.cpp": CPP}, ["fp_neg"])
    compilers = ["gcc"] if board == "host" else ["gcc", "clang"]
    lab(folder, ["fp_neg", "fp_half"], ["kat", "memory"], board, compilers=compilers).assert_all_passed()


def test_nasm_takes_includes_and_defines_and_only_x86(tmp_path):
    files = {"neg.asm": NASM, "inc/size.inc": "%define SIZE 24\n"}
    folder = write_files(tmp_path / "mine", files, ["fp_neg"], "defines = { FILL = 0 }")
    lab(folder, ["fp_neg"]).assert_all_passed()
    assert "is for NASM" in lab(folder, ["fp_neg"], board="a8-virtual").check(verdict="skip")["detail"]


@needs_x86
def test_objects_and_archives_link_and_what_is_not_one_is_named(tmp_path):
    built = compiled(tmp_path)
    write_files(tmp_path / "good/objects", {name: built[name] for name in ("neg.o", "zero.o")}, ["fp_neg"])
    write_files(tmp_path / "good/archive", {"lib.a": built["lib.a"]}, ["fp_neg"])
    lab(tmp_path / "good", ["fp_neg", "fp_half"]).assert_all_passed()

    foreign, slim = compiled(tmp_path, "-m32"), compiled(tmp_path, "-flto")
    bad = {
        "cut": ({"neg.o": built["neg.o"][:200]}, "not a whole ELF object"),
        "text": ({"lib.a": b"version https://git-lfs.github.com/spec/v1"}, "is not an archive"),
        "foreign": ({"neg.o": foreign["neg.o"]}, "is for 32-bit x86"),
        "foreigns": ({"lib.a": foreign["lib.a"]}, "is not for x86-64"),
        "slim": ({"neg.o": slim["neg.o"]}, "without -flto"),
    }
    for name, (files, _) in bad.items():
        write_files(tmp_path / "bad" / name, files, ["fp_neg"])
    outcome = lab(tmp_path / "bad", ["fp_neg"])
    for name, (_, words) in bad.items():
        assert words in outcome.check(variant=name, suite="build", verdict="fail")["detail"]


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("rustc"), reason="rustc is not installed")
def test_a_rust_library_with_its_standard_library(tmp_path):
    (tmp_path / "neg.rs").write_text(RUST)
    subprocess.run(["rustc", "--crate-type", "staticlib", "-O", "neg.rs"], cwd=tmp_path, check=True)
    folder = write_files(tmp_path / "mine", {"libneg.a": (tmp_path / "libneg.a").read_bytes()}, ["fp_neg"])
    run(impls=folder, board="host", field=FIELD, op="fp_neg", suite=["kat", "memory"]).assert_all_passed()


@needs_x86
@pytest.mark.full
def test_all_of_them_are_emitted(tmp_path):
    write_files(tmp_path / "all/cpp", {"neg.cpp": CPP}, ["fp_neg"])
    write_files(tmp_path / "all/archive", {"lib.a": compiled(tmp_path)["lib.a"]}, ["fp_neg"])
    write_files(
        tmp_path / "all/nasm", {"neg.asm": NASM, "inc/size.inc": "SIZE equ 24\nFILL equ 0\n"}, ["fp_neg"]
    )
    for name in ("cpp", "archive", "nasm"):
        done = fieldlab("emit", name, "--impls", tmp_path / "all", "--field", FIELD, "--out", tmp_path / name)
        assert done.returncode == 0, done.stderr


# Adds a large multiple of p to the sums that are small enough, or with TOO_FAR to nearly all.
LAZY_ADD = """#include <fieldlab/range.h>
void fp_add(fp *out, const fp *a, const fp *b) {
    static const fp_word doublings[][FP_WORDS] = FP_P_DOUBLINGS_LIMBS;
    fp sum;
    fp_neg(&sum, b);
    fp_sub(&sum, a, &sum);
    fp_dword carry = 0;
    if (sum.w[FP_WORDS - 1] < (TOO_FAR ? FP_P[FP_WORDS - 1] : 2))
        for (int i = 0; i < FP_WORDS; i++, carry >>= FP_WORD_BITS)
            sum.w[i] = carry += (fp_dword)sum.w[i] + (*doublings)[i];
    *out = sum;
}"""
INHERITED = ["fp_add", "fp_sub", "fp_neg", "fp_half", "fp_mul", "fp_sqr", "fp_inv", "fp_encode", "fp2_mul"]


@pytest.mark.parametrize(
    "bound", ["2^182", *(pytest.param(each, marks=pytest.mark.full) for each in ("4p", "2^192"))]
)
def test_any_range_inherits_the_whole_field(tmp_path, bound):
    extra = f'range = "{bound}"\ndefines = {{ TOO_FAR = 0 }}'
    folder = write_files(tmp_path / "mine", {"add.c": LAZY_ADD}, ["fp_add"], extra, base="safegcd")
    outcome = lab(folder, [*INHERITED, "wide"], opts=["1"])
    outcome.assert_all_passed()
    skipped = {row["op"] for row in outcome.checks(verdict="skip")}
    assert skipped == ({"mp_mul", "fp_redc"} if bound == "2^192" else set())


def test_a_range_is_held_to_and_a_bad_one_is_named(tmp_path):
    def outcome_for(name, bound):
        extra = f'range = "{bound}"\ndefines = {{ TOO_FAR = 1 }}'
        folder = write_files(tmp_path / name, {"add.c": LAZY_ADD}, ["fp_add"], extra, base="safegcd")
        return lab(folder, ["fp_add"], opts=["1"])

    assert "outside the range [0, 2^182)" in outcome_for("far", "2^{182}").check(verdict="fail")["detail"]
    assert "between this p and" in outcome_for("small", "2^100").check(verdict="skip")["detail"]
    with pytest.raises(UsageError, match="key 'range': expected a formula"):
        outcome_for("words", "twice p")


@given(st.integers(0, 2**131), st.integers(0, 2**127 - 2), st.randoms(use_true_random=False))
def test_every_operand_of_a_range_lies_in_it(slack, value, rng):
    p = 2**127 - 1
    form = Montgomery(p, 32, bound=p + slack)
    assert all(form.value(stored) == value for stored in form.forms(value))
    assert max(form.forms(value)) + p >= p + slack
    assert all(stored < p + slack for stored in [*form.forms(value), *form.edges(), form.structured(rng)])


def test_a_compiler_by_path_and_its_flags_reach_the_code_and_the_record(tmp_path):
    (wrapper := tmp_path / "my-cc").write_text('#!/bin/sh\nexec gcc -DBY_WRAPPER "$@"\n')
    wrapper.chmod(0o755)
    source = "#if !defined BY_WRAPPER || ANSWER != 42\n#error\n#endif\n" + NEGATE
    folder = write_files(tmp_path / "mine", {"neg.c": source}, ["fp_neg"])
    options = {"compiler": "./my-cc", "cflags": ["-DANSWER=42", "-fwrapv -fno-inline"], "opt": "O0"}
    boards = ["host", "a8-virtual"]
    outcome = run(impls=folder, board=boards, field=FIELD, op="fp_neg", suite="memory", **options)
    ran = outcome.check(board="host", verdict="pass")
    assert (
        ran["compiler"].startswith(f"{wrapper} ")
        and cflags_in(ran["flags"]) == "-DANSWER=42 -fwrapv -fno-inline"
    )
    assert "and this board is cortex-a8" in outcome.check(board="a8-virtual", verdict="skip")["detail"]


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"compilers": ["clnag"]}, "Did you mean 'clang'"),
        ({"compilers": ["/no/such/gcc"]}, "there is no program"),
        ({"compilers": ["ls"]}, "neither gcc nor clang"),
        ({"cflags": ["-fnonsense"]}, "refuses these flags"),
        ({"cflags": ["-flto"]}, "cannot have -flto"),
        ({"cflags": ["-D'open"]}, "No closing quotation"),
    ],
)
def test_a_bad_choice_is_bad_usage(tmp_path, request_, words):
    with pytest.raises(UsageError, match=words):
        lab(write_files(tmp_path / "mine", {"neg.c": NEGATE}, ["fp_neg"]), ["fp_neg"], **request_)


@pytest.mark.parametrize("target", all_targets().values(), ids=all_targets())
def test_flags_come_back_from_a_record(target):
    flags = cflags_from(["-march=native '-DNAME=a b'"])
    assert cflags_from([cflags_in(Toolchain(target, cflags=flags).recorded_flags)]) == flags
    assert cflags_in(Toolchain(target).recorded_flags) == ""
