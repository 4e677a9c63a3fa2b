"""Gateware alone, cycle by cycle from Python, for its tests."""

import ctypes
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from random import Random

from fieldlab.base.errors import UsageError, VariantFailure, unknown_name
from fieldlab.base.numbers import ceil_div
from fieldlab.boards.fpga_soc.design import Design, socket_design
from fieldlab.boards.fpga_soc.verilator import build_library
from fieldlab.build.image import Accelerator, accelerator_of
from fieldlab.build.layers import compose
from fieldlab.build.variants import load_variants
from fieldlab.model.fields import parse_field
from fieldlab.model.targets import all_targets

__all__ = ["RAM", "Design", "Model", "Unit", "accelerator_for"]

RAM = 0x1000_0000
_RAM_BYTES = 256 * 1024


def accelerator_for(variant: str, field: str, impls: Iterable[Path] = ()) -> Accelerator:
    """A variant's gateware as a run would build it, generated files and parameters included."""
    variants = load_variants(impls)
    if variant not in variants:
        raise unknown_name("variant", variant, variants)
    accelerator = accelerator_of(compose(variants[variant], parse_field(field), all_targets()["rv32im"]))
    if accelerator is None:
        raise UsageError(f"{variant} has no gateware")
    return accelerator


class Model:
    """Any module with a clock named `clk`. `model["a"] = 5` sets a port of any width and `model["q"]` reads
    one, after the logic has settled."""

    def __init__(self, design: Design) -> None:
        path, self.widths = build_library(design)
        library = ctypes.CDLL(str(path))
        library.model_create.restype = library.model_port.restype = ctypes.c_void_p
        self._instance = ctypes.c_void_p(library.model_create())
        weakref.finalize(self, library.model_destroy, self._instance)
        self._evaluate = library.model_eval
        self._ports = {}
        for name, width in self.widths.items():
            address = library.model_port(self._instance, name.encode())
            self._ports[name] = memoryview((ctypes.c_char * ceil_div(width, 8)).from_address(address)).cast(
                "B"
            )
        self._is_settled = False
        self.cycle = 0

    def __setitem__(self, name: str, value: int) -> None:
        if value >> self.widths[name]:
            raise ValueError(f"{value:#x} does not fit the {self.widths[name]} bits of {name}")
        port = self._ports[name]
        port[:] = value.to_bytes(len(port), "little")
        self._is_settled = False

    def __getitem__(self, name: str) -> int:
        self._settle()
        return int.from_bytes(self._ports[name], "little")

    def _settle(self) -> None:
        if not self._is_settled:
            self._evaluate(self._instance)
            self._is_settled = True

    def tick(self) -> None:
        """One rising edge of the clock."""
        self._settle()
        self._ports["clk"][0] = 1
        self._evaluate(self._instance)
        self["clk"] = 0
        self.cycle += 1

    def reset(self) -> None:
        self["reset"] = 1
        for _ in range(4):
            self.tick()
        self["reset"] = 0


class Unit(Model):
    """An accelerator in a stand-in for its socket, fresh from reset. With probability `stalls`, the RAM
    refuses a cycle and the core leaves one idle. `starts` and `dones` list the cycles of those pulses."""

    patience = 100_000  # cycles

    def __init__(self, accelerator: Accelerator, stalls: float = 0, seed: int = 0) -> None:
        super().__init__(socket_design(accelerator))
        self.stalls = stalls
        self.memory = bytearray(_RAM_BYTES)
        self.starts: list[int] = []
        self.dones: list[int] = []
        self._rng = Random(seed)
        self.reset()

    def store(self, address: int, value: int, size: int) -> None:
        self.memory[self._span(address, size)] = value.to_bytes(size, "little")

    def load(self, address: int, size: int) -> int:
        return int.from_bytes(self.memory[self._span(address, size)], "little")

    def _span(self, address: int, size: int) -> slice:
        offset = (address & 0x7FFF_FFFF) - RAM
        if address % 4 or not 0 <= offset <= _RAM_BYTES - size:
            raise VariantFailure(f"an access to {address:#x}, where there is no word of RAM")
        return slice(offset, offset + size)

    def tick(self) -> None:
        is_running = not self["reset"]
        data = None
        if is_running and self["dma_valid"] and self["dma_ready"]:
            address, words = self["dma_address"], self["dma_write"]
            data = None if words else self.load(address, 8)
            for i in range(2):
                if words >> i & 1:
                    self.store(address + 4 * i, self["dma_wdata"] >> 32 * i & 0xFFFF_FFFF, 4)
        for port, cycles in (("op_start", self.starts), ("op_done", self.dones)):
            if is_running and self[port]:
                cycles.append(self.cycle)
        super().tick()
        self["dma_rvalid"] = data is not None
        # In the SoC these lines carry the core's own traffic at other times.
        self["dma_rdata"] = self._rng.getrandbits(64) if data is None else data
        self["dma_ready"] = self._rng.random() >= self.stalls

    def run_until(self, condition: Callable[[], object]) -> None:
        deadline = self.cycle + self.patience
        while not condition():
            if self.cycle >= deadline:
                raise VariantFailure(f"the unit hung: nothing came within {self.patience:,} cycles")
            self.tick()

    def _transfer(self, group: str, answer: str, **inputs: int) -> int:
        while self._rng.random() < self.stalls:
            self.tick()
        for name, value in {**inputs, "valid": 1}.items():
            self[f"{group}_{name}"] = value
        self.run_until(lambda: self[f"{group}_ready"])
        result = self[answer]
        self.tick()
        self[f"{group}_valid"] = 0
        return result

    def cfu(self, function: int, a: int = 0, b: int = 0) -> int:
        return self._transfer("cfu", "cfu_result", function=function, a=a, b=b)

    def write(self, index: int, value: int) -> None:
        self._transfer("reg", "reg_rdata", write=1, index=index, wdata=value)

    def read(self, index: int) -> int:
        return self._transfer("reg", "reg_rdata", write=0, index=index)
