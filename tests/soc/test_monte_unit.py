"""Monte's gateware alone, against big integers."""

import dataclasses
import itertools
from functools import cache
from random import Random

import gmpy2
import pytest

from fieldlab.base.cache import folder_of
from fieldlab.base.numbers import ceil_div
from fieldlab.boards.fpga_soc.unit import RAM, Unit, accelerator_for
from fieldlab.model.fields import parse_field
from fieldlab.model.oracle.patterns import edges_below, structured_below

MADDU, M2ADDU, ADDAU, SHA, MFLO = range(5)
LOAD, LOAD_MODULUS, STORE, SEND, ADD, SUB, MUL = range(8, 15)
RECEIVE, SYNC = 16, 24
R0 = 8

P751 = parse_field("p751").p
# The fewest words, the most, a full top word, one lone non-zero word of p + 1, and no zero word.
PRIMES = {
    "128 bits": int(gmpy2.prev_prime(2**128)),
    "1024 bits": int(gmpy2.prev_prime(2**1024)),
    "5*2^248-1": 5 * 2**248 - 1,
    "2^127-1": 2**127 - 1,
    "p434": parse_field("p434").p,
    "p751": P751,
}


@cache
def gateware(width):
    return accelerator_for(f"monte{width}", "p434")


class Monte:
    """Each element gets a fresh place in RAM, at an odd word as often as an even one."""

    def __init__(self, accelerator, p, skip=False, stalls=0):
        self.unit, self.p = Unit(accelerator, stalls), p
        self.width = accelerator.parameters["WIDTH"]
        self.words = ceil_div(p.bit_length(), self.width)
        self.size = self.words * self.width // 8
        self.free = RAM
        mu = -pow(p, -1, 2**self.width) % 2**self.width
        zero_words = gmpy2.bit_scan1(p + 1) // self.width if skip else 0
        for index, value in enumerate([self.words, zero_words, mu % 2**32, mu >> 32]):
            self.unit.write(index, value)
        self.unit.cfu(LOAD_MODULUS, self.place(p))

    def place(self, value=0):
        self.free += self.size + 4
        self.unit.store(self.free, value, self.size)
        return self.free

    def load(self, buffer, value):
        self.unit.cfu(LOAD, self.place(value), buffer)

    def compute(self, operation, result, a, b):
        self.unit.cfu(operation, 0, result % 8 | a << 3 | b << 7)

    def store(self, buffer):
        address = self.place()
        self.unit.cfu(STORE, address, buffer % 8)
        return address

    def receive(self, buffer):
        self.unit.cfu(SEND, 0, buffer % 8)
        return sum(self.unit.cfu(RECEIVE) << 32 * i for i in range(self.size // 4))

    def read_back(self, addresses):
        self.unit.cfu(SYNC)
        assert all(self.unit.load(address + self.size, 4) == 0 for address in addresses)
        return [self.unit.load(address, self.size) for address in addresses]

    def expected(self, operation, a, b):
        return {ADD: a + b, SUB: a - b, MUL: a * b * pow(2, -8 * self.size, self.p)}[operation] % self.p

    def operand(self, rng):
        if rng.random() < 0.4:
            return rng.choice(edges_below(self.p, self.p, self.width)[:8])
        return structured_below(rng, self.p, self.p, self.width)

    def cases(self, count):
        """Extremes, structured pairs, and pairs solved so that the result is structured."""
        rng, p = Random(1), self.p
        cases = [(op, a, b) for op in (ADD, SUB, MUL) for a, b in ((p - 1, p - 1), (0, p - 1), (p - 1, 1))]
        for i in range(count):
            op, a, b = (ADD, SUB, MUL)[i % 3], self.operand(rng), self.operand(rng)
            if i % 2 and a:
                b = {ADD: b - a, SUB: a - b, MUL: b * pow(a, -1, p) << 8 * self.size}[op] % p
            cases.append((op, a, b))
        return cases

    def stream(self, cases):
        """Back to back, through two sets of buffers."""
        addresses = []
        for i, (operation, a, b) in enumerate(cases):
            self.load(i % 2, a)
            self.load(2 + i % 2, b)
            self.compute(operation, R0 + i % 2, i % 2, 2 + i % 2)
            if i:
                addresses.append(self.store(R0 + (i - 1) % 2))
        return self.read_back([*addresses, self.store(R0 + (len(cases) - 1) % 2)])

    def streams_correctly(self, count):
        cases = self.cases(count)
        return self.stream(cases) == [self.expected(*case) for case in cases]

    def follows_a_random_program(self, steps):
        """Few buffers, so that most commands conflict with one just before them."""
        rng, values, stored = Random(2), {}, {}
        for buffer in range(3):
            values[buffer] = self.operand(rng)
            self.load(buffer, values[buffer])
        for _ in range(steps):
            kind = rng.choice([LOAD, LOAD, LOAD, ADD, ADD, SUB, SUB, MUL, STORE, STORE, STORE, SEND])
            results = [buffer for buffer in values if buffer >= R0]
            if kind == LOAD:
                buffer = rng.randrange(3)
                values[buffer] = rng.randrange(self.p)
                self.load(buffer, values[buffer])
            elif kind >= ADD:
                result, (a, b) = R0 + rng.randrange(2), rng.choices(list(values), k=2)
                values[result] = self.expected(kind, values[a], values[b])
                self.compute(kind, result, a, b)
            elif results:
                buffer = rng.choice(results)
                if kind == STORE:
                    stored[self.store(buffer)] = values[buffer]
                elif self.receive(buffer) != values[buffer]:
                    return False
        return self.read_back(list(stored)) == list(stored.values())


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize(
    ("prime", "skip"),
    [
        (name, skip)
        for name, p in PRIMES.items()
        for skip in (False, True)
        if not skip or (p + 1) % 2**64 == 0
    ],
)
def test_structured_operands_back_to_back(width, prime, skip):
    p = PRIMES[prime]
    monte = Monte(gateware(width), p, skip, stalls=0.3 * skip)
    assert monte.streams_correctly(240 if p < 2**256 else 30)


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize("stalls", [0, 0.6])
@pytest.mark.parametrize("prime", ["2^127-1", "5*2^248-1"])
def test_commands_that_share_buffers_keep_their_order(width, stalls, prime):
    assert Monte(gateware(width), PRIMES[prime], True, stalls).follows_a_random_program(600)


@pytest.mark.parametrize(("width", "thesis"), [(32, 1378), (64, 406)])
def test_intervals_beat_the_thesis_whatever_the_operands(width, thesis):
    def interval(skip):
        monte = Monte(gateware(width), P751, skip)
        monte.stream([case for case in monte.cases(9) if case[0] == MUL])
        dones = monte.unit.dones
        (gap,) = {later - earlier for earlier, later in itertools.pairwise(dones)}
        return gap

    assert 1.2 * interval(skip=True) <= interval(skip=False) <= thesis


def test_the_prime_can_change_behind_a_running_product():
    monte = Monte(gateware(64), 2**255 - 19)
    monte.load(0, 2**255 - 20)
    monte.compute(MUL, R0, 0, 0)
    monte.unit.cfu(LOAD_MODULUS, monte.place(2**256 - 189))
    monte.compute(ADD, R0 + 1, 0, 0)
    assert monte.receive(R0) == monte.expected(MUL, -1, -1)
    assert monte.receive(R0 + 1) == (2**256 - 40) % (2**256 - 189)


@pytest.mark.parametrize(
    ("file", "right", "wrong", "check"),
    [
        ("monte_ffau.sv", " + (W + 1)'(t_top);", ";", lambda monte: monte.streams_correctly(240)),
        ("monte_coprocessor.sv", " && !is_source", "", lambda monte: monte.follows_a_random_program(600)),
    ],
    ids=["a lost top carry", "a load over an operand in use"],
)
def test_planted_faults_are_caught(file, right, wrong, check):
    sources = [
        folder_of({file: path.read_text().replace(right, wrong)}) / file if path.name == file else path
        for path in gateware(64).sources
    ]
    assert check(Monte(gateware(64), PRIMES["128 bits"]))
    assert not check(Monte(dataclasses.replace(gateware(64), sources=sources), PRIMES["128 bits"]))


@pytest.mark.parametrize("stalls", [0, 0.5])
def test_the_extensions_follow_a_96_bit_accumulator(stalls):
    unit, rng, accumulator = Unit(accelerator_for("monte-ise", "p434"), stalls), Random(3), 0
    for _ in range(3000):
        function = rng.choice([MADDU, MADDU, M2ADDU, M2ADDU, ADDAU, SHA, SHA, MFLO])
        a, b = (rng.choice([0, 1, 2**31, 2**32 - 1, 2**32 - 1, rng.getrandbits(32)]) for _ in range(2))
        result = unit.cfu(function, a, b)
        if function in (SHA, MFLO):
            assert result == accumulator % 2**32
        accumulator += {MADDU: a * b, M2ADDU: 2 * a * b, ADDAU: a + b}.get(function, 0)
        if function == SHA:
            accumulator >>= 32
