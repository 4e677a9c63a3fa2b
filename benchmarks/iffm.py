"""The figures of impls/iffm: `python benchmarks/iffm.py [PART]...`, by default all parts.

Only `claim`, `native` and `host` need a quiet machine; the others are deterministic.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

SIKE_PRIMES = ["p434", "p503", "p610", "p751"]
TWINS = ["m4-virtual", "a8-virtual", "soc-virtual"]
FORMS = {"p771": "iffm-minus", "p768": "iffm-o-plus", "p752": "iffm-e-plus"}
BASELINES = ["effm", "ffm1", "ffm2", "barrett"]


def measure(
    boards: list[str], variants: list[str], fields: list[str], operations: list[str], baseline: str = "c-ref"
) -> None:
    """Prints each figure, with its speedup over the baseline."""
    options = {"board": boards, "variant": variants, "field": fields, "op": operations}
    command = [
        sys.executable,
        "-m",
        "fieldlab",
        "run",
        "--no-store",
        "--suite=cycles",
        "--baseline",
        baseline,
    ]
    command += [f"--{name}={value}" for name, values in options.items() for value in values]
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder) / "run.json"
        done = subprocess.run([*command, "--json", record], capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stdout + done.stderr)
        rows = json.loads(record.read_text())["results"]
    keys = ("board", "source", "field", "op", "metric")
    reference = {tuple(map(row.get, keys)): row["value"] for row in rows if row["variant"] == baseline}
    for row in sorted(rows, key=lambda row: [row[key] for key in keys]):
        base = reference.get(tuple(map(row.get, keys)))
        speedup = f"{base / row['value']:8.2f}x {baseline}" if base and row["variant"] != baseline else ""
        labels = " ".join(f"{row[key]:13}" for key in keys)
        print(f"{labels} {row['variant']:18} {row['value']:14,.0f} {speedup}", flush=True)


def claim() -> None:
    operations = ["fp_add", "fp_sub", "fp_mul", "fp_sqr", "fp2_mul", "sike_encaps"]
    measure(["host"], ["g-iffm-split32"], ["p503", "p751"], operations, baseline="mont-split32")


def native() -> None:
    measure(["host"], ["g-iffm"], SIKE_PRIMES, ["fp_mul", "fp_sqr", "fp2_mul", "sike_encaps"])


def twins() -> None:
    measure(TWINS, ["g-iffm"], SIKE_PRIMES, ["fp_mul", "fp_sqr", "fp2_mul"])


def _quadratic(boards: list[str]) -> None:
    for field, variant in FORMS.items():
        baselines = BASELINES if field == "p771" else []
        measure(boards, [variant, f"{variant}-mp", *baselines], [field], ["fp_mul"])


def host() -> None:
    _quadratic(["host"])


def embedded() -> None:
    _quadratic(TWINS)


def hardware() -> None:
    for field, variant in FORMS.items():
        operations = ["fp_mul", "fp_sqr"]
        if field == "p771":
            operations.append("fp2_mul")
        measure(["soc-virtual"], [f"{variant}-hw", f"{variant}-mp-hw"], [field], operations)
        measure(["soc-virtual"], [f"{variant}-mp-hw"], [field], ["fp_inv"], baseline=f"{variant}-hw")


PARTS = {part.__name__: part for part in (claim, native, host, twins, embedded, hardware)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"unknown part {', '.join(sorted(unknown))}; known: {', '.join(PARTS)}")
    for name in chosen:
        print(f"== {name}")
        PARTS[name]()
