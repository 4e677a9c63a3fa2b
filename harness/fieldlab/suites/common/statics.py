"""Whether an operation writes static data, so that two threads cannot call it at once."""

from random import Random

from fieldlab.base.errors import VariantCrash
from fieldlab.boards.link.protocol import Command, unpack_words
from fieldlab.build.footprint import writable_spans, zeroed_spans
from fieldlab.model.operations import Operation
from fieldlab.suites.common.bench import Cases
from fieldlab.suites.common.job import Job
from fieldlab.suites.common.samples import sample_inputs

_MOST_PAINTED = 8


def _changes(job: Job, operation: Operation, span: range, rng: Random, *, paint: bool) -> bool:
    bench = job.bench
    staged = bench.stage(Cases.listed(operation, [sample_inputs(bench, operation, rng)]))
    _, reply = bench.run(staged, Command.STATICS, 0, 1, [span.start, len(span), paint])
    return any(unpack_words(reply))


def writes_static_data(job: Job, operation: Operation) -> bool:
    """Starts the board afresh, so that filling a table on first use counts too."""
    rng = job.rng("statics", operation.name)
    job.disconnect()
    if any(_changes(job, operation, span, rng, paint=False) for span in writable_spans(job.built)):
        return True
    # A buffer that is wiped after use looks untouched, unless it held something else before.
    for span in zeroed_spans(job.built, operation.name)[:_MOST_PAINTED]:
        try:
            if _changes(job, operation, span, rng, paint=True):
                return True
        except VariantCrash:
            pass  # it relied on the zeros
        finally:
            job.disconnect()
    return False
