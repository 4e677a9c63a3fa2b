"""The headers generated from a prime."""

from fieldlab.base.c_text import c_words, header
from fieldlab.base.numbers import trailing_zeros
from fieldlab.model.fields import Field
from fieldlab.model.oracle.elements import is_square
from fieldlab.model.oracle.representations.base import Representation
from fieldlab.model.workloads.contract import Contract, own_contract


def _params(field: Field, representation: Representation) -> str:
    word_bits = representation.word_bits
    words = representation.size * 8 // word_bits
    macros = {
        "FP_BITS": field.p.bit_length(),
        "FP_BYTES": field.byte_length,
        "FP_HAS_FP2": int(field.has_fp2),
        "FP_WORD_BITS": word_bits,
        "FP_WORDS": words,
        "FP_IS_MONTGOMERY": 0,
        "FP_IS_WORD_MONTGOMERY": 0,
        "FP_P_BYTES": c_words(field.p, 8, field.byte_length),
        "FP_P_LIMBS": c_words(field.p, word_bits, words),
    } | representation.constants()
    double_word = "unsigned __int128" if word_bits == 64 else "uint64_t"
    declarations = [
        "#ifndef __ASSEMBLER__",
        "#include <stdint.h>",
        f"typedef uint{word_bits}_t fp_word;",
        f"__extension__ typedef {double_word} fp_dword;",
        *(
            f"static const fp_word {array}[FP_WORDS] __attribute__((unused)) = {array}_LIMBS;"
            for array in ("FP_P", "FP_P_PLUS_ONE", "FP_BOUND")
            if f"{array}_LIMBS" in macros
        ),
        "#endif",
    ]
    return header("params", macros, "\n".join(declarations))


def _exponents(field: Field) -> str:
    p = field.p
    two_adicity = trailing_zeros(p - 1)
    odd_part = (p - 1) >> two_adicity
    non_square = next(candidate for candidate in range(2, p) if not is_square(candidate, p))
    constants = {
        "FP_HALF_BYTES": (p + 1) // 2,
        "FP_INVERSE_EXPONENT": p - 2,
        "FP_EULER_EXPONENT": (p - 1) // 2,
        "FP_SQRT_EXPONENT": (p + 1) // 4 if two_adicity == 1 else (odd_part - 1) // 2,
        "FP_INVERSE_SQRT_EXPONENT": (p - 3) // 4,
        "FP_ROOT_OF_UNITY_BYTES": pow(non_square, odd_part, p),
    }
    macros = {name: c_words(value, 8, field.byte_length) for name, value in constants.items()}
    return header("exponents", {"FP_TWO_ADICITY": two_adicity, **macros})


def field_headers(
    field: Field, representation: Representation, contract: Contract | None = None
) -> dict[str, str]:
    """Include path to text."""
    headers: dict[str, str] = {}
    for workload in (contract or own_contract()).workloads.values():
        headers |= workload.code.headers(field.p)
    return headers | {
        "fieldlab/params.h": _params(field, representation),
        "fieldlab/exponents.h": _exponents(field),
    }
