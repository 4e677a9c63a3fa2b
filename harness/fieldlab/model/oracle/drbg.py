"""The generator that turns the seed of a NIST known-answer record into coins."""

from fieldlab.base.numbers import ceil_div

SEED_BYTES = 48


class Drbg:
    """AES-256 CTR_DRBG with no derivation function, as in NIST's known-answer programs."""

    def __init__(self, seed: bytes) -> None:
        self._key, self._counter = bytes(32), 0
        self._update(seed)

    def _blocks(self, count: int) -> bytes:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes  # slow to import

        start = ((self._counter + 1) % 2**128).to_bytes(16, "big")
        self._counter += count
        return Cipher(algorithms.AES(self._key), modes.CTR(start)).encryptor().update(bytes(16 * count))

    def _update(self, provided: bytes) -> None:
        state = bytes(x ^ y for x, y in zip(self._blocks(3), provided, strict=True))
        self._key, self._counter = state[:32], int.from_bytes(state[32:], "big")

    def read(self, length: int) -> bytes:
        output = self._blocks(ceil_div(length, 16))[:length]
        self._update(bytes(SEED_BYTES))
        return output
