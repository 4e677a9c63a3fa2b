"""False alarms and catches of the regression detector on the real `host` board, with no fingerprint shortcut.

    python benchmarks/regression_alarms.py [--trials 100] [--field p434]

A run times the quick profile's five operations for c-ref and for one more variant, in fresh processes. Each
trial compares a run with the previous one (unchanged code), and again with its fp_mul 5% slower: that
multiplies twice on about every twentieth call. Both go through the detector and the confirming rerun.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from uuid import uuid4

from fieldlab.base.config import Config
from fieldlab.base.numbers import ceil_div
from fieldlab.model.fields import parse_field
from fieldlab.record.model import Run
from fieldlab.record.regressions import Policy, find_regressions
from fieldlab.record.wire import Rerun
from fieldlab.run import steps
from fieldlab.run.duel import rerun
from fieldlab.run.interleave import time_together
from fieldlab.run.plan import RunRequest, make_plan
from fieldlab.run.sides import JobSide
from fieldlab.suites.common.job import Job

MANIFEST = """[[variant]]
name = "subject"
base = "c-ref"
provides = ["fp_mul"]
sources = ["mul.c"]
uses = { fp_mul = ["mp_mul", "fp_redc"] }
"""
# The two builds differ in one initialised word, so their code is laid out alike. The extra multiplication is
# by one, and depends on the first as the next call depends on it.
SOURCE = """#include <fieldlab/fp.h>

static volatile int period = %d;
static int calls;
static const fp one = {{%s}};

void fp_mul(fp *out, const fp *a, const fp *b) {
    fp_wide product;
    int again = ++calls >= period;
    calls &= again - 1;
    do {
        mp_mul(&product, a, b);
        fp_redc(out, &product);
        a = out;
        b = &one;
    } while (again--);
}
"""
NEVER, PLANTED = 2**31 - 1, 0.05
POLICY = Policy()


def built_jobs(folder: Path, field: str, period: int) -> dict[str, Job]:
    p = parse_field(field).p
    words = ceil_div(p.bit_length(), 64)
    one = pow(2, 64 * words, p)
    folder.mkdir()
    (folder / "variant.toml").write_text(MANIFEST)
    (folder / "mul.c").write_text(
        SOURCE % (period, ", ".join(hex(one >> 64 * i & 2**64 - 1) for i in range(words)))
    )
    plan = make_plan(RunRequest(boards=["host"], fields=[field], suites=["cycles"], impls=[folder]), Config())
    plan.drivers[0].prepare()
    for job in plan.jobs:
        steps.build(job)
        assert job.image, job.checks
    return {job.variant.name: job for job in plan.jobs}


def planted_jobs(folder: Path, field: str, unchanged: Job) -> dict[str, Job]:
    """The extra call also costs a mispredicted branch, so its period is set by measurement."""
    sides = JobSide(unchanged), JobSide(built_jobs(folder / "first-try", field, 20)["subject"])
    size = statistics.median(rerun(*sides, ["fp_mul"], POLICY)["fp_mul"].ratio for _ in range(5)) - 1
    return built_jobs(folder / "slow", field, max(20, round(20 * size / PLANTED)))


def measure(jobs: dict[str, Job]) -> Run:
    for job in jobs.values():
        job.checks, job.results, job.fingerprint = [], [], uuid4().hex
    time_together(list(jobs.values()))
    checks = [check for job in jobs.values() for check in job.checks]
    assert all(check.verdict == "pass" for check in checks), checks
    return Run(kind="nightly", checks=checks, results=[row for job in jobs.values() for row in job.results])


def reruns(
    old: Run, new: Run, old_jobs: dict[str, Job], new_jobs: dict[str, Job]
) -> dict[tuple[str, str], Rerun]:
    """The outcome for each series that the detector suspects."""
    suspects = [(f.build.variant, f.measure[0]) for f in find_regressions([old, new], POLICY) if f.measure]
    outcomes: dict[tuple[str, str], Rerun] = {}
    for variant in old_jobs:
        ops = [op for name, op in suspects if name == variant]
        found = rerun(JobSide(old_jobs[variant]), JobSide(new_jobs[variant]), ops, POLICY)
        outcomes |= {(variant, op): outcome for op, outcome in found.items()}
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--field", default="p434")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        old, same = (built_jobs(Path(folder) / name, arguments.field, NEVER) for name in ("old", "same"))
        slow = planted_jobs(Path(folder), arguments.field, old["subject"])
        start, previous = time.monotonic(), measure(old)
        unchanged, planted = [], []
        for _ in range(arguments.trials):
            slower, current = measure(slow), measure(same)
            planted.append(reruns(previous, slower, old, slow).get(("subject", "fp_mul")))
            unchanged.append(reruns(previous, current, old, same))
            previous = current
    alarms = sum(any(outcome.confirmed for outcome in trial.values()) for trial in unchanged)
    suspected = [outcome for outcome in planted if outcome]
    size = statistics.median([outcome.ratio for outcome in suspected] or [1]) - 1
    print(f"{arguments.trials} trials of {len(previous.results)} series, source {previous.results[0].source}")
    print(f"unchanged code: {alarms} raised an alarm ({sum(map(bool, unchanged))} needed a rerun)")
    print(
        f"planted 5%: {sum(each.confirmed for each in suspected)} caught ({len(suspected)} went to a rerun)"
    )
    print(f"the reruns measured the planted slowdown as {size:.1%}; {time.monotonic() - start:.0f} s in all")


if __name__ == "__main__":
    main()
