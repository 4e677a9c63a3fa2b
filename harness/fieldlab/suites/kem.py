"""`kem`: SIKE against known answers, and its implicit rejection."""

from collections.abc import Sequence

from fieldlab.base.errors import Unsupported, VariantFailure
from fieldlab.model.operations import OPERATIONS, Operation
from fieldlab.model.oracle.known_answers import KnownAnswer, coins_of, computed_answers, standard_answers
from fieldlab.model.oracle.sike import official_sets, sike_parameters
from fieldlab.suites.common.bench import Cases
from fieldlab.suites.common.job import Job
from fieldlab.suites.common.judge import misconduct
from fieldlab.suites.common.suite import Suite

_NEEDED = ("sike_keygen", "sike_encaps", "sike_decaps")
# The oracle needs about a second for a record, so it answers only this many.
_ORACLE_RECORDS = 2


def _call(job: Job, name: str, *inputs: bytes) -> list[bytes]:
    bench, operation = job.bench, OPERATIONS[name]
    staged = bench.stage(Cases.listed(operation, [[(int.from_bytes(each, "little"),) for each in inputs]]))
    conduct, (outputs,) = bench.outputs(staged, 0, 1)
    if problem := misconduct(bench, conduct, staged.slot_names):
        raise VariantFailure(f"{name} {problem}")
    sizes = [bench.shape(parameter.kind).size for parameter in operation.outputs]
    return [number.to_bytes(size, "little") for (number,), size in zip(outputs, sizes, strict=True)]


def _mismatch(what: str, expected: bytes, actual: bytes, note: str = "") -> VariantFailure:
    return VariantFailure(
        f"{what}{note}\n  expected = {expected.hex().upper()}\n  actual   = {actual.hex().upper()}"
    )


def _compare(job: Job, answer: KnownAnswer, operation: str, **outputs: bytes) -> None:
    for key, actual in outputs.items():
        if not answer.matches(key, actual):
            computed = computed_answers(sike_parameters(job.field.p), answer.seed)
            note = ". The oracle agrees with the variant, so look at the file" * (computed[key] == actual)
            what = f"{operation}: `{key}` differs from {answer.name}"
            raise _mismatch(what, (answer.values or computed)[key], actual, note)


def _check_record(job: Job, answer: KnownAnswer) -> tuple[bytes, bytes]:
    keygen_coins, encaps_coins = coins_of(sike_parameters(job.field.p), answer.seed)
    public_key, secret_key = _call(job, "sike_keygen", keygen_coins)
    _compare(job, answer, "sike_keygen", pk=public_key, sk=secret_key)
    ciphertext, shared = _call(job, "sike_encaps", public_key, encaps_coins)
    _compare(job, answer, "sike_encaps", ct=ciphertext, ss=shared)
    _compare(job, answer, "sike_decaps", ss=_call(job, "sike_decaps", ciphertext, secret_key)[0])
    return ciphertext, secret_key


def _check_rejection(job: Job, ciphertext: bytes, secret_key: bytes, part: str) -> None:
    sike = sike_parameters(job.field.p)
    if part == "message":
        forged = ciphertext[:-1] + bytes([ciphertext[-1] ^ 0x80])
    else:  # a valid public key, that of the trivial isogeny
        forged = sike.encode(sike.b.basis) + ciphertext[sike.public_key_bytes :]
    (actual,) = _call(job, "sike_decaps", forged, secret_key)
    if actual != (expected := sike.rejection(forged, secret_key)):
        raise _mismatch(
            f"sike_decaps: no implicit rejection of a ciphertext with an altered {part}", expected, actual
        )


def run(job: Job, operations: Sequence[Operation]) -> str:
    for name in _NEEDED:
        if reason := job.built.composition.missing.get(name):
            raise Unsupported(reason)
    count = job.driver.board.budget.kem_records
    is_official = job.field.name in official_sets()
    answers = job.rsp or list(
        standard_answers(job.field, count if is_official else min(count, _ORACLE_RECORDS))
    )
    for index, answer in enumerate(answers):
        ciphertext, secret_key = _check_record(job, answer)
        if index < 2:
            _check_rejection(job, ciphertext, secret_key, ("message", "public key")[index])
    origin = (
        "of the given file" if job.rsp else "of the official answers" if is_official else "from the oracle"
    )
    return f"{len(answers)} record{'s' * (len(answers) > 1)} {origin}, and implicit rejection"


SUITE = Suite(
    order=20,
    run=run,
    gates=True,
    is_routine=lambda operation: operation.is_protocol,
    owns=lambda operation: operation.is_protocol,
)
