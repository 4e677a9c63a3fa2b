import os
import time
from pathlib import Path

import pytest

from fieldlab.base.cache import cached, folder_of
from support import fieldlab


@pytest.mark.parametrize(("setting", "is_pruned"), [("", True), ("cache_days = 0", False)])
def test_a_runner_removes_only_build_products_that_nothing_has_used(
    tmp_path, monkeypatch, setting, is_pruned
):
    monkeypatch.setenv("FIELDLAB_CACHE", str(tmp_path / "cache"))
    Path("fieldlab.toml").write_text(f"[runner]\n{setting}")
    used, unused = folder_of({"a.h": "used"}), folder_of({"a.h": "unused"})
    costly = cached("synthesis", "0" * 32, lambda folder: None)
    (foreign := used.parent / "notes.txt").touch()
    for path in (*used.parent.iterdir(), costly):
        os.utime(path, (time.time() - 31 * 86_400,) * 2)
    assert folder_of({"a.h": "used"}) == used

    done = fieldlab("runner", "--once")
    assert done.returncode == 0, done.stderr
    assert used.exists() and costly.exists() and foreign.exists()
    assert unused.exists() != is_pruned
    assert (folder_of({"a.h": "unused"}) / "a.h").read_text() == "unused"
