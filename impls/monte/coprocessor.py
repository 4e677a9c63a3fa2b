"""The coprocessor's settings for a prime. Its gateware is the same for all primes."""

from fieldlab.generator import Generated, Request, Unsupported, ceil_div, trailing_zeros

MOST_BITS = 1024


def generate(request: Request) -> Generated:
    p, width = request.p, request.options["width"]
    if p.bit_length() > MOST_BITS:
        raise Unsupported(f"the coprocessor's buffers hold {MOST_BITS:,} bits, and p has {p.bit_length():,}")
    zero_words = 0
    if request.options.get("skip"):
        zero_words = trailing_zeros(p + 1) // width
        if not zero_words:
            raise Unsupported(f"p + 1 does not end in a zero word of {width} bits, so there is none to skip")
    words = ceil_div(p.bit_length(), width)
    header = (
        f"#define FIELD_WORDS {words}\n"
        f"#define FIELD_ZERO_WORDS {zero_words}\n"
        f"#define FIELD_MU {-pow(p, -1, 1 << width) % (1 << width):#x}ull\n"
    )
    provides = ["fp_add", "fp_sub", "fp_mul", "fp_sqr", "fp_inv"]
    if p % 4 == 3:
        provides += ["fp2_add", "fp2_sub", "fp2_mul", "fp2_sqr"]
    return Generated(
        {"monte_field.h": header},
        representation={"kind": "montgomery", "limbs": words * width // 32},
        provides=provides,
        gateware_parameters={"WIDTH": width},
    )
