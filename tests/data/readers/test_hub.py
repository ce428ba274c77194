"""The real Hub client against a loopback server."""

import json
import shutil

import pytest
from helpers import RIGHT, fenced, sum_row

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.readers.hub import download_notice, files_of_split
from upsolve.store import Store

ICPC = "RUC-AIBOX/ICPC-Eval"


def rows(ids):
    return "".join(json.dumps(sum_row(id)) + "\n" for id in ids).encode()


@pytest.mark.parametrize(
    ("listing", "split", "files"),
    [
        (
            "README.md data/test-00000-of-00001-ab12.parquet data/train-00000-of-00001.parquet",
            "",
            [1],
        ),
        ("load.py test.jsonl test2.jsonl", "test", [1, 2]),
        ("test.jsonl test2.jsonl", "test2", [1]),
        ("test.jsonl test2.jsonl", "test.jsonl", [0]),
        ("data/v0.1.4-00000-of-00001.parquet data/v0.1.40.parquet", "v0.1.4", [0]),
        ("data/time_test_set.jsonl data/space_test_set.jsonl", "time_test_set", [0]),
        ("sorted_problems.jsonl dataset_infos.json", "train", [0]),
        ("only.json.gz", "", [0]),
        ("test/0.parquet test/1.parquet train/0.parquet", "test", [0, 1]),
        ("test.jsonl data/test.parquet", "test", [1]),
        ("a/test.parquet b/test.parquet", "b/test", [1]),
        ("../test.jsonl /test.jsonl latest.jsonl test.jsonl", "test", [3]),
    ],
)
def test_a_splits_files_are_found_in_the_listing(listing, split, files):
    listing = listing.split()
    assert files_of_split(listing, split, "o/n") == [listing[index] for index in files]


@pytest.mark.parametrize(
    ("listing", "message"),
    [("load.py", "never run"), ("dev.jsonl", "one of: dev"), ("a/test.json b/test.json", "a/test")],
)
def test_a_missing_or_ambiguous_split_is_refused(listing, message):
    with pytest.raises(UpsolveError, match=message):
        files_of_split(listing.split(), "test", "o/n")


def test_the_published_data_is_the_default_and_stays_pinned(upsolve, hub, server, db, tmp_path):
    files = {"test-0-of-2.jsonl": rows("a"), "test-1-of-2.jsonl": rows("b")}
    first = hub.publish(ICPC, files | {"train.jsonl": rows("z"), "load.py": b""})
    server.reply_with(fenced(RIGHT))
    command = "run", "contest", "--language", "python", "--model", "m", "--base-url", server.url
    ran = upsolve(*command, "--json")
    assert (ran.json["verdicts"], hub.downloads) == ({"AC": 2}, list(files))
    assert "Downloading" in ran.err

    requests_before = len(hub.requests)
    assert upsolve(*command).status == 0
    assert (len(hub.requests), len(server.requests)) == (requests_before, 2)

    second = hub.publish(ICPC, {"test.jsonl": rows("c")})
    assert upsolve("fetch", "contest", "--json").json["revision"] == second
    shutil.rmtree(tmp_path / "cache/hub" / ICPC / "test" / first)
    assert upsolve("resume", "--samples", 2, "--json").json["verdicts"] == {"AC": 4}
    with Store(db) as store:
        assert store.runs.get(1).data.revision == first


def test_fetched_data_needs_no_network_and_other_data_says_so(upsolve, hub, db):
    hub.publish("o/n", {"dev.jsonl": rows("ab")})
    assert upsolve("fetch", "contest", "--data", "hf:o/n:dev").status == 0
    assert not db.exists()
    assert "no data set o/x" in upsolve("fetch", "contest", "--data", "hf:o/x").err
    assert "no revision v2" in upsolve("fetch", "contest", "--data", "hf:o/n@v2").err
    assert "OWNER/NAME" in upsolve("fetch", "contest", "--data", "hf:../n").err
    hub.close()
    command = "run", "contest", "--model", "m", "--dry-run", "--json", "--data"
    assert upsolve(*command, "hf:o/n:dev").json["problems"] == 2
    ran = upsolve(*command, "hf:o/other")
    assert ran.status == 2 and "upsolve fetch" in ran.err


def test_a_large_download_is_announced_first(upsolve, hub, monkeypatch, caplog):
    monkeypatch.setattr("upsolve.data.readers.hub._LARGE_BYTES", 1_500_000)
    padded = rows("a") + b"\n" * 1_000_000
    hub.publish(ICPC, {"test.jsonl": padded, "test2.jsonl": padded, "train.jsonl": padded})
    hub.publish("o/small", {"test.jsonl": padded})
    address, downloaded_by_then = f"hf:{ICPC}:test", []
    caplog.handler.emit = lambda _: downloaded_by_then.append(len(hub.downloads))
    assert "3.8 GB" in download_notice(address, Cache.default())
    said = upsolve("run", "contest", "--model", "reference", "--dry-run").err
    del caplog.handler.emit
    assert "a download of 2 MB, even with --limit. To avoid it, give --data" in said
    assert downloaded_by_then[0] == 0
    assert not download_notice(address, Cache.default())
    assert "a download of" not in upsolve("fetch", "contest").err
    assert "a download of" not in upsolve("fetch", "contest", "--data", "hf:o/small").err
