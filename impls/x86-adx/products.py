"""Products and Montgomery reduction, interleaved row by row so that the sum stays in registers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import linear
from accumulator import Accumulator
from assembly import WORD, Function, Operand, Pointer, Word, split, words_in

from fieldlab.generator import trailing_zeros

# Adds the rows that reach down to a column, before that column is reduced.
Rows = Callable[[Accumulator, int], None]


@dataclass(frozen=True)
class Prime:
    p: int

    @property
    def words(self) -> int:
        return words_in(self.p)

    @property
    def radix(self) -> int:
        return 1 << 64 * self.words

    @property
    def multiple(self) -> int:
        """The range is 2p where that costs no extra word, since products then need no final subtraction."""
        return 2 if 4 * self.p < self.radix else 1

    @property
    def bound(self) -> int:
        return self.multiple * self.p

    @property
    def zero_words(self) -> int:
        """Those at the low end of p + 1."""
        return trailing_zeros(self.p + 1) // 64

    def reduced_maximum(self, maximum: int) -> int:
        """Of (t + q p) / R, for t <= maximum and q < R."""
        return (maximum + (self.radix - 1) * self.p) // self.radix

    def element(self, pointer: Pointer, index: int = 0) -> Operand:
        return Operand(pointer, index * self.words, self.words, self.bound - 1)


def product_rows(function: Function, a: Operand, b: Operand) -> Rows:
    """Row i is a[i] times b. Only a may be behind a parked pointer."""

    def add(accumulator: Accumulator, i: int) -> None:
        multiplier = a.words()[i]
        function.emit("mov", "rdx", multiplier.place)
        accumulator.add_row(i, multiplier.maximum, b.words(), b.maximum)

    return add


def square_rows(function: Function, a: Operand) -> Rows:
    """Row i is a[i] times (a[i] and twice the words above it), so each cross product is formed once."""
    count = words_in(2 * a.maximum)
    shifted, doubled = {}, {}  # word i of a, shifted left; and word i of 2a, which has a carry in as well
    register, twice = function.allocate(), function.allocate()
    for i, place in enumerate(a.places()[1:], 1):
        function.emit("mov", register, place)
        shifted[i] = Word(function.slot(), min(WORD - 2, 2 * (a.maximum >> 64 * i)))
        if i == 1:
            function.emit("add", register, register)
            function.emit("mov", shifted[i].place, register)
            continue
        doubled[i] = Word(function.slot(), min(WORD - 1, 2 * a.maximum >> 64 * i))
        function.emit("lea", twice, f"[{register} + {register}]")
        function.emit("adc", register, register)
        function.emit("mov", shifted[i].place, twice)
        function.emit("mov", doubled[i].place, register)
    if count > a.count:
        doubled[a.count] = Word(function.slot(), 1)
        function.emit("mov", register, "0")
        function.emit("adc", register, register)
        function.emit("mov", doubled[a.count].place, register)
    function.release(register, twice)

    def add(accumulator: Accumulator, i: int) -> None:
        multiplier = a.words()[i]
        function.emit("mov", "rdx", multiplier.place)
        above = [shifted[i + 1], *(doubled[j] for j in range(i + 2, count))] if i + 1 in shifted else []
        maximum = multiplier.maximum + 2 * WORD * (a.maximum >> 64 * (i + 1))
        accumulator.add_row(2 * i, multiplier.maximum, [Word("rdx", multiplier.maximum), *above], maximum)

    return add


def multiply(function: Function, out: Operand, a: Operand, b: Operand) -> None:
    """As integers. `out` overlaps neither factor."""
    accumulator, rows = Accumulator(function, a.maximum * b.maximum), product_rows(function, a, b)
    places: list[str] = []
    for column in range(out.count):
        if column < a.count:
            function.comment(f"row {column}")
            rows(accumulator, column)
            places = out.places()
        accumulator.store(column, places[column])


def _clear_column(function: Function, prime: Prime, accumulator: Accumulator, column: int) -> None:
    """Adds the multiple q of p that makes this column 0, and drops the column."""
    function.emit("mov", "rdx", accumulator.place_of(column))
    if skipped := prime.zero_words:
        # q is the column itself, and q p = q (p + 1) - q. Dropping the column subtracts q.
        accumulator.drop(column)
        modulus = prime.p + 1 >> 64 * skipped
    else:
        function.emit("imul", "rdx", function.constants.place(-pow(prime.p, -1, WORD) % WORD))
        modulus = prime.p
    words = [Word(function.constants.place(word), word) for word in split(modulus, prime.words - skipped)]
    accumulator.add_row(column + skipped, WORD - 1, words, modulus)
    if not skipped:
        accumulator.drop(column)


def montgomery(
    function: Function,
    prime: Prime,
    out: Operand,
    maximum: int,
    rows: Rows | None = None,
    addend: Operand | None = None,
) -> None:
    """out = (rows + addend) / R mod p, where that sum is at most `maximum`.

    `out` is written last, so it may be an input. The addend has double length.
    """
    count, largest = prime.words, prime.reduced_maximum(maximum)
    assert largest < 2 * prime.bound
    accumulator = Accumulator(function, (largest + 1) * prime.radix - 1)
    halves: Sequence[Word] = addend.words() if addend else []
    if addend:
        accumulator.add_words(0, halves[:count], prime.radix - 1)
    for column in range(count):
        function.comment(f"row {column}")
        if rows:
            rows(accumulator, column)
        _clear_column(function, prime, accumulator, column)
    if addend:
        function.comment("the addend's high half")
        accumulator.add_words(count, halves[count:], addend.maximum // prime.radix)
    accumulator.free_one_register()
    result = [accumulator.place_of(count + i) for i in range(words_in(largest))]
    if largest < prime.bound:
        linear.store(function, out, result)
    else:
        function.comment("into the range")
        linear.store_reduced(function, out, result)
