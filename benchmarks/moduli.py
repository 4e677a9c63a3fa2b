"""Candidates per second on one core: the prime search beside the plain method."""

import time

from fieldlab.studies.moduli import cpu
from fieldlab.studies.moduli.census import count
from fieldlab.studies.moduli.space import parse_space


def main() -> None:
    cpu.program()
    for primes, bits, methods in (
        ("3,5,7,11^1:", "352:479", (False, True)),
        ("3,5,7,11,13^1:", "352:479", (False,)),
        ("3,5,7,11,13,17", "373:381", (False,)),
    ):
        space = parse_space(primes, bits)
        size = count(space)
        for plain in methods:
            start = time.monotonic()
            found = cpu.search(space, plain=plain)
            rate = size / (time.monotonic() - start) / 1e6
            method = "plain" if plain else "cpu"
            print(f"{primes} {bits} {method}: {size:,} candidates, {rate:.0f} M/s, {len(found)} found")


if __name__ == "__main__":
    main()
