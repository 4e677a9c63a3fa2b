"""Runs in this process, on a small field and a small budget, so that a test can afford several."""

import json
import platform

import pytest

from fieldlab.base.config import Config
from fieldlab.run.plan import RunRequest, make_plan
from fieldlab.run.recording import run_plan
from support import Outcome

FIELD = "2^91*3^57-1"  # 182 bits: its encoding ends inside a word
BOARDS = ["host", "host-x86-32", "m4-virtual", "a8-virtual", "soc-virtual"]
_BUDGET = {"pairs": 100, "singles": 40, "solved": 40, "fp2": 36, "curve": 4, "slow": 6, "batches": 9}

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="x86 code")


def lab(folder, ops, suites=("kat",), board="host", field=FIELD, **request):
    """Without the sanitizers, which take a build of their own."""
    if board.startswith("host") and platform.machine() != "x86_64":
        pytest.skip("these faults are planted in x86 code")
    config = Config(document={"board": [{"name": name, "budget": _BUDGET} for name in BOARDS[:4]]})
    request = RunRequest([board], fields=[field], suites=suites, ops=ops, impls=[folder], **request)
    plan = make_plan(request, config)
    for driver in plan.drivers:
        driver.has_sanitizers = False
    record = run_plan(plan, quiet=True)
    details = "\n".join(
        f"{check.variant} {check.suite} {check.verdict}: {check.detail}" for check in record.checks
    )
    return Outcome(record.exit_status, details, record.model_dump(mode="json"))


def write_files(folder, files, provides, extra="", base="c-ref"):
    """A variant named after its folder. Files in folders, and headers, are not among its sources."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    sources = [name for name in files if "/" not in name and not name.endswith((".h", ".inc", ".bin"))]
    (folder / "variant.toml").write_text(
        f'[[variant]]\nname = "{folder.name}"\nbase = "{base}"\nprovides = {json.dumps(provides)}\n'
        f"sources = {json.dumps(sources)}\n{extra}\n"
    )
    return folder
