"""Product scanning on the extensions: Calhoun's Algorithms 5 and 9, and Montgomery reduction.

Unrolled in full, a product outgrows the 4 KiB instruction cache. So columns are unrolled, and each calls a
shared routine for its length n, which accumulates x[0]·y[0] + x[1]·y[−1] + ... + x[n−1]·y[1−n].
"""

from fieldlab.generator import Generated, Request, Unsupported, round_up, trailing_zeros

X, Y, LINK = "a1", "a2", "t0"
# A custom instruction waits for the loads before it, so they come in batches of this many pairs.
PAIRS = [("a4", "a5"), ("a6", "a7"), ("t1", "t2"), ("t3", "t4")]


def function(name: str, body: list[str]) -> list[str]:
    head = [f'.section .text.{name}, "ax"', f".globl {name}", f".type {name}, @function", f"{name}:"]
    return [*head, *body, f".size {name}, . - {name}"]


def products(instruction: str, indices: range) -> list[str]:
    used = list(zip(indices, PAIRS, strict=False))
    loads = [line for i, (x, y) in used for line in (f"lw {x}, {4 * i}({X})", f"lw {y}, {-4 * i}({Y})")]
    return loads + [f"cfu {instruction}, zero, {x}, {y}" for _, (x, y) in used]


def column_routines(instruction: str, longest: int) -> list[str]:
    """Whole batches fall through into each other; any other length does its odd products and joins them."""
    name, batch = f"monte_{instruction.lower()}", len(PAIRS)
    body = []
    for n in range(longest // batch * batch, 0, -batch):
        body += [f".L{instruction}_{n}:", *products(instruction, range(n - batch, n))]
    body.append(f"jr {LINK}")
    for n in range(1, longest + 1):
        if n % batch:
            whole = n - n % batch
            onward = f"j .L{instruction}_{whole}" if whole else f"jr {LINK}"
            body += [f".L{instruction}_{n}:", *products(instruction, range(whole, n)), onward]
    return function(name, body)


class Columns:
    """Emits calls of the column routines, moving X and Y from the start of their arrays as needed."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.at = {X: 0, Y: 0}

    def accumulate(self, instruction: str, k: int, rows: range) -> None:
        """x[i]·y[k − i] for each i of `rows`."""
        if not rows:
            return
        for pointer, index in ((X, rows[0]), (Y, k - rows[0])):
            if index != self.at[pointer]:
                self.lines.append(f"addi {pointer}, {pointer}, {4 * (index - self.at[pointer])}")
                self.at[pointer] = index
        self.lines.append(f"jal {LINK}, .L{instruction}_{len(rows)}")

    def shift_out(self, base: str, index: int) -> None:
        self.lines += ["cfu SHA, a4, zero, zero", f"sw a4, {4 * index}({base})"]


def multiplication(words: int) -> list[str]:
    code = Columns()
    for k in range(2 * words):
        code.accumulate("MADDU", k, range(max(0, k - words + 1), min(k + 1, words)))
        code.shift_out("a0", k)
    return function("mp_mul", [*code.lines, "ret"])


def squaring(words: int) -> list[str]:
    code = Columns()
    for k in range(2 * words):
        if k % 2 == 0:
            code.lines.append(f"lw t5, {2 * k}(a3)")
        code.accumulate("M2ADDU", k, range(max(0, k - words + 1), (k + 1) // 2))
        if k % 2 == 0:
            code.lines.append("cfu MADDU, zero, t5, t5")
        code.shift_out("a0", k)
    return function("monte_mp_sqr", [f"mv {Y}, a1", "mv a3, a1", *code.lines, "ret"])


def reduction(p: int, words: int) -> list[str]:
    """out = a / R − p modulo R, returning the carry. The quotient q lives on the stack.

    Where p + 1 ends in zero words, q·p = q·(p + 1) − q: the subtraction just clears the column that q came
    from, and the zero words need no products.
    """
    zero_words = trailing_zeros(p + 1) // 32
    frame = round_up(4 * words, 16)
    code = Columns()
    code.lines += [f"addi sp, sp, -{frame}", "mv a3, a1", f"mv {X}, sp", f"la {Y}, monte_modulus"]
    code.lines.append("la t6, monte_minus_p")
    for k in range(2 * words):
        code.lines.append(f"lw t5, {4 * k}(a3)")
        code.accumulate("MADDU", k, range(max(0, k - words + 1), min(k - max(1, zero_words) + 1, words)))
        if k >= words:
            code.lines += [f"lw a4, {4 * (k - words)}(t6)", "cfu ADDAU, zero, t5, a4"]
            code.shift_out("a0", k - words)
            continue
        code.lines.append("cfu ADDAU, zero, t5, zero")
        if zero_words:
            code.shift_out("sp", k)
        else:
            code.lines += [
                "cfu MFLO, a4, zero, zero",
                f"li a5, {-pow(p, -1, 2**32) % 2**32:#x}",
                "mul a4, a4, a5",
            ]
            code.lines += [f"li a5, {p % 2**32:#x}", "cfu MADDU, zero, a4, a5", "cfu SHA, zero, zero, zero"]
            code.lines.append(f"sw a4, {4 * k}(sp)")
    code.lines += [f"addi sp, sp, {frame}", "cfu SHA, a0, zero, zero", "ret"]
    return [
        *function("monte_redc_less_p", code.lines),
        *constant("monte_modulus", p + 1 if zero_words else p, words),
        *constant("monte_minus_p", (1 << 32 * words) - p, words),
    ]


def constant(name: str, value: int, words: int) -> list[str]:
    listed = ", ".join(f"{value >> 32 * i & 0xFFFFFFFF:#x}" for i in range(words))
    return [f'.section .rodata.{name}, "a"', ".p2align 2", f".globl {name}", f"{name}:", f".word {listed}"]


def generate(request: Request) -> Generated:
    spec = request.representation
    words = spec["limbs"]
    if (spec["multiple"], spec["limb_bits"], spec["radix_bits"]) != (1, 32, 32 * words):
        raise Unsupported("the extensions' routines need full 32-bit words and the range [0, p)")
    lines = [
        *multiplication(words),
        *column_routines("MADDU", words),
        *reduction(request.p, words),
        *squaring(words),
        *column_routines("M2ADDU", words // 2),
    ]
    text = "".join(f"{line}\n" if line.endswith(":") else f"    {line}\n" for line in lines)
    return Generated({"products.S": f'/* Generated by ise.py. */\n#include "monte.h"\n{text}'})
