"""The follower's own process, in which a crash of native code harms nothing else. It speaks lines of JSON.

Its parent sends {"follow": call}, with "open" for the first call into an image, and gets {"outcome": ...}.
Before that it may get {"ask": [a method of Board, arguments]}, and sends {"answer": ...}.
"""

import dataclasses
import gc
import json
import sys
from pathlib import Path
from typing import Any

from fieldlab.machine.executable import Executable
from fieldlab.machine.taint.blocks import Blocks
from fieldlab.machine.taint.calls import Call, Operand
from fieldlab.machine.taint.follower import Follower


def _ask(*question: str | int) -> Any:
    print(json.dumps({"ask": question}), flush=True)
    return json.loads(sys.stdin.readline())["answer"]


class _ParentsBoard:
    def read(self, address: int, size: int) -> bytes:
        return bytes.fromhex(_ask("read", address, size))

    def thread_pointer(self) -> int:
        return int(_ask("thread_pointer"))

    def cpuid(self, leaf: int, subleaf: int) -> list[int]:
        return list(_ask("cpuid", leaf, subleaf))

    def xgetbv(self) -> int:
        return int(_ask("xgetbv"))

    def declassified(self) -> bytes:
        return bytes.fromhex(_ask("declassified"))


def main() -> None:
    gc.set_threshold(100_000)  # lifting makes many tuples and few cycles
    follower = None
    translators: dict[str, Blocks] = {}
    while line := sys.stdin.readline():
        message = json.loads(line)
        if image := message.get("open"):
            if follower:
                follower.close()
            executable, target = Executable(Path(image.pop("path"))), image.pop("target")
            if target in translators:
                translators[target].switch_to(executable)
            else:
                translators[target] = Blocks(executable, target)
            follower = Follower(blocks=translators[target], board=_ParentsBoard(), **image)
        assert follower
        call = message["follow"]
        operands = [Operand(**operand) for operand in call.pop("operands")]
        outcome = follower.follow(Call(operands=operands, **call))
        print(json.dumps({"outcome": dataclasses.asdict(outcome)}), flush=True)


if __name__ == "__main__":
    main()
