"""The host's framing against the agent's own frame.c."""

import ctypes
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlab.boards.link.frames import PAYLOAD_MAX, Decoder, Frame, encode
from support import ROOT

BOARD = """
#include "frame.h"
#include <string.h>
static const uint8_t *input;
static uint8_t *output;
uint8_t board_read(void) { return *input++; }
void board_write(const uint8_t *bytes, size_t length) { memcpy(output, bytes, length); output += length; }

/* Sends back each good frame up to the one of kind 255. */
long echo(const uint8_t *from, uint8_t *to) {
    static struct frame frame;
    frame_init();
    for (input = from, output = to;;)
        if (frame_receive(&frame)) {
            if (frame.kind == 255)
                return output - to;
            frame_send(frame.sequence, frame.kind, frame.payload, frame.length);
        }
}
"""

awkward_bytes = st.lists(st.sampled_from(b"\xc0\xdb\xdc\xdd\x00") | st.integers(0, 255), max_size=40).map(
    bytes
)
payloads = st.builds(
    lambda data, times: (data * times)[:PAYLOAD_MAX], awkward_bytes, st.sampled_from([1, 999])
)
frames = st.builds(Frame, st.integers(0, 255), st.integers(0, 254), payloads)


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    (folder / "board.c").write_text(BOARD)
    sources = [f"-I{ROOT / 'harness/agent'}", folder / "board.c", ROOT / "harness/agent/frame.c"]
    subprocess.run(["gcc", "-O1", "-shared", "-fPIC", *sources, "-o", folder / "frames.so"], check=True)
    library = ctypes.CDLL(str(folder / "frames.so"))

    def echo(data):
        output = ctypes.create_string_buffer(2 * len(data) + 16)
        length = library.echo(data + 2 * encode(Frame(0, 255)), output)
        return output.raw[:length]

    return echo


def good(data):
    return [frame for frame in Decoder().feed(data) if frame]


@given(st.lists(frames, max_size=4))
def test_both_sides_write_the_same_bytes(agent, sent):
    wire = b"".join(map(encode, sent))
    assert agent(wire) == wire
    assert Decoder().feed(wire) == sent


@given(st.lists(frames, max_size=4), st.integers(1, 300))
def test_the_host_decodes_any_split(sent, step):
    wire, decoder = b"".join(map(encode, sent)), Decoder()
    assert [frame for at in range(0, len(wire), step) for frame in decoder.feed(wire[at : at + step])] == sent
    assert not decoder.is_mid_frame


@given(awkward_bytes | st.just(b"\xdb"), frames)
def test_both_sides_find_the_frame_after_noise(agent, noise, frame):
    assert good(agent(noise + encode(frame))) == good(noise + encode(frame)) == [frame]


@given(frames, frames, st.data())
def test_neither_side_takes_a_damaged_frame_for_another(agent, first, second, data):
    wire = bytearray(encode(first))
    at = data.draw(st.integers(1, len(wire) - 2))
    wire[at : at + 1] = data.draw(st.binary(max_size=2))
    for received in (good(bytes(wire) + encode(second)), good(agent(bytes(wire) + encode(second)))):
        assert received in ([second], [first, second])


def test_an_oversized_frame_is_dropped(agent):
    after = Frame(2, 2, b"after")
    assert good(agent(encode(Frame(1, 1, bytes(PAYLOAD_MAX + 1))) + encode(after))) == [after]
