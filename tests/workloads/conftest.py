import pytest

MANIFEST = """\
[[operation]]
name = "cube_sum"
outputs = { out = "fp" }
inputs = { a = "fp", b = "fp" }
meaning = "meanings.py:cube_sum"
sources = ["cube_sum.c"]
"""
MEANINGS = "def cube_sum(a, b):\n    return a**3 + b**3\n"
SOURCE = """\
#include <fieldlab/fp.h>

void cube_sum(fp *out, const fp *a, const fp *b) {
    fp x, y;
    fp_sqr(&x, a);
    fp_mul(&x, &x, a);
    fp_sqr(&y, b);
    fp_mul(&y, &y, b);
    fp_add(out, &x, &y);
}
"""


class Folder:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.write({"workload.toml": MANIFEST, "meanings.py": MEANINGS, "cube_sum.c": SOURCE})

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
    """The smallest workload."""
    return Folder(tmp_path / "mine" / "workloads" / "cubes")
