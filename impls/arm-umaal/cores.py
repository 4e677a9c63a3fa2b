"""What the kernels need to know of each core."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import schedule_a8
import schedule_m4
from program import Instruction


@dataclass(frozen=True)
class Core:
    is_thumb: bool
    # Words that a strip holds in registers, while another register points at the streamed operand.
    strip_words: int
    # Operands up to this long may stream from floating-point registers, which frees room for one more.
    parked_words: int
    # Registers for sums and differences: more hide latency, but must be saved and restored.
    linear_registers: int
    # Fp2 products are unrolled whole up to this many words, and built from calls beyond.
    fused_fp2_words: int
    # The order in which a strip's rows, given from lowest to highest, meet a streamed word.
    row_order: Callable[[Sequence[int]], Sequence[int]]
    schedule: Callable[[list[Instruction[str]]], list[Instruction[str]]]


def _interleaved(rows: Sequence[int]) -> Sequence[int]:
    """No product needs the one just before it, which takes twice as long to finish as to issue.

    A row that goes before the one below it needs a register for its own carry, so four rows form two pairs.
    """
    return [rows[0], rows[2], rows[1], rows[3]] if len(rows) == 4 else rows[::-1]


CORES = {
    "cortex-m4": Core(
        is_thumb=True,
        strip_words=5,
        parked_words=32,
        linear_registers=10,
        fused_fp2_words=32,
        row_order=list,
        schedule=schedule_m4.schedule,
    ),
    # A move from a floating-point register stalls this core for 20 cycles. Beyond 24 words, fp2_mul and
    # fp2_sqr together would outgrow its 32 KiB instruction cache.
    "cortex-a8": Core(
        is_thumb=False,
        strip_words=4,
        parked_words=0,
        linear_registers=14,
        fused_fp2_words=24,
        row_order=_interleaved,
        schedule=schedule_a8.schedule,
    ),
}
