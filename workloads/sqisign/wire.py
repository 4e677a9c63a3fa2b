"""Keys and signatures as bytes. Integers are little-endian, and a real part comes before an imaginary one."""

from dataclasses import dataclass
from io import BytesIO

from fieldlab.workload import Fp2

from .parameters import Level


class Invalid(Exception):
    """Why a signature is rejected."""


def encode(level: Level, *coordinates: int) -> bytes:
    return b"".join(each.to_bytes(level.fp_bytes, "little") for each in coordinates)


def decode(level: Level, data: bytes) -> Fp2:
    re, im = (int.from_bytes(part, "little") for part in (data[: level.fp_bytes], data[level.fp_bytes :]))
    if max(re, im) >= level.p:
        raise Invalid("a coordinate is p or more")
    return Fp2(re, im, level.p)


@dataclass(frozen=True)
class Signature:
    auxiliary_a: bytes
    matrix: tuple[int, ...]  # row by row
    challenge: bytes
    auxiliary_hint: int
    challenge_hint: int

    @staticmethod
    def read(level: Level, data: bytes) -> "Signature":
        """From the start of `data`."""
        if len(data) < level.signature_bytes:
            raise Invalid("the signature is too short")
        read = BytesIO(data).read
        return Signature(
            read(2 * level.fp_bytes),
            tuple(int.from_bytes(read(level.entry_bytes), "little") for _ in range(4)),
            read(level.challenge_bytes),
            *read(2),
        )

    def write(self, level: Level) -> bytes:
        matrix = b"".join(entry.to_bytes(level.entry_bytes, "little") for entry in self.matrix)
        return self.auxiliary_a + matrix + self.challenge + bytes([self.auxiliary_hint, self.challenge_hint])
