"""A stale, damaged or full cache, and a full data folder, are never the variant's failure."""

import json
import os
import shutil
import subprocess

import pytest

from calls_support import FIELD, lab, needs_x86, write_files
from fieldlab.base import sandbox
from fieldlab.base.cache import cached
from fieldlab.boards.fpga_soc.design import socket_design
from fieldlab.build.dependencies import named_in
from fieldlab.build.image import Accelerator
from fieldlab.build.toolchain import Toolchain, compile_object
from fieldlab.model.targets import native_target
from support import FIELDLAB, environment

NEGATE = "#include <fieldlab/fp.h>\nvoid fp_neg(fp *out, const fp *a) { fp_sub(out, &(fp){{0}}, a); }\n"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@needs_x86
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("name", "source", "middle", "innermost"),
    [
        ("a.S", '.include "../in c/middle.inc"', '.include "../in c/inner"', '.ascii "%s"'),
        ("a.s", '.include "middle.inc"', '.incbin "inner"', "%s"),
        ("a.S", "#define TEXT(x) #x\n.include TEXT(middle.inc)", '.incbin "inner"', "%s"),
        ("a.c", r'__asm__(".include \"middle.inc\"");', '.incbin "inner"', "%s"),
        ("a.asm", '%include "middle.inc"', '%include "inner"', 'db "%s"'),
        ("a.asm", '%include "../in c/middle.inc"', 'incbin "inner"', "%s"),
    ],
)
def test_whatever_the_tools_read_is_in_the_key(tmp_path, cache, compiler, name, source, middle, innermost):
    for folder in ("src", "in c"):
        (tmp_path / folder).mkdir()
    (tmp_path / "src" / name).write_text(source + "\n")
    (tmp_path / "in c/middle.inc").write_text(middle + "\n")

    def object_with(text):
        (tmp_path / "in c/inner").write_text(innermost % text + "\n")
        return compile_object(
            Toolchain(native_target(), compiler), tmp_path / "src" / name, [f"-I{tmp_path}/in c"]
        )

    first = object_with("the first text")
    assert b"the other text" in object_with("the other text").read_bytes()
    assert object_with("the first text") == first


def test_a_new_header_that_hides_another_is_noticed(tmp_path, cache):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/text.h").write_text('char text[] = "far";')
    (source := tmp_path / "a.c").write_text('#include "text.h"')
    compile_object(Toolchain(native_target()), source, ["-Iinc"])
    (tmp_path / "text.h").write_text('char text[] = "nearer";')
    assert b"nearer" in compile_object(Toolchain(native_target()), source, ["-Iinc"]).read_bytes()


DAMAGES = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "lost": lambda path: path.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_each_damaged_file_of_an_entry_is_made_again(tmp_path, cache, damage):
    (source := tmp_path / "a.c").write_text("int answer = 42;")

    def products():
        folder = cached("test", "key", lambda folder: (folder / "file").write_text("whole"))
        return compile_object(Toolchain(native_target()), source).read_bytes(), (folder / "file").read_text()

    whole = products()
    files = [path for path in cache.rglob("*") if path.is_file() and path.suffix != ".lock"]
    assert len(files) >= 5
    for path in files:
        damage(path)
        assert products() == whole


@pytest.mark.full
def test_a_run_after_a_power_cut_gives_the_same_rows(tmp_path, cache):
    folder = write_files(tmp_path / "mine", {"neg.c": NEGATE}, ["fp_neg"], base="safegcd")
    before = lab(folder, ["fp_neg"], ["kat", "memory"], opts=["0"])
    for path in filter(os.path.isfile, cache.rglob("*")):
        DAMAGES["cut"](path)
    after = lab(folder, ["fp_neg"], ["kat", "memory"], opts=["0"])
    after.assert_all_passed()
    assert after.record["results"] == before.record["results"]


def with_small_disk(place, kibibytes, script, **variables):
    """Runs `fieldlab run` after the script, with a file system of its own at that place."""
    place.mkdir()
    box = ["bwrap", "--dev-bind", "/", "/", "--size", str(kibibytes << 10), "--tmpfs", place]
    if not shutil.which("bwrap") or subprocess.run([*box, "true"], check=False).returncode:
        pytest.skip("bubblewrap cannot mount a file system here")
    selection = [
        "--board",
        "host",
        "--variant",
        "c-ref",
        "--field",
        FIELD,
        "--suite",
        "memory",
        "--op",
        "fp_add",
    ]
    command = [
        *box,
        "sh",
        "-c",
        f'{script}; exec "$@"',
        "sh",
        *FIELDLAB,
        "run",
        *selection,
        "--json",
        "run.json",
    ]
    return subprocess.run(command, env=environment(**variables), capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "kibibytes", [40, *(pytest.param(size, marks=pytest.mark.full) for size in (4, 900))]
)
def test_a_full_disk_under_the_cache_is_a_lab_fault(tmp_path, kibibytes):
    place = tmp_path / "small"
    done = with_small_disk(place, kibibytes, 'set -- "$@" --no-store', FIELDLAB_CACHE=str(place))
    assert done.returncode == 3, done.stdout + done.stderr
    assert "Free some space" in done.stdout
    assert {row["verdict"] for row in json.loads((tmp_path / "run.json").read_text())["checks"]} == {"error"}


def test_a_source_cannot_blame_the_disk(tmp_path):
    folder = write_files(tmp_path / "mine", {"neg.c": "#error No space left on device"}, ["fp_neg"])
    assert lab(folder, ["fp_neg"]).status == 1


def test_a_full_data_folder_loses_no_run(tmp_path):
    place = tmp_path / "small"
    done = with_small_disk(place, 4, f"head -c 4096 /dev/zero > {place}/filler", FIELDLAB_HOME=str(place))
    assert done.returncode == 3 and "the run is not stored" in done.stderr, done.stderr
    assert "fp_add" in done.stdout and json.loads((tmp_path / "run.json").read_text())["results"]


def test_a_submitted_source_cannot_have_the_lab_read_what_its_sandbox_hides(tmp_path):
    (tree := tmp_path / "tree").mkdir()
    for path in (tree / "open.inc", tree / ".env", tmp_path / "outside"):
        path.write_text("text")
    names = f'"open.inc" ".env" "../outside" "{tmp_path}/outside"'.encode()
    with sandbox.entered(sandbox.Sandbox(sandbox.Limits(), (tree,), (tree / ".env",))):
        assert named_in(names, [tree]) == {tree / "open.inc"}
    assert len(named_in(names, [tree])) == 4


def test_gateware_is_keyed_on_what_it_includes(tmp_path):
    (rtl := tmp_path / "rtl").mkdir()
    (rtl / "unit.sv").write_text('`include "../sizes.vh"\n')
    (tmp_path / "sizes.vh").write_text('initial $readmemh("table.hex", table);')
    accelerator = Accelerator("unit", [rtl / "unit.sv"], [rtl], {})
    digests = []
    for text in ("00", "01"):
        (rtl / "table.hex").write_text(text)
        digests += [accelerator.digest, socket_design(accelerator).digest]
    assert len(set(digests)) == 4
