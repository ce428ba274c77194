"""A second start skips reading the data, unless anything has changed."""

import os
import shutil

import pytest
from damage import files, flip

from upsolve.data.cache import Cache, index
from upsolve.data.readers.contest import read_problems

CHANGES = {
    "a test, to the same size and date": lambda it: flip(it.folder / "sum/sample.out"),
    "a new file": lambda it: (it.folder / "sum/checker.cpp").touch(),
    "a lost file": lambda it: (it.folder / "sum/statement.md").unlink(),
    "a name": lambda it: (it.folder / "sum").rename(it.folder / "total"),
    "the variant": lambda it: setattr(it, "variant", "other"),
    "a damaged blob": lambda it: flip(it.blob()),
    "a lost blob": lambda it: os.unlink(it.blob()),
    "a damaged index": lambda it: [flip(path) for path in files(it.cache.root / "indexes")],
}


@pytest.mark.parametrize("change", CHANGES)
def test_data_is_read_again_after_a_change(start, change):
    assert not start.reads()
    CHANGES[change](start)
    assert start.reads()
    assert start.cache.holds(start.problems[0].tests[0].answer)
    assert not start.reads()
    assert start.problems == list(read_problems(start.folder, start.cache))


def test_data_is_read_again_by_new_code(start, monkeypatch):
    monkeypatch.setattr(index, "_code", lambda: "newer")
    assert start.reads()


def test_a_copied_cache_and_a_busy_database_keep_the_index(start, tmp_path):
    start.cache = Cache(shutil.copytree(start.cache.root, tmp_path / "copy"))
    (start.folder / "upsolve.db-wal").touch()
    assert not start.reads()
