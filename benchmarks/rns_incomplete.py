"""How often the RNS reduction returns p or more, by the bits t of its reciprocal.

This runs the big-integer model, which the tests hold equal to rns-sim and rns-hw bit for bit.
"""

import runpy
from random import Random

from fieldlab.base import paths
from fieldlab.model.fields import parse_field

SAMPLES = 20_000


def main() -> None:
    base_for = runpy.run_path(str(paths.IMPLS / "rns-sim/rns_base.py"))["Base"]
    print(f"Products of {SAMPLES:,} uniform pairs from (-2p, 2p)\nfield   t  incomplete  largest result")
    for name in ("p503", "p751"):
        p, rng = parse_field(name).p, Random(0)
        products = [rng.randrange(1 - 2 * p, 2 * p) * rng.randrange(1 - 2 * p, 2 * p) for _ in range(SAMPLES)]
        in_use = base_for(p).reciprocal_bits
        for bits in sorted({47, in_use, 53, 96}):
            results = list(map(base_for(p, bits).reduce, products))
            share = sum(result >= p for result in results) / SAMPLES
            remark = "  (in use)" if bits == in_use else ""
            print(f"{name}  {bits:3} {share:10.2%}  {max(results) / p:.2f} p{remark}")


if __name__ == "__main__":
    main()
