import os
import subprocess

import pytest

from support import ROOT


def call(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert status in (None, done.returncode), f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done.stdout


@pytest.fixture(scope="session")
def shell():
    return call


@pytest.fixture(scope="session")
def build():
    """Builds stages of the project's Dockerfile as fieldlab-test-STAGE. They are kept."""
    if (
        os.geteuid() != 0
        or subprocess.run("docker info", shell=True, capture_output=True, check=False).returncode
    ):
        pytest.skip("needs root and a running Docker engine")
    # Two workers would otherwise each build the same gigabytes.
    lock = ("flock", "/run/lock/fieldlab-test-images")
    call(*lock, ROOT / "tests/deploy/base-image", "fieldlab-test-base")

    def stages(*names):
        for name in names:
            options = ["--build-arg=BASE_IMAGE=fieldlab-test-base", f"--tag=fieldlab-test-{name}"]
            call(*lock, "docker", "build", *options, "--target", name, ROOT)

    return stages
