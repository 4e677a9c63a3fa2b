"""The constants of a base, as a SystemVerilog package."""

from collections.abc import Sequence

from rns_base import CHANNEL_BITS, LEADING_BITS, WRAP_BITS, Base

from fieldlab.generator import Unsupported, ceil_div

MAX_PRIME_BITS = 1024
_PAPER_COLUMNS = 4
_SHORTEST_INTERVAL = 6  # rns_reduction.sv holds some values for this many cycles


def interval(base: Base) -> int:
    """Cycles between reductions, when four channels are summed in each."""
    return max(_SHORTEST_INTERVAL, ceil_div(base.channels, _PAPER_COLUMNS))


def _vector(name: str, meaning: str, bits: int, values: Sequence[int]) -> str:
    items = ",\n        ".join(f"{bits}'h{value:x}" for value in reversed(values))
    return f"    // {meaning}\n    localparam logic [{bits * len(values) - 1}:0] {name} = {{{items}}};\n"


def package(base: Base) -> str:
    """In each vector the first value has the lowest bits."""
    if base.p.bit_length() > MAX_PRIME_BITS:
        raise Unsupported(f"the unit is built for primes of up to {MAX_PRIME_BITS:,} bits")
    offsets = [(1 << CHANNEL_BITS) - modulus for modulus in base.moduli]
    columns = ceil_div(base.channels, interval(base))
    spare = columns * interval(base) - base.channels
    matrix = [cofactor % modulus for modulus in base.moduli for cofactor in base.cofactors]
    sizes = {
        "CHANNELS": base.channels,
        "INTERVAL": interval(base),
        "COLUMNS": columns,
        "OFFSET_BITS": max(offsets).bit_length(),
        "WRAP_BITS": WRAP_BITS,
        "RECIPROCAL_BITS": base.reciprocal_bits,
    }
    vectors = [
        (
            "OFFSETS",
            "2^48 - q_j, and 0 up to the last column",
            max(offsets).bit_length(),
            offsets + [0] * spare,
        ),
        ("INVERSES", "1 / (Q / q_i) mod q_i", CHANNEL_BITS, base.inverses),
        ("P", "p mod q_j", CHANNEL_BITS, base.residues(base.p)),
        (
            "COFACTORS",
            "(Q / q_i mod p) mod q_j, by j then i",
            CHANNEL_BITS,
            matrix + [0] * spare * base.channels,
        ),
        (
            "LEADING",
            "the leading bits of Q / q_i mod p",
            LEADING_BITS,
            list(map(base.leading, base.cofactors)),
        ),
        (
            "WRAPS",
            "(k Q mod p) mod q_j, by k then j",
            CHANNEL_BITS,
            [r for w in base.wraps for r in base.residues(w)],
        ),
        ("LEADING_WRAPS", "the leading bits of k Q mod p", LEADING_BITS, list(map(base.leading, base.wraps))),
        ("RECIPROCAL", "2^(e + t) / p", base.reciprocal_bits + 1, [base.reciprocal(base.reciprocal_bits)]),
    ]
    lines = [f"    localparam int {name} = {value};\n" for name, value in sizes.items()]
    return "package rns;\n" + "".join([*lines, *(_vector(*each) for each in vectors)]) + "endpackage\n"
