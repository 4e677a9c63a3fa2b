"""Timing one chain of calls, with its last value judged by the oracle."""

import struct
from random import Random

from fieldlab.base.errors import LabFault, VariantFailure
from fieldlab.boards.link.protocol import Command, Counter
from fieldlab.model.operations import Chain, Operation, Value, after_chain
from fieldlab.suites.common.bench import Bench, Cases, unaliased
from fieldlab.suites.common.judge import fault_in, input_values, misconduct
from fieldlab.suites.common.samples import sample_inputs

# A batch is long enough to dwarf the counter's overhead, and short enough that most see no interrupt.
_BATCH_CYCLES = 100_000
_LONGEST_CHAIN = 1000


class TimedChain:
    """Every run starts from the same operands, so the oracle follows a chain of each length once."""

    def __init__(self, bench: Bench, operation: Operation, rng: Random) -> None:
        if bench.agent.counter is Counter.NONE:
            raise LabFault("the board has no cycle counter that advances, so nothing can be timed")
        self._bench, self._operation = bench, operation
        self._inputs = sample_inputs(bench, operation, rng)
        aliasing = unaliased(operation)
        if operation.chain is Chain.IN_PLACE and operation.parameters[0] not in operation.inputs:
            aliasing = (0, 0, *aliasing[2:])
        self._staged = bench.stage(Cases.listed(operation, [self._inputs], aliasing))
        self._feedback_words = bench.representation.size // 4 if operation.chain is Chain.LOW_HALF else 0
        self._accepted: set[tuple[int, bytes]] = set()

    @property
    def batch_length(self) -> int:
        """On a real clock. It is odd, or a negation that did nothing would end on the right value."""
        field = self._bench.field
        words = field.p.bit_length() / self._bench.representation.word_bits
        return min(_LONGEST_CHAIN, int(_BATCH_CYCLES / (self._operation.cost(field) * 3 * words**2))) | 1

    def batch(self) -> tuple[int, int]:
        return self.run(self.batch_length, warm_up=not self._operation.is_protocol)

    def run(self, length: int, warm_up: bool = True) -> tuple[int, int]:
        """The cycles of `length` calls, and of as many calls to an empty function."""
        options = [warm_up, self._feedback_words]
        conduct, reply = self._bench.run(self._staged, Command.TIME, 0, length, options)
        empty, cycles = struct.unpack_from("<QQ", reply)
        if conduct or (length, reply[16:]) not in self._accepted:
            problem = misconduct(self._bench, conduct, self._staged.slot_names) or self._fault(
                length, reply[16:]
            )
            if problem:
                raise VariantFailure(f"{self._operation.name}, after a timed chain of {length}: {problem}")
            self._accepted.add((length, reply[16:]))
        if cycles == 0:
            raise LabFault("the board's cycle counter is stuck")
        return cycles, empty

    def _fault(self, length: int, data: bytes) -> str | None:
        bench, operation = self._bench, self._operation
        (actual,) = bench.from_board(operation, bench.read_outputs(self._staged, data))
        values = input_values(bench, operation, self._inputs)
        if operation.chain is Chain.LOW_HALF:
            expected = self._after_reductions(length)
        else:
            expected = after_chain(operation, bench.field.p, values, length)
        return fault_in(bench, operation, values, expected, actual)

    def _after_reductions(self, length: int) -> Value:
        """Which form of a result is fed back changes the next input by a multiple of p only."""
        narrow = self._bench.representation
        wide = self._bench.shape(self._operation.inputs[0].kind).representation
        ((operand,),) = self._inputs
        high_half = operand >> 8 * narrow.size << 8 * narrow.size
        for _ in range(length - 1):
            operand = high_half + narrow.forms(wide.value(operand))[0]
        return (wide.value(operand),)
