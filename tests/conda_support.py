"""Programs from conda-forge, for tests that want a newer one than Debian has."""

import shutil
import subprocess

import pytest


def from_conda_forge(folder, *packages):
    """Installs the newest releases in the folder, and returns where the programs are."""
    if not shutil.which("micromamba"):
        pytest.skip(f"needs micromamba, to install {', '.join(packages)} from conda-forge")
    command = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"]
    subprocess.run([*command, "--prefix", folder, *packages], check=True)
    return folder / "bin"
