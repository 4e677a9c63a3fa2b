"""Bytes that hold expressions: a register file, or a region of memory."""

from collections.abc import Callable

from fieldlab.machine.proof.graph import Graph
from fieldlab.machine.proof.nodes import Value


class Cells:
    def __init__(self, graph: Graph, unset: Callable[[int, int], Value]) -> None:
        """`unset(start, size)` gives the value of bytes that have not been written."""
        self.cells: dict[int, tuple[int, Value]] = {}  # start to size and value; none overlap
        self._graph, self._unset = graph, unset
        self._widest = 1

    def _overlapping(self, start: int, end: int) -> list[int]:
        cells, candidates = self.cells, range(start - self._widest + 1, end)
        places = candidates if len(candidates) < len(cells) else sorted(cells)
        return [at for at in places if at in cells and at < end and at + cells[at][0] > start]

    def read(self, start: int, size: int) -> Value:
        cell = self.cells.get(start)
        if cell is not None and cell[0] == size:
            return cell[1]
        graph, end, done = self._graph, start + size, start
        result: Value = 0
        for at in [*self._overlapping(start, end), end]:
            if at > done:
                self.write(done, at - done, gap := self._unset(done, at - done))
                result, done = graph.join(result, gap, 8 * (done - start)), at
            if at < end:
                length, value = self.cells[at]
                stop = min(end, at + length)
                part = graph.slice(value, 8 * (done - at), 8 * (stop - done))
                result, done = graph.join(result, part, 8 * (done - start)), stop
        return result

    def write(self, start: int, size: int, value: Value) -> None:
        cell = self.cells.get(start)
        if cell is None or cell[0] != size:
            self.forget(start, start + size)
            self._widest = max(self._widest, size)
        self.cells[start] = size, value

    def forget(self, start: int, end: int) -> None:
        for at in self._overlapping(start, end):
            size, value = self.cells.pop(at)
            if at < start:
                self.cells[at] = start - at, self._graph.slice(value, 0, 8 * (start - at))
            if at + size > end:
                self.cells[end] = (
                    at + size - end,
                    self._graph.slice(value, 8 * (end - at), 8 * (at + size - end)),
                )
