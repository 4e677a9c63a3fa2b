"""The host's side of harness/agent/frame.h."""

import struct
import zlib
from dataclasses import dataclass

PAYLOAD_MAX = 4096

_END, _ESCAPE = b"\xc0", b"\xdb"
_HEADER = struct.Struct("<HBB")
_LONGEST_ON_THE_WIRE = 2 * (_HEADER.size + PAYLOAD_MAX + 4)


@dataclass(frozen=True)
class Frame:
    sequence: int
    kind: int
    payload: bytes = b""


def encode(frame: Frame) -> bytes:
    body = _HEADER.pack(len(frame.payload), frame.sequence, frame.kind) + frame.payload
    body += zlib.crc32(body).to_bytes(4, "little")
    return _END + body.replace(_ESCAPE, b"\xdb\xdd").replace(_END, b"\xdb\xdc") + _END


def _decode(escaped: bytes) -> Frame | None:
    data = escaped.replace(b"\xdb\xdc", _END).replace(b"\xdb\xdd", _ESCAPE)
    body, crc = data[:-4], data[-4:]
    if len(body) < _HEADER.size or zlib.crc32(body) != int.from_bytes(crc, "little"):
        return None
    length, sequence, kind = _HEADER.unpack_from(body)
    return Frame(sequence, kind, body[_HEADER.size :]) if length == len(body) - _HEADER.size else None


class Decoder:
    """Cuts a byte stream into frames, however it is split."""

    def __init__(self) -> None:
        self._pending = b""

    @property
    def is_mid_frame(self) -> bool:
        return bool(self._pending)

    def feed(self, data: bytes) -> list[Frame | None]:
        """The frames that `data` completes, with None for each damaged one."""
        *complete, pending = (self._pending + data).split(_END)
        self._pending = pending[: _LONGEST_ON_THE_WIRE + 1]
        return [_decode(escaped) for escaped in complete if escaped]
