"""Searching a space with OpenCL."""

import itertools
import math
import sys
from pathlib import Path
from typing import Any

from fieldlab.base import process
from fieldlab.base.errors import LabFault
from fieldlab.studies.moduli.space import Space, products_below

# Few online primes keep each work item short, so that no display's watchdog ends the kernel.
_ONLINE_PRIMES = 3
_WORK_ITEMS = 1 << 17


class Device:
    """The first GPU that OpenCL offers, or else its first device of any kind."""

    def __init__(self) -> None:
        try:
            import pyopencl
        except ImportError as error:
            raise LabFault(
                f"the GPU search needs pyopencl. Run `{sys.executable} -m pip install pyopencl`"
            ) from error
        self._cl: Any = pyopencl
        try:
            devices = [device for platform in pyopencl.get_platforms() for device in platform.get_devices()]
        except pyopencl.Error:
            devices = []
        if not devices:
            raise LabFault(
                "OpenCL offers no device. Install your GPU's driver, or pocl-opencl-icd to use the CPU"
            )
        device = max(devices, key=lambda each: bool(each.type & pyopencl.device_type.GPU))
        kind = "a GPU" if device.type & pyopencl.device_type.GPU else "not a GPU"
        self.description = f"{device.name.strip()} ({kind})"
        self._context = pyopencl.Context([device])
        self._queue = pyopencl.CommandQueue(self._context)
        self._kernels: dict[tuple[int, int], Any] = {}

    def _kernel(self, online: int, words: int) -> Any:
        if (online, words) not in self._kernels:
            program = self._cl.Program(self._context, Path(__file__).with_name("search.cl").read_text())
            self._kernels[online, words] = program.build([f"-DONLINE={online}", f"-DWORDS={words}"]).search
        return self._kernels[online, words]

    def _buffer(self, data: bytes) -> Any:
        return self._cl.Buffer(self._context, self._cl.mem_flags.COPY_HOST_PTR, hostbuf=data)

    def _launch(self, space: Space, starts: list[int], below: int, room: int = 4096) -> list[int]:
        import numpy

        online, size = space.powers[:_ONLINE_PRIMES], 4 * (space.high_bits // 32 + 2)
        count, found = numpy.zeros(1, numpy.uint32), bytearray(room * size)
        count_buffer, found_buffer = self._buffer(count.tobytes()), self._buffer(bytes(found))
        self._kernel(len(online), size // 4)(
            self._queue,
            (len(starts),),
            None,
            self._buffer(b"".join(start.to_bytes(size, "little") for start in starts)),
            self._buffer(numpy.array([each.prime for each in online], numpy.uint32).tobytes()),
            self._buffer(numpy.array([each.most - each.least for each in online], numpy.uint32).tobytes()),
            numpy.int32(space.low_bits),
            numpy.int32(space.high_bits),
            numpy.uint32(below),
            count_buffer,
            found_buffer,
            numpy.uint32(room),
        )
        self._cl.enqueue_copy(self._queue, count, count_buffer)
        if count[0] > room:
            return self._launch(space, starts, below, int(count[0]))
        self._cl.enqueue_copy(self._queue, found, found_buffer)
        return [int.from_bytes(found[i * size : (i + 1) * size], "little") for i in range(count[0])]

    def search(self, space: Space, below: int = 1) -> list[int]:
        """As cpu.search."""
        least = math.prod(each.prime**each.least for each in space.powers[:_ONLINE_PRIMES])
        limit = 1 << space.high_bits
        starts = (
            start for start in products_below(space.powers[_ONLINE_PRIMES:], limit, least) if start < limit
        )
        found = []
        # Sorted, so that neighbouring work items have nearly the same work.
        while batch := sorted(itertools.islice(starts, _WORK_ITEMS)):
            process.check_cancelled()
            found += self._launch(space, batch, below)
        return sorted(found)
