"""Placing loads and stores for the Cortex-M4, by the rules of its twin.

A load or store overlaps a load just before it, if both are in RAM or both in flash. A store delays a load.
"""

from program import TABLE, Instruction, Kind

from fieldlab.kernels.timing import M4

Code = list[Instruction[str]]

_LOAD_REACH = 3
_STORE_REACH = 12


def _commute(first: Instruction[str], second: Instruction[str]) -> bool:
    return not any(
        name in other.operands or name in other.results or name in other.reads or name in other.writes
        for one, other in ((first, second), (second, first))
        for name in (*one.results, *one.writes)
    )


def _meeting_cycles(first: Instruction[str], second: Instruction[str]) -> int:
    """What these two cost as neighbours, beyond what they cost apart."""
    if first.kind is Kind.STORE and second.kind is Kind.LOAD:
        return M4.load_after_store
    is_same_block = (TABLE in first.reads) == (TABLE in second.reads)
    if first.kind is Kind.LOAD and second.kind in (Kind.LOAD, Kind.STORE) and is_same_block:
        return -M4.overlap
    return 0


def _cycles_between(before: Instruction[str], moved: Instruction[str], after: Instruction[str]) -> int:
    return _meeting_cycles(before, moved) + _meeting_cycles(moved, after) - _meeting_cycles(before, after)


def _join_loads(code: Code) -> Code:
    joined: Code = []
    for instruction in code:
        place = len(joined)
        if instruction.kind is Kind.LOAD:
            for earlier in range(len(joined) - 1, max(-1, len(joined) - 2 - _LOAD_REACH), -1):
                if _meeting_cycles(joined[earlier], instruction) < 0:
                    place = earlier + 1
                    break
                if not _commute(joined[earlier], instruction):
                    break
        joined.insert(place, instruction)
    return joined


def _best_place(code: Code, store: Instruction[str], start: int) -> int:
    """The earliest of the cheapest places that the store can reach from `start`."""
    low = high = start
    while low > max(1, start - _STORE_REACH) and _commute(code[low - 1], store):
        low -= 1
    while high < min(len(code) - 1, start + _STORE_REACH) and _commute(code[high], store):
        high += 1
    if low == 0 or high == len(code):
        return start
    return min(range(low, high + 1), key=lambda place: _cycles_between(code[place - 1], store, code[place]))


def schedule(code: Code) -> Code:
    code = _join_loads(code)
    position = 0
    for store in [instruction for instruction in code if instruction.kind is Kind.STORE]:
        while code[position] is not store:
            position += 1
        del code[position]
        code.insert(_best_place(code, store, position), store)
    return code
