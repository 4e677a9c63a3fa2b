"""A sum of rows, each one word times many, on ADX's two carry chains.

Exact upper bounds on the sum and on each column decide where a chain ends, so no carry is dropped and
none is added that they rule out. Columns stay in registers while those last, and otherwise on the stack.
"""

from collections.abc import Sequence

from assembly import WORD, Function, Word
from instructions import is_register


class Accumulator:
    def __init__(self, function: Function, limit: int) -> None:
        """`limit` is a bound on the final sum, and so on every sum before it."""
        self._function, self._limit = function, limit
        self._bound = 0
        self._columns: dict[int, Word] = {}
        self._may_carry = {"adcx": False, "adox": False}  # a flag that may not carry is known to be 0
        self._has_linked: set[str] = set()  # the chains that have run since their flags were cleared
        self._slots: dict[int, str] = {}
        self._free_slots: list[str] = []

    def add_words(self, first: int, words: Sequence[Word], maximum: int) -> None:
        """Adds an integer of at most `maximum` that stays in memory, from column `first` up."""
        self._grow(maximum << 64 * first)
        if self._columns:
            self._clear_flags()
        self._add_chain(first, words)

    def add_row(self, first: int, rdx_maximum: int, words: Sequence[Word], maximum: int) -> None:
        """Adds rdx times an integer of at most `maximum`, from column `first` up."""
        self._grow(rdx_maximum * maximum << 64 * first)
        self._clear_flags()
        # A lone product fits on one chain, which leaves one carry fewer to absorb.
        if len(words) == 1:
            self._add_chain(first, self._product(first, rdx_maximum, words[0]))
            return
        column = first
        while column - first < len(words) or any(self._may_carry.values()):
            word = words[column - first] if column - first < len(words) else None
            low, high = self._product(column, rdx_maximum, word) if word and word.maximum else (None, None)
            self._add("adcx", column, low)
            self._add("adox", column + 1, high)
            column += 1

    def place_of(self, column: int) -> str:
        return self._columns[column].place

    def drop(self, column: int) -> None:
        self._function.release(self._columns.pop(column).place)
        if column in self._slots:
            self._free_slots.append(self._slots.pop(column))

    def store(self, column: int, target: str) -> None:
        """Moves a finished column out."""
        self._columns.setdefault(column, Word("0", 0))
        self._function.move(target, self.place_of(column))
        self.drop(column)

    def free_one_register(self) -> None:
        self._function.release(self._allocate(0))

    def _grow(self, amount: int) -> None:
        self._bound = min(self._limit, self._bound + amount)

    def _clear_flags(self) -> None:
        """This also lets a row start before the one above it has ended."""
        scratch = self._allocate(0)
        self._function.emit("xor", scratch, scratch)
        self._has_linked.clear()
        self._function.release(scratch)

    def _allocate(self, column: int) -> str:
        """Evicts the column whose turn is furthest off, for a row that has reached `column`."""
        if not self._function.free_registers:
            held = [index for index, word in self._columns.items() if is_register(word.place)]
            victim = max([index for index in held if index < column] or held)
            word = self._columns[victim]
            if victim not in self._slots:
                self._slots[victim] = self._free_slots.pop() if self._free_slots else self._function.slot()
            self._function.emit("mov", self._slots[victim], word.place)
            self._function.release(word.place)
            self._columns[victim] = Word(self._slots[victim], word.maximum)
        return self._function.allocate()

    def _product(self, column: int, rdx_maximum: int, word: Word) -> tuple[Word, Word]:
        largest = rdx_maximum * word.maximum
        low = Word(self._allocate(column), min(WORD - 1, largest))
        high = Word(self._allocate(column), largest >> 64)
        self._function.emit("mulx", high.place, low.place, word.place)
        return low, high

    def _add_chain(self, first: int, words: Sequence[Word]) -> None:
        for column, word in enumerate(words, first):
            self._add("adcx", column, word)
        column = first + len(words)
        while self._may_carry["adcx"]:
            self._add("adcx", column, None)
            column += 1

    def _add(self, chain: str, column: int, addend: Word | None) -> None:
        """One link of a chain: the column takes the addend, whose register it may keep, and the carry."""
        function, room = self._function, self._bound >> 64 * column
        if addend and not (addend.maximum and room):
            function.release(addend.place)
            addend = None
        carry = self._may_carry[chain]
        if not addend and not carry:
            return
        terms = [term for term in (self._columns.pop(column, None), addend) if term]
        largest = sum(term.maximum for term in terms) + carry
        places = sorted((term.place for term in terms), key=lambda place: not is_register(place))
        if len(places) > 1 or carry:
            if not places or not is_register(places[0]):
                register = self._allocate(column)
                function.emit("mov", register, places[0] if places else "0")
                places[:1] = [register] * (1 if places else 2)
            other = places[1] if len(places) > 1 else function.constants.place(0)
            is_idle = chain in self._has_linked and not carry
            function.emit(chain, places[0], other, comment="carry is zero: by the bound" if is_idle else "")
            self._has_linked.add(chain)
            if other != places[0]:
                function.release(other)
        self._columns[column] = Word(places[0], min(WORD - 1, largest, room))
        self._may_carry[chain] = min(largest, room) >= WORD
