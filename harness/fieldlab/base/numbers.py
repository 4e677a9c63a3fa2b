"""Integer arithmetic that deserves a name."""


def ceil_div(dividend: int, divisor: int) -> int:
    return (dividend + divisor - 1) // divisor


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def trailing_zeros(value: int) -> int:
    """The exponent of 2 in a positive integer."""
    return (value & -value).bit_length() - 1
