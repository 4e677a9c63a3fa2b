"""CPU seconds of `fieldlab run --suite ct`, following secrets and with the boards' own methods alone."""

import os
import subprocess
import sys

BEST = {"host": "x86-adx", "m4-virtual": "arm-umaal"}
SELECTIONS = {"Fp, Fp2 and curve": ["fp", "wide", "fp2", "curve"], "sidh_keygen_a": ["sidh_keygen_a"]}
PROGRAM = """
import sys
from fieldlab import cli
from fieldlab.machine.taint import session
if sys.argv.pop(1) == "False":
    session.TARGETS = ()
sys.exit(cli.main(sys.argv[1:]))
"""


def cpu_seconds(board: str, operations: list[str], follows: bool) -> float:
    command = [sys.executable, "-P", "-c", PROGRAM, str(follows), "run", "--no-store", "--suite=ct"]
    command += [f"--board={board}", "--field=p434", "--variant=c-ref", f"--variant={BEST[board]}"]
    before = os.times()
    subprocess.run([*command, *(f"--op={name}" for name in operations)], check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    for board in BEST:
        cpu_seconds(board, ["fp_add"], follows=True)  # builds
        for title, operations in SELECTIONS.items():
            followed, watched = (cpu_seconds(board, operations, follows) for follows in (True, False))
            print(
                f"{board}, {title}: {followed:.1f} s followed, {watched:.1f} s by its own method", flush=True
            )


if __name__ == "__main__":
    main()
