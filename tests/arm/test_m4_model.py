"""The Cortex-M4 model's rules, on short sequences timed with CYCCNT as on a board."""

import pytest

from arm_support import run_bare

# r0 and r1 point into RAM, and r2 is 4. Each sequence starts on a word boundary, after a 32-bit instruction.
RULES = {
    "": 0,
    "adds r3, r4; eor r3, r4, r5, lsl #3; mul r3, r4, r5; mla r3, r4, r5, r3": 4,
    "umull r3, r4, r5, r6; umlal r3, r4, r5, r6; umaal r3, r4, r5, r6": 3,
    "ldr r3, [r0]": 2,
    "ldr r3, [r0]; ldr r4, [r0, #4]; ldr r5, [r1]": 4,
    "ldr r3, [r0]; ldr r4, [r3]": 4,  # the address comes from the previous load
    "ldr r3, [r0]; ldr.w r4, [r1]": 4,  # unaligned and 32 bits wide
    "ldr.w r3, [r0]; ldr.w r4, [r1]": 3,
    "ldr r3, [r0], #4; ldr r4, [r0], #4": 4,
    "ldr r3, [r0], #4; ldr r4, [r1], #4": 3,
    "adds r0, #4; ldr r3, [r0]": 4,
    "adds r1, #4; ldr r3, [r0]": 3,
    "str r3, [r1]; str r3, [r1, #4]": 2,
    "str r3, [r1, r2]": 2,
    "ldr r3, [r0]; str r3, [r1]": 2,
    "str r3, [r1]; ldr r4, [r0]": 4,
    "umaal r3, r4, r5, r6; str r3, [r1]": 2,
    "umaal r3, r4, r5, r6; str r3, [r1]; ldr r5, [r0]": 5,
    # The alignment stall takes three unaligned 32-bit instructions, straight after one of several cycles.
    "ldr r3, [r0]; nop.w; nop.w; nop.w": 6,
    "ldr r3, [r0]; nop.w; nop.w": 4,
    "ldr r3, [r0]; .rept 9; nop.w; .endr": 12,
    "ldr.w r3, [r0]; nop.w; nop.w; nop.w": 5,
    "ldr.w r3, [r0]; nop; nop.w; nop.w; nop.w": 6,
    "ldm r0!, {r3, r4}; nop.w; nop.w; nop.w": 7,
    "str r3, [r1]; nop.w; nop.w; nop.w": 4,
    # Blocks of memory: r9 points into flash, r10 into SRAM2 and r11 into CCM.
    "ldr.w r3, [r11]; ldr.w r4, [r11]; str.w r4, [r11]": 3,
    "ldr.w r3, [r0]; ldr.w r4, [r11]; str.w r4, [r1]": 5,
    "ldr.w r3, [r9]; ldr.w r4, [r0]": 4,
    "ldr.w r3, [r9]; str.w r3, [r1]": 3,
    ".rept 11; ldr.w r3, [r9]; .endr": 12,
    ".rept 24; ldr.w r3, [r9]; .endr": 27,
    "ldr.w r3, [r10]; ldr.w r4, [r10]; str.w r4, [r10]": 4,
    "str.w r3, [r10]; stm r10, {r3, r4}; ldm r10, {r3, r4}": 9,
    "ldr.w r3, [r10, #-4]; ldr.w r4, [r10]": 5,  # either side of the border
    "ldrd r3, r4, [r0]; strd r3, r4, [r1]": 6,
    "ldm r0, {r3-r6}; stm r1, {r3-r5}": 9,
    "push {r3, r4}; pop {r3, r4}": 8,  # the stack is in SRAM2
    "vmov s0, r3; vmov r4, s0; vmov s0, s1, r3, r4; vmov r3, r4, d0": 6,
    "vldr s0, [r0]; vldm r0, {s0-s3}; vstr d0, [r1]": 10,
    "vadd.f32 s0, s1, s2; vfma.f32 s3, s1, s2; vdiv.f32 s4, s1, s2": 18,
    "cmp r2, #4; it eq; addeq r3, r4": 2,
    "cmp.w r2, #4; it eq; addeq r3, r4": 3,
    "cmp r2, #4; it ne; addne r3, r4": 2,
    "cmp r2, #4; bne 1f; nop; 1:": 3,
    "cmp r2, #4; beq 1f; nop; nop; 1:": 3,
    "b 1f; nop; nop; 1: nop.w": 4,  # to an unaligned 32-bit instruction
    "b 1f; 1: nop": 3,
    "adr.w r3, 1f + 1; bx r3; nop; 1:": 4,
    "adr.w lr, 1f + 1; bx lr; nop; 1:": 3,
    "movs r3, #10; nop; 1: subs r3, #1; bne 1b": 31,
    "movs r3, #0; udiv r3, r3, r2": 3,
    "movs r4, #1; mvn r3, #0; udiv r3, r3, r4": 14,
    # Unicorn's blocks end at each 1 KiB page, which must cost nothing and lose no pairing.
    "ldr r3, [r0]; .rept 1200; ldr r4, [r1]; .endr": 1202,
    "nop; .rept 400; cmp r2, #4; itt eq; ldreq r3, [r0]; ldreq r4, [r0]; nop; .endr": 2001,
}

FUNCTION = """
__attribute__((naked)) uint32_t timed_{}(uint32_t *memory, volatile uint32_t *counter) {{
    __asm__("push {{r4-r11, lr}}; mov r9, #0x08000000; mov r11, #0x10000000;"
            "movw r10, #0xC000; movt r10, #0x2001; mov r8, r1; str r0, [r0]; add r1, r0, #32;"
            "movs r2, #4; .p2align 2;"
            "ldr.w r7, [r8]; nop.w; {}; nop; nop; ldr.w r0, [r8]; subs r0, r7; pop {{r4-r11, pc}}");
}}"""


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    calls = "".join(f"print(timed_{index}(memory, &CYCCNT));" for index in range(len(RULES)))
    source = "".join(FUNCTION.format(*rule) for rule in enumerate(RULES))
    source += f"uint32_t memory[16]; void run(void) {{ {calls} }}"
    done = run_bare(tmp_path_factory.mktemp("m4"), source)
    cycles = [int(line) for line in done.stdout.split()]
    return {sequence: each - cycles[0] for sequence, each in zip(RULES, cycles, strict=True)}


@pytest.mark.parametrize("sequence", list(RULES)[1:])
def test_rule(measured, sequence):
    assert measured[sequence] == RULES[sequence]


def test_the_random_generator_gives_a_word_every_21_cycles(tmp_path):
    source = """void run(void) {
        const uint32_t start = CYCCNT;
        for (int i = 0; i < 1000; i++) { while (!(REG(0x50060804) & 1)); (void)REG(0x50060808); }
        print((CYCCNT - start + 500) / 1000);
    }"""
    assert run_bare(tmp_path, source).stdout == "21\n"
