import re

import pytest

from support import ROOT

GUIDE = (ROOT / "docs/workloads.md").read_text()
SMALLEST = dict(re.findall(r"^`cubes/(.+)`:\n\n```\w+\n([^`]*)```", GUIDE, re.MULTILINE))


class Folder:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.write(SMALLEST)

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def read(self, name):
        return (self.path / name).read_text()

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write({name: self.read(name).replace(old, new)})


@pytest.fixture
def cubes(tmp_path):
    """The smallest workload, as its guide prints it."""
    return Folder(tmp_path / "mine" / "workloads" / "cubes")
