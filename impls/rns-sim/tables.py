"""The constants of a base, as C."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rns_base import CHANNEL_BITS, RANGE, WRAP_BITS, Base, cofactor_inverses

from fieldlab.generator import Unsupported, ceil_div, round_up

_TAG_SHIFT = 56
_CHANNEL_MASK = (1 << CHANNEL_BITS) - 1
# The narrow base spans 2^7 times the 16p that size estimates cover, so that their scale is true to 2^-7.
_NARROW_HEADROOM = 1 << 11


@dataclass(frozen=True)
class _Table:
    meaning: str
    declaration: str
    initialiser: str


def _braces(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _plain(values: Iterable[int]) -> str:
    return _braces(f"{value:#x}u" for value in values)


def _factors(values: Iterable[int]) -> str:
    return _braces(f"FACTOR({value:#x})" for value in values)


def _rows(rows: Iterable[str]) -> str:
    return "{\n" + "".join(f"    {row},\n" for row in rows) + "}"


def _by_lanes(rows: Sequence[Sequence[int]], lanes: int) -> str:
    """The first `lanes` channels of every row, then the next, and so on."""
    padded = [[*row, *[0] * (-len(row) % lanes)] for row in rows]
    firsts = range(0, len(padded[0]), lanes)
    return _factors(value for first in firsts for row in padded for value in row[first : first + lanes])


def _check_folds(base: Base, rows: Sequence[Sequence[int]]) -> None:
    """lanes.h folds a channel's sum into 64 bits, and takes factors below 2^55."""
    largest_quotient = (sum(base.cofactors) << CHANNEL_BITS) // base.p
    scalars = [*base.moduli, base.channels, largest_quotient]
    for modulus, column in zip(base.moduli, zip(*rows, strict=True), strict=True):
        high = sum(map(int.__mul__, scalars, column)) >> CHANNEL_BITS
        if high * ((1 << CHANNEL_BITS) - modulus) + (1 << 56) >> 64 or base.reciprocal_bits > 54:
            raise Unsupported(f"sums over {base.channels} channels would overflow a 64-bit word")


def _reduction_tables(base: Base, lanes: int) -> list[_Table]:
    rows = [base.residues(each) for each in (*base.cofactors, -(base.product % base.p), -base.p)]
    _check_folds(base, rows)
    leading = [base.leading(cofactor) for cofactor in base.cofactors]
    wraps = list(enumerate(map(base.leading, base.wraps)))
    multiples = [k * (base.product % base.p) // base.p for k, _ in wraps]
    return [
        _Table("1 / (Q / q_i) mod q_i", "uint64_t rns_inverses[RNS_SLOTS]", _factors(base.inverses)),
        _Table(
            "the 96 leading bits of Q / q_i mod p: their low half",
            "uint64_t rns_leading_lows[RNS_SLOTS]",
            _factors(each & _CHANNEL_MASK for each in leading),
        ),
        _Table(
            "and their high half",
            "uint64_t rns_leading_highs[RNS_SLOTS]",
            _factors(each >> CHANNEL_BITS for each in leading),
        ),
        _Table(
            "the 96 leading bits of k Q mod p: their low half, under a top byte of k",
            "uint64_t rns_wrap_lows[RNS_CHANNELS + LANES]",
            _plain(k << _TAG_SHIFT | each & _CHANNEL_MASK for k, each in wraps),
        ),
        _Table(
            "and their high half, under a top byte of floor(k (Q mod p) / p)",
            "uint64_t rns_wrap_highs[RNS_CHANNELS + LANES]",
            _plain(multiples[k] << _TAG_SHIFT | each >> CHANNEL_BITS for k, each in wraps),
        ),
        _Table(
            "the residues of each Q / q_i mod p, then of -(Q mod p) and of -p",
            "uint64_t rns_reduction_rows[(RNS_CHANNELS + 2) * RNS_SLOTS]",
            _by_lanes(rows, lanes),
        ),
    ]


def _narrow_tables(base: Base, narrow: list[int], words: int) -> list[_Table]:
    """For the first few moduli, whose product N is a little above p."""
    product, inverses = math.prod(narrow), cofactor_inverses(narrow)
    scale = product // (16 * base.p)
    weights = [
        ((scale * inverse % q << 64) + q // 2) // q for inverse, q in zip(inverses, narrow, strict=True)
    ]

    def as_words(integer: int) -> str:
        return _plain(integer >> 32 * i & 0xFFFFFFFF for i in range(words))

    return [
        _Table(
            "times the residues of a, these sum to about 2^64 a / 16p modulo 2^64",
            "uint64_t rns_size_weights[RNS_NARROW_CHANNELS]",
            _plain(weights),
        ),
        _Table("1 / (N / q_i) mod q_i", "uint64_t rns_narrow_inverses[RNS_SLOTS]", _factors(inverses)),
        _Table(
            "N / q_i, where N is the product of the narrow base",
            "uint32_t rns_narrow_cofactors[RNS_NARROW_CHANNELS][RNS_WORDS]",
            _rows(as_words(product // modulus) for modulus in narrow),
        ),
        _Table("-N", "uint32_t rns_minus_narrow_product[RNS_WORDS]", as_words(-product)),
        _Table("p", "uint32_t rns_p[RNS_WORDS]", as_words(base.p)),
        _Table("-p", "uint32_t rns_minus_p[RNS_WORDS]", as_words(-base.p)),
    ]


def _element_tables(base: Base, digits: int, lanes: int) -> list[_Table]:
    offsets = [(1 << CHANNEL_BITS) - modulus for modulus in base.moduli]
    return [
        _Table("2^48 - q_i", "uint64_t rns_offsets[RNS_SLOTS]", _plain(offsets)),
        _Table("2p", "uint64_t rns_two_p[RNS_SLOTS]", _plain(base.residues(RANGE * base.p))),
        _Table("(p + 1) / 2", "uint64_t rns_one_half[RNS_SLOTS]", _plain(base.residues((base.p + 1) // 2))),
        _Table(
            "the residues of each 2^(48 i)",
            "uint64_t rns_digit_rows[RNS_DIGITS * RNS_SLOTS]",
            _by_lanes([base.residues(1 << CHANNEL_BITS * i) for i in range(digits)], lanes),
        ),
    ]


def slots(base: Base, lanes: int) -> int:
    return round_up(base.channels, lanes)


def c_files(base: Base, lanes: int) -> dict[str, str]:
    count = next(
        i for i in range(base.channels + 1) if math.prod(base.moduli[:i]) > _NARROW_HEADROOM * base.p
    )
    words = ceil_div((RANGE * base.p).bit_length() + 1, 32)
    digits = ceil_div(base.p.bit_length(), CHANNEL_BITS)
    macros = {
        "LANES": lanes,
        "RNS_CHANNELS": base.channels,
        "RNS_SLOTS": slots(base, lanes),
        "RNS_NARROW_CHANNELS": count,
        "RNS_DIGITS": digits,
        "RNS_WORDS": words,
        "RNS_WRAP_BITS": WRAP_BITS,
        "RNS_RECIPROCAL_BITS": base.reciprocal_bits,
        "RNS_RECIPROCAL": f"UINT64_C({base.reciprocal(base.reciprocal_bits):#x})",
    }
    tables = [
        *_element_tables(base, digits, lanes),
        *_reduction_tables(base, lanes),
        *_narrow_tables(base, base.moduli[:count], words),
    ]
    declarations = [f"extern const {each.declaration}; /* {each.meaning} */\n" for each in tables]
    definitions = [f"_Alignas(8 * LANES) const {each.declaration} = {each.initialiser};\n" for each in tables]
    return {
        "rns_constants.h": "".join(f"#define {name} {value}\n" for name, value in macros.items()),
        "rns_tables.h": "".join(declarations),
        "rns_tables.c": '#include "rns.h"\n' + "".join(definitions) + "END_LANES\n",
    }
