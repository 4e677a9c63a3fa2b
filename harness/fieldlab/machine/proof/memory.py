"""The memory that a traced function may touch: its operands, its stack and the executable's own data."""

from collections import defaultdict
from collections.abc import Collection

from fieldlab.machine.executable import Executable
from fieldlab.machine.proof.cells import Cells
from fieldlab.machine.proof.claims import Aliasing, Claim, Unproved
from fieldlab.machine.proof.graph import Graph
from fieldlab.machine.proof.nodes import UNKNOWN, Value, ones

# An operand's region is the index of its parameter. The caller's stack pointer is at offset 0 of STACK.
STACK, CALLER, STATIC = -1, -2, -3
STACK_BYTES = 1 << 16


class Regions:
    """Operands have unknown addresses, so a trace holds wherever they lie."""

    def __init__(
        self, graph: Graph, executable: Executable, claim: Claim, aliasing: Aliasing, argument_bytes: int
    ) -> None:
        self._graph, self._executable, self._claim = graph, executable, claim
        self._argument_bytes = argument_bytes
        self._outputs = {
            first for first, each in zip(aliasing, claim.parameters, strict=True) if each.is_output
        }
        self.cells = {region: Cells(graph, self._unknown) for region in {*aliasing, STACK}}
        self.cells[STATIC] = Cells(graph, self._static)
        self.writes_static_data = False
        # The pairs of operands for which being one object might change the course of this trace.
        self.hazards: set[tuple[int, int]] = set()
        self._written: dict[int, set[int]] = defaultdict(set)

    def _unknown(self, _start: int, size: int) -> Value:
        return self._graph.leaf(UNKNOWN, 8 * size)

    def _static(self, address: int, size: int) -> Value:
        section = self._executable.section_at(address)
        assert section is not None
        if address in self._executable.indirect_slots:
            return self._executable.indirect_slots[address] & ones(8 * size)
        if section.is_writable:
            return self._unknown(address, size)
        return int.from_bytes(section.read(address, size), "little")

    def place(self, address: Value) -> tuple[int, int]:
        """The region and the offset."""
        if isinstance(address, int):
            return STATIC, address
        pointer = self._graph.pointers.get(address)
        if pointer is None or len(pointer.bases) != 1:
            raise Unproved("an address depends on data", self._graph.address)
        ((region, count),) = pointer.bases
        if count != 1 or region not in self.cells:
            raise Unproved("an address lies in no operand", self._graph.address)
        return region, pointer.offset

    def partners(self, region: int) -> Collection[tuple[int, int]]:
        return [pair for pair in self._claim.shareable if region in pair]

    def locate(self, address: Value, size: int, is_write: bool) -> tuple[Cells, int]:
        region, offset = self.place(address)
        action = "writes" if is_write else "reads"
        if region == STACK:
            if not -STACK_BYTES <= offset <= self._argument_bytes - size:
                raise Unproved(f"it {action} outside its own stack", self._graph.address)
        elif region == STATIC:
            section = self._executable.section_at(offset)
            if (
                not section
                or offset + size > section.start + section.size
                or (is_write and not section.is_writable)
            ):
                raise Unproved(f"it {action} at {offset:#x}, where it has no such right", self._graph.address)
            self.writes_static_data |= is_write
        else:
            self._touch_operand(region, range(offset, offset + size), is_write)
        return self.cells[region], offset

    def _touch_operand(self, region: int, span: range, is_write: bool) -> None:
        parameter = self._claim.parameters[region]
        if span.start < 0 or span.stop > parameter.size:
            raise Unproved(
                f"it {'writes' if is_write else 'reads'} outside `{parameter.name}`", self._graph.address
            )
        for first, second in self.partners(region):
            if not self._written[second if first == region else first].isdisjoint(span):
                self.hazards.add((first, second))
        if is_write:
            if region not in self._outputs:
                raise Unproved(f"it writes to its input `{parameter.name}`", self._graph.address)
            self._written[region].update(span)
