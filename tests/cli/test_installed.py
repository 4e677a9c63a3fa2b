"""The wheel, installed away from the checkout."""

import os
import site
import subprocess
import sys

import pytest

from support import ROOT


@pytest.mark.full
def test_an_installed_wheel_runs_and_stores(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    (wheel,) = tmp_path.glob("fieldlab-*.whl")
    prefix = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    install = ["--python", prefix / "bin/python", "install", "--quiet", "--no-deps", "--no-index", wheel]
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, env=env)
    # Borrows the dependencies. A path added this way is not searched for .pth files, so not the checkout.
    (next(prefix.glob("lib/*/site-packages")) / "borrowed.pth").write_text(site.getsitepackages()[0])

    def installed(*arguments):
        return subprocess.run(
            [prefix / "bin" / arguments[0], *arguments[1:]], env=env, capture_output=True, text=True
        )

    assert str(prefix) in installed("python", "-c", "from fieldlab import paths; print(paths.IMPLS)").stdout
    done = installed("fieldlab", "run", "--field", "2^127+45", "--op", "fp_mul", "--variant", "c-ref")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Checks: 8 pass. 4 results" in done.stdout
    assert "soc-virtual" in installed("fieldlab", "export", "--format", "csv").stdout
