"""The C engine in engine/, as a Python object."""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int32, c_size_t, c_uint8, c_uint16, c_uint32, c_uint64

from fieldlab.machine.taint import steps
from fieldlab.machine.taint.steps import PAGE_BYTES, CannotFollow, Event, Place


class Shared(ctypes.Structure):
    _fields_ = (
        ("values", c_uint8 * steps.FILE_BYTES),
        ("labels", c_uint8 * steps.FILE_BYTES),
        ("instruction", c_uint64),
        ("wanted", c_uint64),
        ("interpreted", c_uint64),
        ("summarised", c_uint64),
        ("calls", c_uint64 * steps.RECENT_CALLS),
        ("call_count", c_uint64),
        ("operations", c_uint64 * steps.FRAMES),
        ("depth", c_uint32),
        ("label", c_uint32),
        ("forgets_results", c_bool),
    )


class _Signature(ctypes.Structure):
    _fields_ = (
        ("stack_bytes", c_uint32),
        ("word_count", c_uint32),
        ("words", c_uint16 * steps.SIGNATURE_WORDS),
    )


class _Layout(ctypes.Structure):
    _fields_ = (
        ("pointer_bytes", c_uint32),
        ("stack_pointer", c_uint32),
        ("link", c_int32),
        ("word_count", c_uint32),
        ("words", c_uint16 * steps.REGISTER_WORDS),
    )


_ENGINE = POINTER(Shared)  # an engine begins with that part
_TRANSFER = [_ENGINE, c_uint64, c_char_p, c_char_p, ctypes.c_uint]
_PROTOTYPES = {
    "new_engine": (_ENGINE, [POINTER(_Layout)]),
    "free_engine": (None, [_ENGINE]),
    "add_block": (c_bool, [_ENGINE, c_uint64, c_char_p, c_size_t, POINTER(_Signature)]),
    "add_page": (c_bool, [_ENGINE, c_uint64, c_char_p]),
    "load": (c_bool, _TRANSFER),
    "store": (c_bool, _TRANSFER),
    "start_call": (None, [_ENGINE, c_uint64]),
    "run": (c_int, [_ENGINE]),
    "forbid_summaries": (None, [_ENGINE]),
    "end_call": (c_bool, [_ENGINE]),
}


def _words(registers: Sequence[Place]) -> tuple[int, ...]:
    return tuple(
        sorted({byte & ~3 for each in registers for byte in range(each.offset, each.offset + each.size)})
    )


class Engine:
    """`page_at` gives a page's bytes, or None for a page of the stack or the operands."""

    def __init__(
        self,
        library: str,
        registers: Sequence[Place],
        stack_pointer: Place,
        link: Place | None,
        page_at: Callable[[int], bytes | None],
    ) -> None:
        self._library, self._page_at = ctypes.CDLL(library), page_at
        for name, (result, arguments) in _PROTOTYPES.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments
        words = _words(registers)
        layout = _Layout(
            stack_pointer.size, stack_pointer.offset, link.offset if link else -1, len(words), words
        )
        self._handle = self._library.new_engine(layout)
        if not self._handle:
            raise MemoryError
        self.state: Shared = self._handle.contents

    def close(self) -> None:
        self._library.free_engine(self._handle)

    def get(self, register: Place) -> tuple[int, bool]:
        """Its value, and whether that is known."""
        span = slice(register.offset, register.offset + register.size)
        return int.from_bytes(self.state.values[span], "little"), not any(self.state.labels[span])

    def set(self, register: Place, value: int, label: int = 0) -> None:
        span = slice(register.offset, register.offset + register.size)
        self.state.values[span] = value.to_bytes(register.size, "little")
        self.state.labels[span] = bytes([label]) * register.size

    def write(self, address: int, data: bytes, label: int = 0) -> None:
        for start in range(0, len(data), PAGE_BYTES):
            part = data[start : start + PAGE_BYTES]
            labels = bytes([label]) * len(part)
            while not self._library.store(self._handle, address + start, part, labels, len(part)):
                self._supply_page()

    def read(self, address: int, size: int) -> tuple[bytes, bytes]:
        """The values and labels of at most a page's worth."""
        values, labels = ctypes.create_string_buffer(size), ctypes.create_string_buffer(size)
        while not self._library.load(self._handle, address, values, labels, size):
            self._supply_page()
        return values.raw, labels.raw

    def _supply_page(self) -> None:
        address = self.state.wanted & -PAGE_BYTES
        if not self._library.add_page(self._handle, address, self._page_at(address)):
            raise CannotFollow(f"the use of more than {steps.MEMORY_BYTES >> 20} MiB")

    def add_block(self, address: int, code: bytes, arguments: tuple[Sequence[Place], int] | None) -> None:
        """An operation's first block has `arguments`: the registers that it may read, and its stack bytes."""
        signature = None
        if arguments:
            registers, stack_bytes = arguments
            signature = _Signature(stack_bytes, len(_words(registers)), _words(registers))
        if not self._library.add_block(self._handle, address, code, len(code), signature):
            raise MemoryError

    def start_call(self, address: int) -> None:
        self._library.start_call(self._handle, address)

    def run(self) -> Event:
        while (event := Event(self._library.run(self._handle))) is Event.NEEDS_PAGE:
            self._supply_page()
        return event

    def forbid_summaries(self) -> None:
        self._library.forbid_summaries(self._handle)

    def end_call(self) -> bool:
        """Whether the call wrote static data."""
        return bool(self._library.end_call(self._handle))
