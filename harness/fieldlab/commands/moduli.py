"""Count smooth numbers, or search them for primes 2^x*m - 1 whose m has a zero word."""

import argparse
import dataclasses
import json
import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from fieldlab.base.config import load_config
from fieldlab.base.errors import UsageError
from fieldlab.base.numbers import ceil_div
from fieldlab.base.parallel import core_count
from fieldlab.base.paths import program_name
from fieldlab.commands.run import check_writable
from fieldlab.report.figures import duration
from fieldlab.report.progress import Progress
from fieldlab.report.terminal import new_table, plain_console
from fieldlab.studies.moduli.census import count
from fieldlab.studies.moduli.checkpoint import Checkpoint
from fieldlab.studies.moduli.primes import Modulus, Wanted, moduli_from, shifts_for, zero_words_of
from fieldlab.studies.moduli.sharded import METHODS, Search, searcher_for
from fieldlab.studies.moduli.space import Space, parse_space

_DAY = 86_400
_PRIMES_HELP = "odd primes, each as P, P^E, P^LEAST: or P^LEAST:MOST, joined by commas: 3^150:160,5,7"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    counting = actions.add_parser("count", help="count the products exactly")
    search = actions.add_parser("search", help="find and rank the primes")
    for each in (counting, search):
        each.add_argument("--primes", required=True, metavar="LIST", help=_PRIMES_HELP)
        each.add_argument("--bits", required=True, metavar="LOW:HIGH", help="2^LOW < m < 2^HIGH")
    search.add_argument("--word-bits", type=int, choices=(32, 64), default=32, help="of a zero word (32)")
    search.add_argument("--zero-words", type=int, default=1, metavar="N", help="at least this many (1)")
    search.add_argument("--any-shift", action="store_true", help="keep every x within 10 of m's bits")
    search.add_argument("--method", choices=METHODS, default="cpu", help="cpu (the default), plain or gpu")
    search.add_argument("--queue", action="store_true", help="run the shards as jobs on the lab's queue")
    search.add_argument("--checkpoint", type=Path, metavar="FILE", help="default: one in the data folder")
    search.add_argument("--json", type=Path, metavar="FILE", help="also write all that was found")
    search.add_argument("--yes", action="store_true", help="start even if it would take over a day")


def _count(space: Space) -> None:
    total = count(space)
    print(f"{total} products lie strictly between 2^{space.low_bits} and 2^{space.high_bits}")
    *others, largest = space.powers
    if others and largest.least == 0:
        without = count(dataclasses.replace(space, powers=tuple(others)))
        print(f"{total - without} of them are multiples of {largest.prime}, as Bos and Friedberger count")


def _check_possible(space: Space, wanted: Wanted) -> None:
    # Neither the lowest word of an odd number nor its top word is zero.
    room = ceil_div(space.high_bits, wanted.word_bits) - 2
    if not 1 <= wanted.zero_words <= room:
        raise UsageError(
            f"impossible: {wanted.zero_words} zero word(s) were asked for, and an odd number below "
            f"2^{space.high_bits} has room for {max(0, room)} of {wanted.word_bits} bits"
        )
    if not any(shifts_for(bits, wanted) for bits in range(space.low_bits + 1, space.high_bits + 1)):
        raise UsageError(
            f"impossible: m must be 3 to 10 bits short of a multiple of {wanted.word_bits} bits, and none "
            f"in --bits {space.bits_text} is. Widen the range, or pass --any-shift"
        )


def _complete(search: Search, arguments: argparse.Namespace) -> None:
    done = search.size_done
    left = max(0, search.size - done)
    searcher, place = searcher_for("cpu" if arguments.queue else arguments.method)
    workers = 1 if arguments.method == "gpu" or arguments.queue else core_count()
    seconds = left / (search.probe_rate(searcher) * workers)
    place = "one runner like this machine" if arguments.queue else f"{place}, {workers} at a time"
    resumed = f", {done / max(1, search.size):.0%} of them done before" if done else ""
    print(
        f"About {search.size:.3g} candidates{resumed}: roughly {duration(seconds)} on {place}.",
        file=sys.stderr,
    )
    if seconds > _DAY and not arguments.yes:
        raise UsageError(f"this search would take {duration(seconds)}. Narrow it, or pass --yes to start it")
    print(f"Checkpoint: {search.checkpoint.path}; the same command resumes it.", file=sys.stderr)

    progress, start = Progress(left, as_percent=True), time.monotonic()

    def on_shard(size: int) -> None:
        progress.finished(f"{len(search.checkpoint.found)} with a zero word", size)

    with progress.shown():
        if arguments.queue:
            from fieldlab.unattended.jobs.moduli import search_on_queue  # slow to import

            progress.doing("waiting for `fieldlab runner`")
            search_on_queue(search, load_config(), arguments.method, on_shard)
        else:
            search.run_here(searcher, workers, on_shard)
    elapsed = time.monotonic() - start
    print(
        f"Searched about {left:.3g} in {duration(elapsed)}: {left / elapsed / 1e6:,.0f} M/s.", file=sys.stderr
    )


def _report(smooth: Sequence[int], moduli: Sequence[Modulus], wanted: Wanted) -> None:
    print(
        f"{len(smooth)} m have {wanted.zero_words} or more zero words of {wanted.word_bits} bits. "
        f"They give {len(moduli)} prime(s)."
    )
    if not moduli:
        print("Such primes are rare. Add primes to the list, or widen the exponents.")
        return
    table = new_table("rank", "bits", "x - bits of m", "zero words", "prime")
    for rank, each in enumerate(moduli, 1):
        imbalance, zeros = each.x - each.m.bit_length(), " ".join(map(str, each.zero_words))
        table.add_row(str(rank), str(each.p.bit_length()), str(imbalance), zeros, each.formula)
    plain_console().print(table)
    print("\nTo time the first:", shlex.join([program_name(), "run", "--field", moduli[0].formula]))


def execute(arguments: argparse.Namespace) -> int:
    space = parse_space(arguments.primes, arguments.bits)
    if arguments.action == "count":
        _count(space)
        return 0
    wanted = Wanted(arguments.word_bits, arguments.zero_words, arguments.any_shift)
    _check_possible(space, wanted)
    if arguments.json:
        check_writable(arguments.json)
    search = Search(space, Checkpoint(space, arguments.method, arguments.checkpoint))
    _complete(search, arguments)
    smooth = [
        m for m in search.checkpoint.found if len(zero_words_of(m, wanted.word_bits)) >= wanted.zero_words
    ]
    moduli = moduli_from(space, smooth, wanted)
    _report(smooth, moduli, wanted)
    if arguments.json:
        primes = [
            {"formula": each.formula, "x": each.x, "m": hex(each.m), "zero_words": each.zero_words}
            for each in moduli
        ]
        arguments.json.write_text(
            json.dumps({"m": list(map(hex, smooth)), "primes": primes}, indent=1) + "\n"
        )
    return 0
