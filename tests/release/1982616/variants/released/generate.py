from fieldlab.errors import Unsupported
from fieldlab.oracle.representations.montgomery import c_words

from fieldlab.generator import Generated, Request


def generate(request: Request) -> Generated:
    if request.p % 4 != 3:
        raise Unsupported("needs p = 3 mod 4")
    shape = request.representation
    assert shape["kind"] == "montgomery" and shape["multiple"] == 2
    assert shape["limbs"] * shape["limb_bits"] == shape["radix_bits"]
    prime = c_words(request.p, request.word_bits, shape["limbs"])
    zero = request.options["zero"]
    source = f"""/* {request.variant} for {request.target} */
#include <fieldlab/fp.h>

extern const fp {zero};
const fp released_prime = {{{prime}}};

void fp_neg(fp *out, const fp *a) {{
    fp_sub(out, &{zero}, a);
}}
"""
    return Generated({"neg.c": source}, representation=shape, provides=["fp_neg"], gateware_parameters={})
