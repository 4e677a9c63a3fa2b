"""Straight-line Arm code over unlimited registers, each of which is written once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, TypeVar

WORD_BITS = 32
WORD_MASK = (1 << WORD_BITS) - 1
CARRY = "carry"
TABLE = "table"  # of constants, which lies with the code


class Value:
    """A word that an instruction produces. The allocator decides where it lives."""

    __slots__ = ()


@dataclass(frozen=True)
class Cell:
    """A word in memory."""

    pointer: Value
    index: int


@dataclass(frozen=True)
class Parked:
    """A word in a floating-point register."""

    index: int


Word = Value | Cell | Parked | int
Register = TypeVar("Register", Value, str)


class Kind(Enum):
    ALU = auto()
    MULTIPLY = auto()
    LOAD = auto()
    STORE = auto()
    FLOAT = auto()
    TOUCH = auto()  # no code: brings its operand back from the stack at this point


@dataclass(slots=True)
class Instruction(Generic[Register]):
    kind: Kind
    mnemonic: str
    layout: str  # the operand text; {0}, {1}, ... are the results and then the operands
    results: tuple[Register, ...] = ()
    operands: tuple[Register, ...] = ()
    tied: int = 0  # this many leading operands share a register with a result
    # State other than the core registers: the carry flag, memory and floating-point registers.
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()


def words_of(number: int, count: int) -> list[int]:
    return [number >> WORD_BITS * i & WORD_MASK for i in range(count)]


def _is_immediate(word: int) -> bool:
    """Eight bits at an even position, which both Arm and Thumb can encode."""
    return any(word & ~(0xFF << shift) == 0 for shift in range(0, 25, 2))


class Program:
    """One function with pointer arguments, of which the first is the output."""

    def __init__(self, arguments: int, may_alias: bool = True) -> None:
        self.arguments = [Value() for _ in range(arguments)]
        self.constants: list[int] = []
        self.float_registers = 0
        self._may_alias = may_alias
        self._tables: dict[tuple[int, ...], int] = {}
        self._table_pointer = Value()
        self._code = [Instruction(Kind.ALU, "adr", "{0}, {table}", (self._table_pointer,))]

    def input(self, argument: int, count: int) -> list[Word]:
        return [Cell(self.arguments[argument], i) for i in range(count)]

    def table(self, words: Sequence[int]) -> list[Word]:
        """Constants in consecutive memory."""
        start = self._tables.setdefault(tuple(words), len(self.constants))
        if start == len(self.constants):
            self.constants += words
        return [Cell(self._table_pointer, start + i) for i in range(len(words))]

    def fetch_constants(self, words: Sequence[int]) -> Iterator[Value]:
        """Each in turn, by the cheapest means; a run of equal words is fetched once."""
        is_short = [_is_immediate(word) or _is_immediate(word ^ WORD_MASK) for word in words]
        cells = iter(self.table([word for word, short in zip(words, is_short, strict=True) if not short]))
        value = Value()
        for i, word in enumerate(words):
            source = word if is_short[i] else next(cells)
            if i == 0 or word != words[i - 1]:
                value = self.fetch(source)
            yield value

    def _memory(self, cell: Cell) -> tuple[str, ...]:
        """Arguments are the same object or disjoint, so only words of equal index can coincide."""
        if self._may_alias and cell.pointer is not self._table_pointer:
            return (f"word {cell.index}",)
        return ()

    def _emit(
        self,
        kind: Kind,
        mnemonic: str,
        layout: str,
        operands: tuple[Value, ...] = (),
        reads: tuple[str, ...] = (),
        writes: tuple[str, ...] = (),
    ) -> Value:
        result = Value()
        self._code.append(Instruction(kind, mnemonic, layout, (result,), operands, 0, reads, writes))
        return result

    def _constant(self, word: int) -> Value:
        if _is_immediate(word):
            return self._emit(Kind.ALU, "mov", f"{{0}}, #{word:#x}")
        if _is_immediate(word ^ WORD_MASK):
            return self._emit(Kind.ALU, "mvn", f"{{0}}, #{word ^ WORD_MASK:#x}")
        low, whole = self._emit(Kind.ALU, "movw", f"{{0}}, #{word & 0xFFFF:#x}"), Value()
        if word >> 16 == 0:
            return low
        self._code.append(Instruction(Kind.ALU, "movt", f"{{0}}, #{word >> 16:#x}", (whole,), (low,), 1))
        return whole

    def _value(self, word: Word) -> Value:
        if isinstance(word, Value):
            return word
        if isinstance(word, Cell):
            layout = f"{{0}}, [{{1}}, #{4 * word.index}]"
            reads = (TABLE,) if word.pointer is self._table_pointer else self._memory(word)
            return self._emit(Kind.LOAD, "ldr", layout, (word.pointer,), reads)
        if isinstance(word, Parked):
            return self._emit(Kind.FLOAT, "vmov", f"{{0}}, s{word.index}", reads=(f"s{word.index}",))
        return self._constant(word)

    def fetch(self, word: Word) -> Value:
        """Puts the word in a register now, so that the caller decides which loads are neighbours."""
        if isinstance(word, Value):
            self._code.append(Instruction(Kind.TOUCH, "", "", operands=(word,)))
        return self._value(word)

    def park(self, words: Iterable[Word]) -> list[Word]:
        """Copies computed words, or consecutive cells, to s0 and up, over whatever was parked before."""
        cells, parked = [], list[Word]()
        for i, word in enumerate(words):
            parked.append(Parked(i))
            if isinstance(word, Cell):
                cells.append(word)
            else:
                operands = (self._value(word),)
                self._code.append(
                    Instruction(Kind.FLOAT, "vmov", f"s{i}, {{0}}", (), operands, 0, (), (f"s{i}",))
                )
        if cells:
            start = (
                self.alu("add", cells[0].pointer, 4 * cells[0].index) if cells[0].index else cells[0].pointer
            )
            reads = tuple(name for cell in cells for name in self._memory(cell))
            writes = tuple(f"s{i}" for i in range(len(cells)))
            layout = f"{{0}}, {{{{s0-{writes[-1]}}}}}"
            self._code.append(Instruction(Kind.FLOAT, "vldm", layout, (), (start,), 0, reads, writes))
        self.float_registers = max(self.float_registers, len(parked))
        return parked

    def alu(self, mnemonic: str, first: Word, second: Word, shift: str = "") -> Value:
        """A data-processing instruction. One that ends in `s` loses it again if its carry goes unread."""
        reads = (CARRY,) if mnemonic.startswith(("adc", "sbc")) else ()
        writes = (CARRY,) if mnemonic.endswith("s") else ()
        if isinstance(second, int) and _is_immediate(second):
            return self._emit(
                Kind.ALU, mnemonic, f"{{0}}, {{1}}, #{second}", (self._value(first),), reads, writes
            )
        layout = "{0}, {1}, {2}" + (f", {shift}" if shift else "")
        return self._emit(
            Kind.ALU, mnemonic, layout, (self._value(first), self._value(second)), reads, writes
        )

    def carry_flag(self) -> Value:
        return self.alu("adc", 0, 0)

    def mul(self, x: Word, y: Word) -> Value:
        return self._emit(Kind.MULTIPLY, "mul", "{0}, {1}, {2}", (self._value(x), self._value(y)))

    def long_multiply(self, mnemonic: str, x: Word, y: Word, *addends: Word) -> tuple[Value, Value]:
        """The low and high words from umull, or from umlal or umaal with their two addends."""
        operands = tuple(map(self._value, (*addends, x, y)))
        results, tied = (Value(), Value()), len(addends)
        layout = "{0}, {1}, {4}, {5}" if tied else "{0}, {1}, {2}, {3}"
        self._code.append(Instruction(Kind.MULTIPLY, mnemonic, layout, results, operands, tied))
        return results

    def finish(self, output: Iterable[Word]) -> list[Instruction[Value]]:
        """The code, with each output word stored once it exists and no aliased input needs its place."""
        values = [self._value(word) for word in output]
        last: dict[object, int] = {}
        for position, instruction in enumerate(self._code):
            for item in (*instruction.results, *instruction.reads):
                last[item] = position
        stores = defaultdict(list)
        for index, value in enumerate(values):
            out = self.arguments[0]
            place = self._memory(Cell(out, index))
            store = Instruction(
                Kind.STORE, "str", f"{{0}}, [{{1}}, #{4 * index}]", (), (value, out), 0, (), place
            )
            stores[max(last.get(item, 0) for item in (value, *place))].append(store)
        return _without_dead_code(
            [each for i, instruction in enumerate(self._code) for each in (instruction, *stores.get(i, ()))]
        )


def _without_dead_code(code: list[Instruction[Value]]) -> list[Instruction[Value]]:
    live: set[Value | str] = set()
    kept = []
    for instruction in reversed(code):
        if instruction.kind is Kind.TOUCH:
            if instruction.operands[0] in live:
                kept.append(instruction)
            continue
        if CARRY in instruction.writes and CARRY not in live:
            instruction.mnemonic, instruction.writes = instruction.mnemonic.removesuffix("s"), ()
        if instruction.kind is Kind.STORE or not live.isdisjoint((*instruction.results, *instruction.writes)):
            live.difference_update(instruction.writes)
            live.update(instruction.operands, instruction.reads)
            kept.append(instruction)
    return kept[::-1]
