"""`kat`: every operation against the oracle, for value, range and conduct."""

import dataclasses
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache

from fieldlab.base.errors import VariantCrash
from fieldlab.build.image import build_image
from fieldlab.model.operations import Operation
from fieldlab.record.model import Counterexample
from fieldlab.suites.common.bench import Bench, Cases, open_bench
from fieldlab.suites.common.job import Job, SuiteFailure
from fieldlab.suites.common.judge import Finding, Judge
from fieldlab.suites.common.memo import Memo
from fieldlab.suites.common.replay import counterexample_of, describe, parse_case
from fieldlab.suites.common.suite import Suite
from fieldlab.suites.common.vectors import cases_for

# The sanitizers look for faults that hardly depend on the operands, so a sample of each set will do.
_SANITIZED_CASES, _SANITIZED_SLOW_CASES = 200, 4


# Making the vectors is most of the work, and variants often share a representation. A field has about six,
# and the host's vectors for one take about 30 MB.
@lru_cache(maxsize=6)
def _shared_vectors(*_all_that_they_depend_on: Hashable) -> Memo:
    return Memo()


def case_sets(job: Job, bench: Bench, operation: Operation) -> Iterable[Cases]:
    if job.case is not None:
        return [parse_case(bench, operation, job.case)]
    budget = bench.driver.board.budget.model_dump_json()
    return _shared_vectors(bench.representation, budget, bench.agent.arena_bytes, job.seed).get(
        operation, lambda: list(cases_for(bench, operation, job.rng("pool"), job.rng("kat", operation.name)))
    )


def first_finding(job: Job, bench: Bench, sets: Iterable[Cases]) -> Finding | None:
    seeds = job.rng("digest")
    findings = (Judge(bench, cases, seeds.getrandbits(32)).first_finding() for cases in sets)
    return next(filter(None, findings), None)


def _failure(examples: Sequence[Counterexample], crash: str = "") -> SuiteFailure:
    paragraphs = [describe(examples[0])] if examples else []
    if others := ", ".join(example.op for example in examples[1:]):
        paragraphs.append(f"Also failing: {others}")
    return SuiteFailure("\n".join(filter(None, [*paragraphs, crash])), examples)


def _check_all(job: Job, bench: Bench, sets: dict[Operation, list[Cases]], context: str = "") -> None:
    examples: list[Counterexample] = []
    for operation, cases in sets.items():
        try:
            finding = first_finding(job, bench, cases)
        except VariantCrash as crash:
            replay = job.command("--suite", "kat", "--op", operation.name)
            raise _failure(examples, f"{context}{crash}\n  replay: {replay}") from crash
        if finding:
            finding = dataclasses.replace(finding, problem=context + finding.problem)
            examples.append(counterexample_of(job, finding))
    if examples:
        # What the variant wrote itself is the likeliest cause of the rest.
        raise _failure(sorted(examples, key=lambda example: job.built.composition.is_inherited(example.op)))


def _sample(cases: Cases) -> Cases:
    most = _SANITIZED_SLOW_CASES if cases.operation.is_slow else _SANITIZED_CASES
    return dataclasses.replace(cases, count=min(cases.count, most))


def _check_under_sanitizers(job: Job, sets: dict[Operation, list[Cases]]) -> None:
    toolchain = dataclasses.replace(job.toolchain, sanitize=True)
    samples = {operation: list(map(_sample, cases)) for operation, cases in sets.items()}
    with open_bench(job.driver, build_image(job.built.composition, toolchain, job.driver)) as bench:
        _check_all(job, bench, samples, "under ASan and UBSan: ")


def _why_not(job: Job, operation: Operation) -> str | None:
    suite = job.variant.contract.suite_for(operation)
    return f"the {suite} suite checks protocols" if suite else None


def run(job: Job, operations: Sequence[Operation]) -> str:
    sets = {operation: list(case_sets(job, job.bench, operation)) for operation in operations}
    _check_all(job, job.bench, sets)
    counts = ", ".join(f"{each.name} {sum(cases.count for cases in sets[each]):,}" for each in operations)
    if not job.driver.has_sanitizers:
        return f"cases: {counts}"
    _check_under_sanitizers(job, sets)
    return f"cases: {counts}; a sample again under ASan and UBSan"


SUITE = Suite(
    order=10,
    run=run,
    gates=True,
    why_not=_why_not,
    is_routine=lambda contract, operation: not operation.is_protocol,
)
