"""The numbers of the Arm timing models. The twins charge them, and the schedulers plan by them.

docs/boards/timing-models.md gives each rule's evidence. A change needs a new `timing_model` in board.toml.
"""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class CortexM4:
    """Cycles. An instruction that no rule names takes one."""

    load: int = 2
    store: int = 1
    register_offset: int = 1  # more, for a store
    multiple_start: int = 1  # before the words of LDRD, STM, VLDR and the like, at one each
    # Saved by a load or store after a load from the same block of memory, if it needs no address from that.
    overlap: int = 1
    load_after_store: int = 1
    fresh_address: int = 1  # made by the instruction before
    # Lost when this many unaligned 32-bit instructions follow one that takes several cycles.
    alignment_stall: int = 1
    alignment_run: int = 3
    refill: int = 1  # after a taken branch to a label, or BX LR
    indirect_refill: int = 2
    unaligned_target: int = 1
    loads_per_flash_stall: int = 12  # one cycle is lost to instruction fetch in this many loads from flash
    slow_block: int = 1  # for each run of loads and each multiple store in such a block of RAM
    random_word: int = 21  # between two words of the STM32F4's generator
    divide: int = 2  # at least
    float_accumulate: int = 3
    float_divide: int = 14
    exception_entry: int = 12
    exception_return: int = 10


@dataclass(frozen=True)
class CortexA8:
    """An instruction reads each operand at the start of a stage and gives each result at the end of one, both
    counted from its first cycle of issue. A result of stage W reaches a reader at stage R that issues
    W - R + 1 cycles later."""

    address_stage: int = 1
    shifter_stage: int = 1  # also a move's
    multiplier_stage: int = 1
    alu_stage: int = 2
    memory_stage: int = 3  # a store takes its data, a load gives it
    branch_stage: int = 3
    accumulator_stage: int = 4  # of a multiply with a 32-bit result
    product_stage: int = 6  # likewise
    low_product_stage: int = 5
    high_product_stage: int = 7
    # Cycles to issue. Only the last is shared with another instruction.
    multiply: int = 2
    long_multiply: int = 3
    table_lookup: int = 2  # VTBL, VTBX
    quad_insert: int = 2  # VSLI and VSRI on Q registers
    quad_select: int = 2  # VBSL, VBIT and VBIF on Q registers
    vector_queue: int = 16  # how far NEON and VFP may fall behind
    vector_to_core: int = 20


M4, A8 = CortexM4(), CortexA8()


def c_header() -> str:
    """M4.load becomes M4_LOAD."""
    constants = [
        f"    {core}_{name.upper()} = {value},\n"
        for core, rules in (("M4", M4), ("A8", A8))
        for name, value in asdict(rules).items()
    ]
    return f"#pragma once\nenum {{\n{''.join(constants)}}};\n"
