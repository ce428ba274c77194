"""Pruning removes the least used, and only what is ours."""

import os
import time

import pytest
from damage import files


def test_pruning_keeps_what_was_used_lately_and_what_is_not_ours(upsolve, cache, indexed):
    unused = cache.put(b"x" * 5000)
    (cache.root / "notes.txt").write_text("mine")
    for path in files(cache.root):
        os.utime(path, (0, time.time() - 40 * 86400))
    assert not indexed.rereads()
    shown = upsolve("cache", "--json").json
    assert shown["kinds"]["blobs"] == {"entries": 3, "bytes": 5006}
    assert "5.0 kB" in upsolve("cache").out

    assert "Would remove 1 entry" in upsolve("cache", "prune", "--max-size", "4kB", "--dry-run").out
    assert cache.holds(unused)
    assert (
        upsolve("cache", "prune", "--older-than", "30 days", "--json").json["freed_bytes"] == 5000
    )
    assert not cache.holds(unused) and not indexed.rereads()

    assert upsolve("cache", "clear", "--kind", "indexes", "--json").json["bytes"] == 6
    assert upsolve("cache", "clear", "--json").json["bytes"] == 0
    assert files(cache.root) == [cache.root / "notes.txt"]


@pytest.mark.parametrize(
    "flags", [(), ("--max-size", "big"), ("--older-than", "-1d"), ("--max-size", 0, "--kind", "x")]
)
def test_unclear_pruning_removes_nothing(upsolve, cache, flags):
    digest = cache.put(b"kept")
    assert upsolve("cache", "prune", *flags).status == 2
    assert cache.holds(digest)
