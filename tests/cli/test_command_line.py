import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from fieldlab.base.config import SECTIONS
from fieldlab.record.model import Run
from fieldlab.record.speedups import speedups
from support import FIELDLAB, environment, fieldlab, run, write_variant

HANG = 'void fp_mul(fp *out, const fp *a, const fp *b) { for (;;) __asm__ volatile(""); }'
CRASH = "void fp_mul(fp *out, const fp *a, const fp *b) { __builtin_trap(); }"
QUIT = "void _exit(int); void fp_mul(fp *out, const fp *a, const fp *b) { _exit(0); }"
LEAK = """static volatile int seen;
void fp_neg(fp *out, const fp *a) { fp zero = {{0}}; if (a->w[0]) seen++; fp_sub(out, &zero, a); }"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rnu"], "Did you mean 'run'"),
        (["run", "--board", "m4-virtul"], "Did you mean 'm4-virtual'"),
        (["run", "--variant", "cref"], "Did you mean 'c-ref'"),
        (["run", "--suite", "cycle"], "Did you mean 'cycles'"),
        (["run", "--op", "fp_mult"], "Did you mean 'fp_mul'"),
        (["run", "--profile", "nighty"], "Did you mean 'nightly'"),
        (["run", "--opt", "O9"], "unknown optimisation level"),
        (["run", "--field", "9^9^9"], "too large"),
        (["run", "--seed", "-1"], "--seed"),
        (["run", "--impls", "nowhere"], "no such folder"),
        (["run", "--json", "nowhere/run.json"], "no folder nowhere"),
        (["run", "--rsp", "nothing.rsp"], "No such file"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, list) else "",
)
def test_bad_usage_exits_with_2_and_the_cause(arguments, message):
    done = fieldlab(*arguments)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False), (
        done.stderr
    )


def test_help_and_lists():
    assert "mutate" in fieldlab("--help").stdout
    listing = fieldlab("list").stdout
    assert all(name in listing for name in ("soc-virtual", "c-ref", "sqisign669", "sike_decaps", "nightly"))


@pytest.mark.full
def test_a_missing_tool_is_a_lab_fault_and_the_doctor_names_its_package(tmp_path):
    (tmp_path / "bin").mkdir()
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith("arm-none-eabi"):
            (tmp_path / "bin" / program.name).symlink_to(program)
    env = {"PATH": str(tmp_path / "bin")}
    doctor = fieldlab("doctor", env=env)
    assert doctor.returncode == 3 and "apt-get install gcc-arm-none-eabi" in doctor.stdout
    outcome = run(
        env=env, board=["m4-virtual", "host"], variant="c-ref", field="p434", suite="cycles", op="fp_add"
    )
    assert (
        outcome.status == 3
        and "gcc-arm-none-eabi" in outcome.check(board="m4-virtual", verdict="error")["detail"]
    )
    assert outcome.results(board="host")
    assert fieldlab("doctor").returncode == 0


@pytest.mark.parametrize("section", [name for name in SECTIONS if name != "board"])
@pytest.mark.full
def test_the_doctor_reads_every_section_of_the_configuration(section):
    Path("fieldlab.toml").write_text(f"[{section}]\nmistyped = 1\n")
    doctor = fieldlab("doctor")
    assert doctor.returncode == 2 and f"[{section}]" in doctor.stderr and "mistyped" in doctor.stderr


def test_a_hang_a_crash_and_an_exit_fail_only_their_variants(tmp_path):
    for name, source in {"hang": HANG, "crash": CRASH, "quit": QUIT}.items():
        write_variant(tmp_path / "all", name, source)
    outcome = run(
        impls=tmp_path / "all", board="host", field="p434", op="fp_mul", env={"FIELDLAB_DEADLINE": "2"}
    )
    assert outcome.status == 1
    details = {row["variant"]: row["detail"] for row in outcome.checks(suite="kat", verdict="fail")}
    assert "hung" in details["hang"] and "exited with status 0" in details["quit"]
    assert "crashed" in details["crash"] and "(fp_mul+0x" in details["crash"]
    assert [row["variant"] for row in outcome.results()] == ["c-ref"]


def test_a_variant_that_fails_a_check_gets_no_speedup(tmp_path):
    folder = write_variant(tmp_path, "leaky", LEAK, ["fp_neg"])
    outcome = run(impls=folder, board="host", field="p434", suite=["ct", "cycles"], op="fp_neg")
    assert outcome.results(variant="leaky") and " failed" in outcome.output
    assert [each.result.variant for each in speedups(Run.model_validate(outcome.record))] == ["c-ref"]


def _processes_with(marker):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if marker.encode() in (entry / "environ").read_bytes():
                found.append((entry / "cmdline").read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.full
def test_ctrl_c_keeps_finished_results_and_leaves_no_process(tmp_path):
    folder, marker = write_variant(tmp_path, "hang", HANG), f"marker-{os.getpid()}"
    arguments = ["run", "--impls", folder, "--board", "a8-virtual", "--field", "p434", "--op", "fp_mul"]
    with subprocess.Popen(
        [*FIELDLAB, *arguments, "--json", "run.json"],
        env=environment(FIELDLAB_DEADLINE="500", MARKER=marker),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        assert any("c-ref p434: kat pass, cycles pass" in line for line in child.stderr)
        while not any(b"image.elf" in command for command in _processes_with(marker)):
            time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        output, _ = child.communicate(timeout=100)
    assert child.returncode == 130 and "(interrupted)" in output
    assert _processes_with(marker) == []
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["interrupted"] and [row["variant"] for row in record["results"]] == ["c-ref"]
    assert {row["verdict"] for row in record["checks"]} == {"pass"}


def test_a_run_names_the_commit_of_its_variant_and_whether_it_was_dirty(tmp_path):
    folder = write_variant(tmp_path / "repo", "mine", CRASH, extra='targets = ["rv32im"]')
    git = ["git", "-C", folder.parent, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init", "-qb", "work"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], check=True)
    head = subprocess.run(
        [*git, "rev-parse", "HEAD"], check=True, capture_output=True, text=True
    ).stdout.strip()
    (folder / "code.c").write_text("")
    outcome = run(impls=folder, board="host", field="p434")
    assert (outcome.record["commit"], outcome.record["branch"], outcome.record["dirty"]) == (
        head,
        "work",
        True,
    )
    assert "is for rv32im" in outcome.check(suite="kat", verdict="skip")["detail"]
