"""What it costs to refuse a malformed record: CPU seconds, and peak memory over the record's size."""

import argparse
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from fieldlab_api.documents import Unacceptable, parse_record

_CELL = '"board":"b","variant":"v","field":"f","suite":"s"'
_EXAMPLE = f'"checks":[{{{_CELL},"verdict":"fail","counterexamples":[{{"op":"o","problem":"","operands":{{'


def _repeated(start: str, item: str, end: str) -> Callable[[int], bytes]:
    """An @ in the item becomes its number."""

    def record(size: int) -> bytes:
        text = bytearray(f'{{"schema":1,{start}'.encode())
        while len(text) < size:
            text += f"{item.replace('@', str(len(text)))},".encode()
        return bytes(text[:-1] + f"{end}}}".encode())

    return record


KINDS = {
    "empty checks": _repeated('"checks":[', "{}", "]"),
    "checks with one key": _repeated('"checks":[', '{"detail":"0123456789abcdefghijklm"}', "]"),
    "results with one key": _repeated('"results":[', '{"metric":"0123456789abcdefghijklm"}', "]"),
    "numbers for results": _repeated('"results":[', "0", "]"),
    "numbers for operations": _repeated(f'"planned":[{{{_CELL},"ops":[', "0", "]}]"),
    "nulls for a setup": _repeated('"boards":[{"name":"b","setup":{', '"@":null', "}}]"),
    "numbers for operands": _repeated(_EXAMPLE, '"@":0', "}}]}]"),
    "nested lists": _repeated('"checks":[', "[" * 50 + "]" * 50, "]"),
    "deep nesting": lambda size: b"[" * size,
    "one bad check, the last": _repeated('"checks":[', f'{{{_CELL},"verdict":"pass"}}', ",{}]"),
}


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


def _refuse(kind: str, size: int) -> str:
    record = KINDS[kind](size)
    peak, start = _peak_bytes(), time.process_time()
    try:
        parse_record(record)
    except Unacceptable as error:
        growth = (_peak_bytes() - peak) / len(record)
        return f"{kind:26}{time.process_time() - start:6.2f} s{growth:7.0f}x  {str(error)[:60]}"
    raise SystemExit(f"{kind}: accepted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kilobytes", type=int, default=4096)
    size = parser.parse_args().kilobytes << 10
    for kind in KINDS:
        with ProcessPoolExecutor(1) as fresh:  # a process's peak never falls
            print(fresh.submit(_refuse, kind, size).result(), flush=True)


if __name__ == "__main__":
    main()
