"""A second start skips reading the data, unless anything has changed."""

import os
import shutil

import pytest
from damage import files, flip

from upsolve.data.cache import Cache, index
from upsolve.data.readers.contest import read_problems

CHANGES = {
    "a test, to the same size and date": lambda indexed: flip(indexed.folder / "sum/sample.out"),
    "a new file": lambda indexed: (indexed.folder / "sum/checker.cpp").touch(),
    "a lost file": lambda indexed: (indexed.folder / "sum/statement.md").unlink(),
    "a name": lambda indexed: (indexed.folder / "sum").rename(indexed.folder / "total"),
    "the variant": lambda indexed: setattr(indexed, "variant", "other"),
    "a damaged blob": lambda indexed: flip(indexed.blob()),
    "a lost blob": lambda indexed: os.unlink(indexed.blob()),
    "a damaged index": lambda indexed: [
        flip(path) for path in files(indexed.cache.root / "indexes")
    ],
}


@pytest.mark.parametrize("change", CHANGES)
def test_data_is_read_again_after_a_change(indexed, change):
    assert not indexed.rereads()
    CHANGES[change](indexed)
    assert indexed.rereads()
    assert indexed.cache.holds(indexed.problems[0].tests[0].answer)
    assert not indexed.rereads()
    assert indexed.problems == list(read_problems(indexed.folder, indexed.cache))


def test_data_is_read_again_by_new_code(indexed, monkeypatch):
    monkeypatch.setattr(index, "_code", lambda: "newer")
    assert indexed.rereads()


def test_a_copied_cache_and_a_busy_database_keep_the_index(indexed, tmp_path):
    indexed.cache = Cache(shutil.copytree(indexed.cache.root, tmp_path / "copy"))
    (indexed.folder / "upsolve.db-wal").touch()
    assert not indexed.rereads()
