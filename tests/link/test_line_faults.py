"""The Cortex-M4 image at the end of a bad serial line. No fault of the line may count against a variant."""

import contextlib
import time
from functools import cache
from random import Random

import pytest

from arm_support import driver_and_image, stage_trick
from fieldlab.base.errors import LabFault, VariantCrash
from fieldlab.boards.link.agent import Agent
from fieldlab.boards.link.frames import Decoder, Frame, encode
from fieldlab.boards.link.protocol import Command, Reply, pack_words
from fieldlab.boards.link.streams import LinkLost, open_serial
from fieldlab.suites.common.bench import Bench

VALUES = list(range(0xC0DB00, 0xC0DB00 + 40))  # with both bytes that need escaping


@cache
def tricks():
    return driver_and_image("m4-virtual", "tricks")


@contextlib.contextmanager
def connected(discovery, patience=0.5, greeting=None):
    driver, image = tricks()
    discovery.load(image.path.with_suffix(".bin").read_bytes())
    with open_serial(str(discovery.port), 115_200) as stream:
        Agent(stream, image.build_id, 30)  # the twin is up, so a short patience is no race
        discovery.to_host = greeting or discovery.to_host
        yield Bench(driver, image, Agent(stream, image.build_id, patience), 1)


def echo(bench):
    _, rows = bench.outputs(stage_trick(bench, "nothing", VALUES), 0, len(VALUES))
    return [value for ((value,),) in rows]


def spoiling(kind, spoil, times=1):
    """A filter that passes the first frames of this kind through `spoil`, as bytes."""
    decoder = Decoder()

    def line(data):
        nonlocal times
        out = b""
        for frame in decoder.feed(data):
            is_hit = frame.kind == kind and times > 0 and (kind != Reply.DONE or len(frame.payload) > 100)
            times -= is_hit
            out += spoil(encode(frame)) if is_hit else encode(frame)
        line.is_spent = times == 0
        return out

    return line


DAMAGE = {
    "lost whole": lambda data: b"",
    "a lost byte": lambda data: data[:4] + data[5:],
    "a flipped bit": lambda data: data[:3] + bytes([data[3] ^ 4]) + data[4:],
    "cut short": lambda data: data[: len(data) // 2],
    "noise before": lambda data: b"\x00\xff\xc0\x13\xdb" + data,
    "doubled": lambda data: data + data,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "kind", [Command.WRITE, Command.LIST, Reply.STARTED, Reply.DONE], ids=lambda k: k.name
)
def test_one_bad_frame_changes_no_answer(discovery, monkeypatch, kind, damage):
    monkeypatch.setenv("FIELDLAB_DEADLINE", "2")
    with connected(discovery, patience=1) as bench:
        line = spoiling(kind, DAMAGE[damage])
        setattr(discovery, "to_host" if isinstance(kind, Reply) else "to_board", line)
        assert echo(bench) == VALUES
        assert line.is_spent
        assert echo(bench) == VALUES


def test_steady_noise_in_both_directions(discovery):
    rng = Random(1)

    def noisy(data):
        return bytes(byte ^ 0x20 if rng.random() < 1e-4 else byte for byte in data)

    with connected(discovery, patience=2) as bench:
        discovery.to_board = discovery.to_host = noisy
        for _ in range(25):
            assert echo(bench) == VALUES


def test_a_long_call_survives_losing_its_started(discovery):
    """It outlasts five times the patience, and must be neither given up nor started again."""
    requests = []

    def slowly(data):
        time.sleep(3)
        return data

    with connected(discovery) as bench:
        lose, delay = spoiling(Reply.STARTED, DAMAGE["lost whole"]), spoiling(Reply.DONE, slowly)
        discovery.to_host = lambda data: delay(lose(data))
        discovery.to_board = spoiling(Command.LIST, lambda data: requests.append(data) or data, times=9)
        assert echo(bench) == VALUES
    assert len(requests) == 1


@pytest.mark.parametrize(
    "stale",
    [
        b"boot banner\r\n",
        encode(Frame(1, Reply.FAULT, bytes(8) + b"an earlier crash")),
        encode(Frame(1, Reply.DONE, pack_words(1, 65536, 1) + bytes(16))),
        encode(Frame(1, Reply.REFUSED)),
        encode(Frame(1, Reply.DONE, bytes(500)))[:200],
    ],
    ids=["text", "fault", "another image's hello", "refusal", "half a frame"],
)
def test_stale_bytes_do_not_spoil_the_handshake(discovery, stale):
    waiting = [stale]
    with connected(discovery, 2, lambda data: (waiting.pop() if waiting else b"") + data) as bench:
        assert echo(bench) == VALUES
    assert not waiting


def test_lasting_silence_in_mid_frame_is_a_lab_fault(discovery, monkeypatch):
    def cut(data):
        discovery.to_host = lambda data: b""
        return data[:50]

    monkeypatch.setenv("FIELDLAB_DEADLINE", "2")
    with connected(discovery, patience=2) as bench, pytest.raises(LabFault, match="silent in mid-frame"):
        discovery.to_host = spoiling(Reply.DONE, cut)
        echo(bench)


@pytest.mark.parametrize(
    ("line", "message"),
    [(lambda data: b"", "silent"), (lambda data: data.replace(b"\x80", b"\x8f"), "damaged")],
)
def test_a_dead_or_garbled_line_is_a_lab_fault(discovery, line, message):
    with (
        pytest.raises(LabFault, match=f"does not answer HELLO: .*{message}"),
        connected(discovery, 0.5, line),
    ):
        pass


def test_unplugging_during_a_call_is_a_lab_fault(discovery):
    with connected(discovery, patience=5) as bench, pytest.raises(LinkLost):
        discovery.to_host = spoiling(Reply.STARTED, lambda data: discovery.unplug() or data)
        bench.run(stage_trick(bench, "hang", [0]), Command.LIST, 0, 1)


def test_a_hang_that_the_board_cannot_report_is_still_the_variants(discovery, monkeypatch):
    """As on silicon, which keeps no deadline."""
    monkeypatch.setenv("FIELDLAB_DEADLINE", "1")
    with connected(discovery, patience=2) as bench, pytest.raises(VariantCrash, match="hung: no result"):
        discovery.to_host = spoiling(Reply.FAULT, DAMAGE["lost whole"])
        bench.run(stage_trick(bench, "hang", [0]), Command.LIST, 0, 1)
