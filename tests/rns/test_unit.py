"""rns-hw alone against the big-integer model, and then in the SoC."""

import dataclasses
from itertools import pairwise
from random import Random

import pytest

import support
from fieldlab.base.cache import folder_of
from fieldlab.base.errors import Unsupported, VariantFailure
from fieldlab.boards.fpga_soc.unit import RAM, Unit, accelerator_for
from fieldlab.model.oracle.representations.residues import Residues

WAIT, LOAD, STORE, SET, ADD, SUB, MUL, SELECT, FP2 = range(9)
SMALL = "2^73*3^38-1"  # six channels, and an odd power of 2
FIELDS = [SMALL, *(pytest.param(name, marks=pytest.mark.full) for name in ("p503", "p751"))]


class Checked:
    """A unit, and beside it the exact integer that each register and each stored element must be."""

    def __init__(self, base, accelerator, stalls=0):
        self.base, self.unit = base, Unit(accelerator, stalls)
        self.residues = Residues(base.p, 32, moduli=base.moduli, multiple=2)
        self.registers, self.expected, self.free = {}, {}, RAM + 4

    def issue(self, function, d=0, a=0, b=0, word=0):
        self.unit.cfu(function, d | a << 8 | b << 16, word)

    def load(self, d, *integers):
        address = self.free
        for i, integer in enumerate(integers):
            self.unit.store(self.free, self.residues.to_stored(integer), self.residues.size)
            self.registers[d + i] = integer
            self.free += self.residues.size
        self.issue(LOAD | FP2 * (len(integers) - 1), d, word=address)

    def store(self, a, count=1):
        self.issue(STORE | FP2 * (count - 1), a=a, word=self.free)
        for i in range(count):
            self.expected[self.free] = self.residues.to_stored(self.registers[a + i])
            self.free += self.residues.size

    def compute(self, opcode, count, d, a, b, word=0):
        x, y = ([self.registers[first + i] for i in range(count)] for first in (a, b))
        if opcode == MUL:
            whole = [x[0] * y[0]] if count == 1 else [x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]]
            results = map(self.base.reduce, whole)
        elif opcode in (ADD, SUB):
            results = map(int.__add__ if opcode == ADD else int.__sub__, x, y)
        else:
            results = [word, 0][:count] if opcode == SET else y if word & 1 else x
        self.registers.update(enumerate(results, d))
        self.issue(opcode | FP2 * (count - 1), d, a, b, word)

    def mismatches(self):
        self.issue(WAIT)
        return sum(self.unit.load(at, self.residues.size) != stored for at, stored in self.expected.items())

    def run_random_program(self, operand_seed=0, length=250):
        """On so few registers that most instructions meet a hazard, or alias their operands."""
        choices, rng = Random(1), Random(operand_seed)
        pairs = [0, 2, 62, 64, 126]

        def operands(count):
            kind = self.residues
            return [
                kind.to_integer(rng.choice([kind.structured(rng), rng.choice(kind.edges())]))
                for _ in range(count)
            ]

        for pair in pairs:
            self.load(pair, *operands(2))
        for _ in range(length):
            opcode, count = (
                choices.choice([LOAD, LOAD, SET, ADD, SUB, MUL, MUL, MUL, SELECT]),
                choices.randint(1, 2),
            )
            d, a, b = (choices.choice(pairs) + choices.randrange(3 - count) for _ in range(3))
            if opcode == LOAD:
                self.load(d, *operands(count))
            else:
                self.compute(opcode, count, d, a, b, rng.getrandbits(32))
            if choices.randrange(3) == 0:
                self.store(d, count)
        for pair in pairs:
            self.store(pair, 2)


@pytest.mark.parametrize("stalls", [0, 0.5])
@pytest.mark.parametrize("field", FIELDS)
def test_random_programs_match_the_model(base_of, field, stalls):
    checked = Checked(base_of(field), accelerator_for("rns-hw", field), stalls)
    checked.run_random_program()
    assert checked.mismatches() == 0


def test_no_time_depends_on_the_data(base_of):
    times = []
    for seed in range(2):
        checked = Checked(base_of(SMALL), accelerator_for("rns-hw", SMALL))
        checked.run_random_program(seed, 100)
        assert checked.mismatches() == 0
        times.append((checked.unit.starts, checked.unit.dones, checked.unit.cycle))
    assert times[0] == times[1]


@pytest.mark.parametrize("field", FIELDS)
def test_reductions_back_to_back_over_the_whole_range(base_of, field):
    base, rng = base_of(field), Random(0)
    limit = base.product * 499 // 1000
    integers = [limit, -limit, 0, -1, base.p, *(rng.randrange(-limit, limit) for _ in range(20))]
    integers += [
        sum(-base.product // q for q in rng.sample(base.moduli, k)) for k in range(base.channels + 1)
    ]
    checked = Checked(base, accelerator_for("rns-hw", field))
    pairs = range(2, 2 * len(integers) + 2, 2)
    for pair, integer in zip([0, *pairs], [1, *integers], strict=True):
        checked.load(pair, integer)
    checked.issue(WAIT)
    for pair in pairs:
        checked.compute(MUL, 1, pair, pair, 0)
    for pair in pairs:
        checked.store(pair)
    assert checked.mismatches() == 0
    starts, dones = checked.unit.starts, checked.unit.dones
    latency, interval = (24, 8) if field == "p751" else (22, 6)
    assert {done - start for start, done in zip(starts, dones, strict=True)} == {latency}
    assert {second - first for first, second in pairwise(dones)} == {interval}


@pytest.mark.full
@pytest.mark.parametrize("guard", ["!(writes_soon && reducing[LATENCY-2])", "!has_hazard"])
def test_random_programs_catch_a_missing_interlock(base_of, guard):
    accelerator = accelerator_for("rns-hw", SMALL)
    *others, top = accelerator.sources
    assert guard in top.read_text()
    faulty = folder_of({top.name: top.read_text().replace(guard, "1'b1")}) / top.name
    checked = Checked(base_of(SMALL), dataclasses.replace(accelerator, sources=[*others, faulty]))
    checked.unit.patience = 1000
    try:
        checked.run_random_program()
        assert checked.mismatches() > 0
    except VariantFailure as failure:  # a lost write also leaves its register pending for ever
        assert "hung" in str(failure)


def test_a_prime_too_large_is_refused():
    with pytest.raises(Unsupported, match="up to 1,024 bits"):
        accelerator_for("rns-hw", "2^1279-1")


def on_the_soc(field, **options):
    outcome = support.run(board="soc-virtual", variant="rns-hw", baseline="rns-hw", field=field, **options)
    outcome.assert_all_passed()
    return outcome


@pytest.mark.full
def test_the_firmware_passes_the_ordinary_suites():
    operations = ["fp_add", "fp_mul", "fp_decode", "fp2_mul", "get_3_isog", "eval_4_isog"]
    outcome = on_the_soc(SMALL, suite=["kat", "ct", "kem", "cycles"], op=operations)
    assert outcome.value("unit_latency", op="fp_mul") == 22 < outcome.value(op="fp_mul")
    assert [outcome.value("unit_interval", op=op) for op in ("fp_mul", "fp2_mul")] == [6, 12]


@pytest.mark.full
def test_every_operation_passes():
    on_the_soc(SMALL, suite=["kat", "ct", "memory"], op="all")


@pytest.mark.full
def test_sidh_on_p503_is_right_within_the_papers_cycles():
    """The oracle judges the result of each timed call."""
    paper = {
        "sidh_keygen_a": 478_318,
        "sidh_agree_a": 467_695,
        "sidh_keygen_b": 657_650,
        "sidh_agree_b": 547_793,
    }
    outcome = on_the_soc("p503", suite=["kem", "cycles"], op=list(paper))
    assert all(outcome.value(op=op) < cycles for op, cycles in paper.items())
