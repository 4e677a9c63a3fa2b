"""Long products, squares and Montgomery reduction, cut into strips that fit the registers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import linear
from columns import Columns
from cores import Core
from modulus import Modulus
from program import WORD_BITS, WORD_MASK, Program, Value, Word, words_of

from fieldlab.generator import ceil_div

# Taken in order, this many last columns absorb the carries that interleaved rows keep in flight.
_DRAIN = 2


def _strips(rows: int, width: int) -> list[range]:
    """The fewest strips, as even as can be, the narrower ones last."""
    count = ceil_div(rows, width)
    ends = accumulate((rows // count + (i < rows % count) for i in range(count)), initial=0)
    return [range(start, stop) for start, stop in pairwise(ends)]


@dataclass(frozen=True)
class Multiplier:
    program: Program
    core: Core
    modulus: Modulus

    def _plan(self, columns: int, stores_output: bool) -> tuple[list[range], bool]:
        """The strips, and whether to park the streamed operand, which pays only if it saves a strip."""
        width = self.core.strip_words
        plain, wide = _strips(self.modulus.words, width), _strips(self.modulus.words, width + 1)
        has_room = not stores_output or len(wide[-1]) <= width  # for the output pointer
        if columns <= self.core.parked_words and len(wide) < len(plain) and has_room:
            return wide, True
        return plain, False

    def _product_columns(self, addend: Sequence[Word] = ()) -> Columns:
        """No sum of products exceeds 3 bound^2, so with a short top word the last word stays zero."""
        words = ceil_div((3 * self.modulus.bound**2).bit_length(), WORD_BITS)
        return Columns(self.program, self.core, min(words, 2 * self.modulus.words), addend)

    def multiply(
        self, a: Sequence[Word], b: Iterable[Word], addend: Sequence[Word] = (), stores_output: bool = False
    ) -> list[Word]:
        """a * b + addend, without a top word that is always zero."""
        program, n = self.program, self.modulus.words
        strips, is_parked = self._plan(n, stores_output)
        streamed = dict(enumerate(program.park(b) if is_parked else b))
        total = self._product_columns(addend)
        for rows in strips:
            held = {row: program.fetch(a[row]) for row in rows}
            for row in rows:
                total.fetch_addends(row)
            total.add_strip(held, streamed, in_order=range(n - _DRAIN, n))
            if addend:
                total.merge_strip(rows.start + n, rows.stop + n)
        return total.take_from(0)

    def square(self, a: Sequence[Word]) -> list[Word]:
        """Row i is a[i] * (a[i] + twice the words above it), so the operand is doubled, not the result."""
        program, n = self.program, self.modulus.words
        end = n + (2 * self.modulus.bound > self.modulus.radix)  # the words of 2a
        total = self._product_columns()
        doubled: dict[int, Value] = {}
        for rows in _strips(n, self.core.strip_words):
            held: dict[int, Value] = {}
            for column in range(rows.start, end):
                total.fetch_addends(rows.start + column)
                if column in rows:
                    held[column] = program.fetch(a[column])
                if rows.start == 0 and column > 0:
                    word = held.get(column) or program.fetch(a[column] if column < n else 0)
                    doubled[column] = program.alu("adcs" if column > 1 else "adds", word, word)
                for row in held if column >= end - _DRAIN else self.core.row_order(list(held)):
                    if row == column:
                        y = held[row]
                    elif row < column - 1 or row == 0:
                        y = doubled[column]
                    # What is left lies next to the diagonal, and must lose the bit that came from a[row].
                    elif column in held:
                        y = program.alu("add", held[column], held[column])
                    elif column < n:
                        y = program.alu("bic", doubled[column], 1)
                    else:
                        continue
                    total.add_product(row + column, held[row], y)
        return total.take_from(0)

    def _reduce_holding_cofactor(self, total: Columns, cofactor: dict[int, int]) -> None:
        """One pass, for a cofactor short enough to stay in registers."""
        n = self.modulus.words
        held = {position: self.program.fetch(word) for position, word in cofactor.items()}
        for column in range(n):
            total.add_strip(held, {column: total.take(column)})
        total.merge(n + self.modulus.zero_words, 2 * n)

    def _reduce_holding_quotient(self, total: Columns, factor: dict[int, int]) -> None:
        """A strip of k rows is one round of reduction in radix 2^(32k)."""
        program, n, zeros = self.program, self.modulus.words, self.modulus.zero_words
        strips, is_parked = self._plan(len(factor), stores_output=True)
        # MOVW and MOVT cost no more than a load from flash, and need no pointer.
        constants = list[Word](factor.values())
        streamed = dict(zip(factor, program.park(constants) if is_parked else constants, strict=True))
        # A zero word strands a carry, unless the first column has made room for it.
        has_early_gap = any(zeros + row not in factor for row in strips[0])
        in_order = list(factor)[-_DRAIN:]
        if has_early_gap:
            in_order.insert(0, zeros)
        merge = total.merge_strip if 2 * self.modulus.p < self.modulus.radix else total.merge
        for rows in strips:
            held: dict[int, Value] = {}
            for row in rows:
                held[row] = lowest = program.fetch(total.take(row))
                if not zeros:
                    mu = -pow(self.modulus.p, -1, 1 << WORD_BITS) & WORD_MASK
                    held[row] = program.mul(lowest, mu)
                    total.add_word(row, lowest)
                # The strip's later quotient words wait for these products.
                for column in range(rows.stop - row):
                    if column in streamed:
                        total.add_product(row + column, held[row], streamed[column])
            if zeros >= len(rows):
                for row in rows:
                    total.fetch_addends(row + zeros)
            total.add_strip(held, streamed, start=rows.stop, in_order=in_order)
            merge(rows.start + n, rows.stop + n)

    def reduce(self, wide: Sequence[Word]) -> list[Word]:
        """wide / R mod p, in range, for wide < p * R.

        Where p + 1 ends in a zero word, the quotient q is the low half itself, and q * p = q * (p + 1) - q
        clears that half at no cost. Zero words take no products, wherever they are.
        """
        modulus, n, p = self.modulus, self.modulus.words, self.modulus.p
        total = Columns(self.program, self.core, 2 * n + (2 * p > modulus.radix), wide)
        words = words_of(p + 1 if modulus.zero_words else p, n)
        factor = {position: word for position, word in enumerate(words) if word}
        if modulus.zero_words and len(factor) <= self.core.strip_words:
            self._reduce_holding_cofactor(total, factor)
        else:
            self._reduce_holding_quotient(total, factor)
        total.merge(2 * n, total.length)
        below_2p = total.take_from(n)
        return below_2p if modulus.multiple == 2 else linear.reduce_once(self.program, modulus, below_2p)
