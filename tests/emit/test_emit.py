"""`fieldlab emit`, followed as its README says, in a folder that knows nothing of the lab."""

import re
import shutil
import subprocess

import pytest

from fieldlab.base import paths
from fieldlab.model.fields import named_fields, parse_field
from support import fieldlab, write_variant
from x86.cpu import needs_adx

UNLISTED = "2^192-237"
QUICKEST = "2^128-159"  # no Fp2, so the least to compile

USER_PROGRAM = """
#include <fieldlab/fp.h>
#include <stdio.h>
int main(void) {
    uint8_t bytes[FP_BYTES] = {7};
    fp x;
    fp_decode(&x, bytes);
    fp_inv(&x, &x);
    fp_sqr(&x, &x);
    fp_encode(bytes, &x);
    for (int i = FP_BYTES; i--;)
        printf("%02x", bytes[i]);
}
"""


def emit(variant, out, *options, field=QUICKEST, status=0):
    done = fieldlab("emit", variant, "--field", field, "--out", out, *options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def shell(command, folder):
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, check=False)


def documented_command(folder):
    return re.search("```sh\n(.*)\n```", (folder / "README.md").read_text())[1]


def build_and_test(folder, flags=""):
    built = shell(f"{documented_command(folder)} {flags}", folder)
    assert built.returncode == 0, built.stderr
    return shell("./selftest", folder)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@needs_adx
def test_an_unlisted_prime_works_in_another_project_and_faults_are_caught(tmp_path):
    assert parse_field(UNLISTED) not in named_fields().values()
    emit("x86-adx", tmp_path / "emitted", "--board", "host", field=UNLISTED)
    project = shutil.move(tmp_path / "emitted", tmp_path / "their project")
    for text in contents(project).values():
        assert not any(str(place).encode() in text for place in (paths.RESOURCES, paths.cache_directory()))
        assert b"#pragma weak" not in text and b".weak" not in text
    assert build_and_test(project, "-Wall -Wextra -Werror").stdout.startswith("self-test passed")

    (project / "main.c").write_text(USER_PROGRAM)
    theirs = shell("clang -Iinclude main.c src/*/*.[cS] -o theirs && ./theirs", project)
    assert int(theirs.stdout, 16) == pow(7, -2, 2**192 - 237), theirs.stderr

    kernels = project / "src/x86-adx/kernels.S"
    original = kernels.read_text()
    for operation, right, wrong in [("fp_sqr", " adc ", " add "), ("fp_add", " cmovc ", " mov ")]:
        before, after = original.split(f"\n{operation}:")
        kernels.write_text(f"{before}\n{operation}:{after.replace(right, wrong, 1)}")
        failed = build_and_test(project, "-O0")
        assert (failed.returncode, failed.stdout) == (1, f"self-test FAILED: {operation}\n")


@pytest.mark.full
def test_an_added_variant_brings_its_headers_and_defines_and_nothing_is_overwritten(tmp_path):
    source = '#include "../library/twice.c"\nvoid fp_sqr(fp *out, const fp *a) { TIMES(out, a, a); }'
    folder = write_variant(
        tmp_path, "mine", source, ["fp_sqr"], 'include_dirs = ["../library"]\ndefines = { NAME = "fp_mul" }'
    )
    (tmp_path / "library").mkdir()
    (tmp_path / "library/twice.c").write_text("#include <times.h>\n")
    (tmp_path / "library/times.h").write_text("#define TIMES NAME\n")
    out = tmp_path / "out"
    emit("mine", out, "--impls", folder)
    assert "fp_sqr" not in (out / "src/c-ref/montgomery.c").read_text()

    edited, target = out / "src/mine/code.c", tmp_path / "notes.txt"
    target.write_text("my own work")
    edited.unlink()
    edited.symlink_to(target)
    (out / "README.md").unlink()
    before = contents(out)
    assert "src/mine/code.c" in emit("mine", out, "--impls", folder, status=2)
    assert contents(out) == before
    emit("mine", out, "--impls", folder, "--force")
    assert target.read_text() == "my own work"

    shutil.rmtree(tmp_path / "library")
    assert build_and_test(out, "-O0 -Wall -Wextra -Werror").returncode == 0


def test_a_wrong_variant_is_not_emitted(tmp_path):
    folder = write_variant(tmp_path, "wrong", "void fp_sqr(fp *out, const fp *a) { *out = *a; }", ["fp_sqr"])
    assert "FAILED: fp_sqr" in emit("wrong", tmp_path / "out", "--impls", folder, status=1)
    assert not (tmp_path / "out").exists()


@pytest.mark.full
def test_a_microcontroller_gets_one_object_to_link(tmp_path):
    emit("safegcd", tmp_path, "--board", "m4-virtual")
    assert shell(documented_command(tmp_path), tmp_path).returncode == 0
    assert " T fp_selftest\n" in shell("arm-none-eabi-nm field.o", tmp_path).stdout
    needed = shell("arm-none-eabi-nm -uj field.o", tmp_path).stdout.split()
    assert set(needed) <= {"memcpy", "memset"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x86-axd"], "Did you mean 'x86-adx'"),
        (["x86-adx", "--board", "m4-virtual"], "is for x86-64"),
        (["c-ref", "--board", "m5"], "unknown board"),
        (["c-ref", "--with", "curve"], "Fp(i) is not a field"),
        (["monte64", "--board", "soc-virtual"], "needs its accelerator"),
    ],
)
def test_bad_requests_are_explained(tmp_path, arguments, message):
    assert message in emit(arguments[0], tmp_path / "out", *arguments[1:], status=2)
    assert not (tmp_path / "out").exists()


@pytest.mark.full
@pytest.mark.parametrize(
    ("variant", "field", "options"),
    [
        ("gmp", "p434", ["--with", "protocol"]),
        ("safegcd", "2^255-19", ["--board", "host-x86-32"]),
        pytest.param("x86-adx", "2^2048-1557", ["--with", "curve"], marks=needs_adx),
    ],
)
def test_other_variants_and_levels(tmp_path, variant, field, options):
    emit(variant, tmp_path, *options, field=field)
    assert build_and_test(tmp_path, "-Wall -Wextra -Werror").returncode == 0
