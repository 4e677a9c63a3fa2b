"""`stm32f4-discovery` as a user runs it, with the twin standing where the silicon would."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from arm_support import FIELD, driver_and_image
from fieldlab.base.errors import LabFault
from fieldlab.boards.cortex_m4 import openocd_command
from fieldlab.boards.link.frames import Decoder, Frame, encode
from fieldlab.boards.physical import Fixture, PhysicalOptions
from fieldlab.suites.common.bench import open_bench
from link_support import configuration
from support import environment, fieldlab, run

BOARD = "stm32f4-discovery"
SELECTION = {"variant": "c-ref", "field": FIELD, "opt": "Os", "op": "fp_add"}


def entry(discovery, **changes):
    return {"name": BOARD, "port": str(discovery.port), "flash_command": discovery.flash_command} | changes


def connect(discovery, **changes):
    options = entry(discovery, **changes)
    return open_bench(*driver_and_image(options.pop("name"), **options))


def test_a_run_flashes_with_openocd_and_agrees_with_the_twin(discovery, tmp_path):
    flash = shlex.join(discovery.flash_command).replace("{image}", "image.bin")
    (tmp_path / "openocd").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {tmp_path}/arguments\n{flash}\n')
    (tmp_path / "openocd").chmod(0o755)
    board = {"name": BOARD, "port": str(discovery.port), "probe_serial": "066DFF"}
    env = configuration(tmp_path, board | {"reset_command": ["touch", str(tmp_path / "was reset")]})
    env["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    outcome = run(board=[BOARD, "m4-virtual"], suite=["kat", "ct", "cycles"], env=env, **SELECTION)
    outcome.assert_all_passed()
    real, twin = outcome.results(board=BOARD) + outcome.results(board="m4-virtual")
    assert (real["source"], twin["source"]) == ("counter", "model")
    assert real["image"] == twin["image"]
    # Calls along a chain differ by a cycle, and the twin averages over a shorter chain.
    assert real["value"] == pytest.approx(twin["value"], abs=0.25)
    assert (tmp_path / "arguments").read_text().splitlines() == openocd_command("066DFF")[1:]
    assert (tmp_path / "was reset").exists()
    assert discovery.flashes == 1


def test_a_failed_flash_is_a_lab_fault_in_the_flashers_words(discovery, tmp_path):
    env = configuration(
        tmp_path, entry(discovery, flash_command=["sh", "-c", "echo no ST-LINK found; exit 3"])
    )
    outcome = run(board=BOARD, suite="kat", env=env, **SELECTION)
    assert (outcome.status, outcome.check(suite="kat")["verdict"]) == (3, "error")
    assert re.search(
        "flashing .* failed:\n.*no ST-LINK found", outcome.check(suite="kat")["detail"], re.DOTALL
    )


def test_a_flash_that_did_not_take_is_a_stale_image(discovery):
    discovery.load(driver_and_image("m4-virtual", "tricks")[1].path.with_suffix(".bin").read_bytes())
    discovery.keeps_old_image = True
    with pytest.raises(LabFault, match="stale image"), connect(discovery):
        pass


def test_a_power_cycle_revives_a_board_that_has_vanished(discovery, tmp_path):
    port = tmp_path / "vanished"
    with pytest.raises(LabFault, match="plugged in"), connect(discovery, port=str(port)):
        pass
    with connect(
        discovery, port=str(port), power_command=["ln", "-s", str(discovery.port), str(port)]
    ) as bench:
        assert bench.agent.arena_bytes == 65536


@pytest.mark.parametrize(
    ("command", "message"),
    [(["false"], "power_command of .* failed"), (["true"], "even after a power cycle")],
)
def test_a_power_cycle_that_does_not_help(discovery, command, message):
    with (
        pytest.raises(LabFault, match=message),
        connect(discovery, port="gone", power_command=command, boot_seconds=0),
    ):
        pass


def test_the_lock_keeps_other_processes_out_until_its_holder_dies(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDLAB_LOCKS", str(tmp_path))
    holder = (
        "from types import SimpleNamespace; from fieldlab.boards.physical import *\n"
        "with Fixture(SimpleNamespace(name='other name'), '/dev/serial/x', PhysicalOptions()).held():\n"
        "    input('held')"
    )
    board = driver_and_image("m4-virtual")[0].board
    fixture = Fixture(board, "/dev/serial/x", PhysicalOptions(lock_seconds=0))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder], env=environment(), **pipes) as other:
        assert other.stdout.read(4) == b"held"
        with pytest.raises(LabFault, match="still in use"), fixture.held():
            pass
        with Fixture(board, "/dev/serial/y", PhysicalOptions(lock_seconds=0)).held():
            other.kill()
    with fixture.held():
        assert other.returncode == -9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "key 'port' is required"),
        ({"port": "/dev/ttyUSB0"}, "can name another device"),
        ({"port": "p", "probe_serial": "1; exec reboot"}, "key 'probe_serial'"),
        ({"port": "p", "power_command": "off; on"}, "key 'power_command'"),
    ],
)
def test_bad_configuration(tmp_path, options, message):
    outcome = run(board=BOARD, env=configuration(tmp_path, {"name": BOARD} | options))
    assert (outcome.status, message in outcome.output) == (2, True), outcome.output


def calibrate(tmp_path, board, *arguments):
    words = [word for name, value in SELECTION.items() for word in (f"--{name}", value)]
    return fieldlab(
        "calibrate", "--board", board["name"], *words, *arguments, env=configuration(tmp_path, board)
    )


def test_calibrate_finds_no_error_when_the_board_is_the_model(discovery, tmp_path):
    done = calibrate(tmp_path, entry(discovery), "--tolerance", "0.1")  # the chains differ in length
    assert done.returncode == 0, done.stderr
    assert re.search(r"fp_add +c-ref +gcc -Os +([\d.]+) +\1 +[+-]0.0%", done.stdout)


def test_calibrate_reports_a_board_that_is_slower_than_its_model(discovery, tmp_path):
    decoder = Decoder()

    def twice_the_cycles(frame):
        if len(frame.payload) != 12 + 16 + 32:  # conduct, two timings and an element
            return frame
        doubled = 2 * int.from_bytes(frame.payload[12:28], "little")
        return Frame(
            frame.sequence,
            frame.kind,
            frame.payload[:12] + doubled.to_bytes(16, "little") + frame.payload[28:],
        )

    discovery.to_host = lambda data: b"".join(encode(twice_the_cycles(frame)) for frame in decoder.feed(data))
    done = calibrate(tmp_path, entry(discovery), "--tolerance", "5")
    assert "worst -50.0%" in done.stdout
    assert (done.returncode, "off by more than 5%" in done.stderr) == (3, True)


@pytest.mark.parametrize(("board", "message"), [("m4-virtual", "is virtual"), ("host", "has no twin")])
def test_calibrate_needs_a_real_board_with_a_twin(board, message):
    done = fieldlab("calibrate", "--board", board)
    assert (done.returncode, message in done.stderr) == (2, True)
