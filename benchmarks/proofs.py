"""The CPU seconds of each proof, without its callees', as docs/proofs.md gives them.

python benchmarks/proofs.py BOARD:VARIANT:FIELD ... [--op OP]...
"""

import argparse

from fieldlab.base.config import load_config
from fieldlab.run import steps
from fieldlab.run.plan import RunRequest, make_plan
from fieldlab.suites.prove import outcomes_of

KERNELS = ["fp_add", "fp_sub", "fp_neg", "fp_half", "fp_mul", "fp_sqr", "wide"]
KERNELS += ["fp2_add", "fp2_sub", "fp2_mul", "fp2_sqr"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="+", metavar="BOARD:VARIANT:FIELD")
    parser.add_argument("--op", action="append")
    arguments = parser.parse_args()
    for cell in arguments.cells:
        board, variant, field = cell.split(":")
        request = RunRequest([board], [variant], [field], ["prove"], arguments.op or KERNELS)
        (job,) = (job for job in make_plan(request, load_config()).jobs if job.variant.name == variant)
        steps.build(job)
        if job.image is None:
            print(cell, *(check.detail for check in job.checks))
            continue
        names = [each.name for each in job.suites["prove"] if each.name in job.image.composition.providers]
        figures = [
            f"{name} {outcome.seconds:.2f}"
            + ("" if outcome.is_proved else f" (UNPROVED: {outcome.obstacle})")
            for name, outcome in outcomes_of(job, job.image, names).items()
        ]
        print(f"{cell}: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
