"""The SystemVerilog that makes up the SoC, with or without an accelerator."""

from dataclasses import dataclass, field
from pathlib import Path

import pythondata_cpu_vexriscv

from fieldlab.base import paths
from fieldlab.base.cache import digest, files_digest, folder_of
from fieldlab.build.dependencies import gateware_includes
from fieldlab.build.image import Accelerator

FOLDER = paths.BOARDS / "fpga-soc"
RTL = FOLDER / "rtl"
CORE = Path(pythondata_cpu_vexriscv.data_location) / "VexRiscv_FullCfu.v"
NO_ACCELERATOR = Accelerator("no_accelerator", [RTL / "no_accelerator.sv"], [], {})


@dataclass(frozen=True)
class Design:
    top: str
    sources: list[Path]
    include_dirs: list[Path] = field(default_factory=list)
    parameters: dict[str, int] = field(default_factory=dict)

    @property
    def search_path(self) -> list[Path]:
        return list(dict.fromkeys([*self.include_dirs, RTL]))

    @property
    def headers(self) -> list[Path]:
        return [path for folder in self.search_path for path in sorted(folder.glob("*.svh"))]

    @property
    def digest(self) -> str:
        read = [*self.sources, *self.headers, *gateware_includes(self.sources, self.search_path)]
        return digest(self.top, files_digest(read), self.parameters)


def literal(value: int) -> str:
    """A plain number holds only 32 bits."""
    if abs(value) < 1 << 31:
        return str(value)
    return f"{value.bit_length()}'h{value:x}" if value > 0 else f"-{value.bit_length() + 1}'sh{-value:x}"


def socket_design(accelerator: Accelerator) -> Design:
    """The module `accelerator`, which the SoC instantiates, around the one that a manifest names."""
    values = ", ".join(f".{name}({literal(value)})" for name, value in accelerator.parameters.items())
    wrapper = (
        '`include "accelerator.svh"\n'
        "module accelerator (`ACCELERATOR_PORTS);\n"
        f"    {accelerator.module} {f'#({values}) ' if values else ''}unit (.*);\n"
        "endmodule\n"
    )
    source = folder_of({"accelerator.sv": wrapper}) / "accelerator.sv"
    return Design("accelerator", [*accelerator.sources, source], accelerator.include_dirs)


def soc_sources() -> list[Path]:
    return [CORE, *sorted(RTL.glob("soc*.sv"))]


def twin_design() -> Design:
    return Design("twin", [*soc_sources(), *sorted(FOLDER.glob("twin/*.sv"))])


def ulx3s_design(accelerator: Accelerator | None) -> Design:
    socket = socket_design(accelerator or NO_ACCELERATOR)
    return Design("ulx3s", [*soc_sources(), *socket.sources, FOLDER / "ulx3s/ulx3s.sv"], socket.include_dirs)
