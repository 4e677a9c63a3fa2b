"""Cortex-M4 chips from outside the checkout: the porting guide's, and one that is like no STM32."""

import contextlib
import os
import re
import shlex
import shutil
import struct
from pathlib import Path

import pytest

from arm_support import FIELD, driver_and_image, stage_trick
from fieldlab.base.config import load_config
from fieldlab.base.errors import LabFault, UsageError
from fieldlab.boards.chips import STM32F407
from fieldlab.boards.driver import driver_for
from fieldlab.boards.facts import load_boards
from fieldlab.boards.link.protocol import Command
from fieldlab.suites.common.bench import open_bench
from link_support import FakeDiscovery
from support import ROOT, fieldlab, write_variant

GUIDE = (ROOT / "docs/boards/porting.md").read_text()

ODD_FACTS = """
name = "ODD4"
sources = ["code/start.c"]
clock = { hz = 20_000_000, wait_states = 1 }
flash = { base = 0x4000, kib = 256 }
ram = [{ name = "lower", base = 0x1FFF_4000, kib = 48 }, { name = "upper", base = 0x2000_0000, kib = 16 }]
[uart]
baud = 115_200
register_bits = 8
receive = { data = 0x5006_A007, status = 0x5006_A004, bit = 4, ready_when = 0 }
send = { data = 0x5006_A007, status = 0x5006_A005, bit = 2 }
[twin]
registers = [{ address = 0x4006_4004, zeros = 1 }]
"""
ODD_START = """#include "cortex-m4/chip.h"
#include "../clock.h"
bool chip_start(void) { for (REGISTER(CLOCK) = 1; REGISTER(CLOCK) & 1;) continue; return true; }
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def driver(name):
    return driver_for(load_boards(load_config())[name])


@pytest.fixture
def guide():
    write(dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", GUIDE, re.MULTILINE | re.DOTALL)))


@pytest.fixture
def odd(tmp_path):
    board = '[[board]]\nname = "odd"\nlike = "m4-virtual"\nchip = "odd"\n'
    write({"odd/chip.toml": ODD_FACTS, "odd/code/start.c": ODD_START, "fieldlab.toml": board})
    write({"odd/clock.h": "#define CLOCK 0x40064004\n"})
    return str(tmp_path / "odd")


@pytest.mark.full
def test_the_guide_leads_to_a_twin_and_a_flashed_board(guide, tmp_path):
    """The chip's twin stands behind the cable, and OpenOCD's stand-in hands it the image."""
    with contextlib.closing(FakeDiscovery(tmp_path, driver("l476-virtual").twin)) as board:
        edit("fieldlab.toml", "/dev/serial/by-id/usb-STMicroelectronics_STM32_STLink_...", str(board.port))
        flash = shlex.join(board.flash_command).replace("{image}", "image.bin")
        write({"openocd": f'#!/bin/sh\necho "$@" > {tmp_path}/arguments\n{flash}\n'})
        Path("openocd").chmod(0o755)
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "FIELDLAB_LOCKS": str(tmp_path)}
        commands = re.findall(r"^fieldlab (.*)", GUIDE, re.MULTILINE)
        assert len(commands) == 3
        for command in commands:
            done = fieldlab(*command.split(), *(["--no-store"] if command.startswith("run") else []), env=env)
            assert done.returncode == 0, done.stdout + done.stderr
    assert "l476-virtual (model)" in done.stdout
    assert "worst +0.0%" in done.stdout
    assert re.match("-f board/st_nucleo_l4.cfg .* exit 0x08000000", Path("arguments").read_text())


@pytest.mark.full
def test_a_submitted_variant_builds_for_another_memory_map_in_the_sandbox(odd):
    where = """extern char stack_top[];
    void fp_neg(fp *out, const fp *a) {
        if ((uintptr_t)fp_neg >> 14 == 0 || (uintptr_t)fp_neg >> 19 || (uintptr_t)stack_top != 0x1FFF8000)
            __builtin_trap();
        fp_sub(out, &(fp){0}, a);
    }"""
    folder = write_variant(Path.cwd(), "placed", where, ["fp_neg"], 'uses = { fp_neg = ["fp_sub"] }')
    done = fieldlab("check", folder, "--board", "odd", "--field", FIELD)
    assert done.returncode == 0, done.stdout + done.stderr


def test_systick_counts_the_wraps_on_a_chip_without_a_timer(odd):
    with open_bench(*driver_and_image("m4-virtual", "tricks", chip=odd)) as bench:
        for periods in (1, 255, 256, 700):
            reply = bench.run(stage_trick(bench, "sleep", [periods]), Command.TIME, 0, 1)[1]
            empty, cycles = struct.unpack_from("<QQ", reply)
            assert abs(cycles - empty - periods * 2**24) < 10_000


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("chip.toml", "zeros = 1", "ones = 2", "keeps waiting for the register at 0x40064004"),
        ("clock.h", "0x40064004", "0x70000000", "starting the ODD4: fault at .* near 0x70000000"),
        ("code/start.c", "chip_start", "start", "start-up code in .*odd does not link"),
    ],
)
@pytest.mark.full
def test_broken_start_up_code_is_the_labs_fault(odd, name, old, new, message):
    edit(f"odd/{name}", old, new)
    with pytest.raises(LabFault, match=message), open_bench(*driver_and_image("m4-virtual", chip=odd)):
        pass


def test_the_series_follow_the_chip_and_not_its_place(odd):
    first = driver("odd").setup()
    assert (first["chip"], first["clock_hz"], first["wait_states"]) == ("ODD4", 20_000_000, 0)
    shutil.move("odd", "moved")
    edit("fieldlab.toml", 'chip = "odd"', 'chip = "moved"')
    write(
        {"moved/notes.txt": "words", "moved/chip.toml": ODD_FACTS + '[platformio]\nboard = "Mine"  # words'}
    )
    assert driver("odd").setup() == first
    edit("moved/clock.h", "4004", "4008")
    second = driver("odd").setup()
    edit("moved/chip.toml", "kib = 256", "kib = 128")
    assert len({each["chip_facts"] for each in (first, second, driver("odd").setup())}) == 3


def test_the_built_in_chip_adds_nothing_to_the_setup():
    write({"fieldlab.toml": '[[board]]\nname = "stm32f4-discovery"\nport = "/dev/serial/by-id/x"'})
    real = driver("stm32f4-discovery")
    assert real.setup() == {"clock_hz": 24_000_000, "wait_states": 0, "code": "flash", "data": "sram1"}
    assert (real.board.chip, real.arena_bytes, real.chip.facts.stack_bytes) == (STM32F407, 64 << 10, 32 << 10)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sources =", "source =", "did you mean 'sources'"),
        ('"start.c"', '"../start.c"', "'../start.c' is no C or assembly file within"),
        ("0x1000_0000", "0x2001_0000", "sram1 and sram2 overlap at 0x20010000"),
        ("0x1000_0000", "0x1000_0100", "key 'ram.1': its base 0x10000100 is no multiple of 4 KiB"),
        ("0x0800_0000", "0x6000_0000", "key 'flash': it ends at 0x60100000"),
        ("kib = 96", "kib = 16", "need 28 KiB, and sram1 has 16"),
        ("kib = 1024", "kib = 1048576", "key 'flash.kib'"),
        ("0x4000_4424", "0x24", "key 'uart.receive.data': 0x24 is not among the peripherals"),
        ("0x4000_4424", "0x4000_441C", "both data and status"),
        ("0x4000_4424", "0x4000_4425", "not aligned"),
        ("bit = 5", "bit = 32", "has no bit 32"),
        ("bit = 5", "bit = 7", "the same bit"),
        ("hz = 16_000_000", "hz = 16", "key 'clock.hz'"),
        ("[uart]", "[uart", "not valid TOML"),
    ],
)
def test_bad_facts_name_their_file_and_key(guide, old, new, message):
    edit("nucleo-l476/chip.toml", old, new)
    with pytest.raises(UsageError, match=rf"nucleo-l476/chip\.toml: .*{message}"):
        driver("l476-virtual")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("fieldlab.toml", '"nucleo-l476"', '"absent"', "there is no chip.toml in .*absent"),
        ("fieldlab.toml", '"nucleo-l476"', "4", "expected the path of a folder"),
        ("fieldlab.toml", '"stm32f4-discovery"', '"host"', "only a Cortex-M4 board"),
        ("nucleo-l476/chip.toml", "openocd =", "# openocd =", "'flash_command' is required"),
    ],
)
def test_a_bad_board_names_the_cause(guide, name, old, new, message):
    edit(name, old, new)
    with pytest.raises(UsageError, match=rf"fieldlab\.toml.*{message}"):
        driver("l476")
