import contextlib
import os
import sqlite3
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from stored import stored

from upsolve.data.config import (
    RunConfig,
)
from upsolve.data.errors import UpsolveError
from upsolve.data.runs import RunStatus
from upsolve.store import Store, processes


def execute(path, sql):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(sql)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("my notes\n" * 99), "not a database"),
        (lambda path: execute(path, "CREATE TABLE mine (a)"), "not an upsolve database"),
        (
            lambda path: (
                Store(path, create=True).close() or execute(path, "PRAGMA user_version=99")
            ),
            "newer upsolve",
        ),
    ],
)
def test_a_foreign_or_newer_file_is_refused_untouched(db, spoil, message):
    spoil(db)
    before = db.read_bytes()
    with pytest.raises(UpsolveError, match=message):
        Store(db, create=True)
    assert db.read_bytes() == before
    assert [file.name for file in db.parent.iterdir()] == [db.name]


def test_looking_creates_no_file(db):
    with pytest.raises(UpsolveError, match="no database"):
        Store(db)
    assert not db.exists()


@pytest.fixture
def store(db):
    with Store(db, create=True) as store:
        with store.writing():
            store.runs.create(RunConfig(benchmark="contest"), "m")
        store.owners.claim(1)
        yield store


def test_the_way_to_watch_a_claimed_run_names_its_database(store, db, monkeypatch):
    monkeypatch.setenv("UPSOLVE_DB", "other.db")
    with pytest.raises(UpsolveError) as refusal:
        store.owners.claim(1)
    assert f"upsolve watch 1 --db {db}" in refusal.value.hint


def test_a_claim_whose_process_id_was_reused_is_taken_over(store, db):
    with pytest.raises(UpsolveError, match="already being worked on"):
        store.owners.claim(1)
    execute(db, "UPDATE owners SET started = '0.01'")
    store.owners.claim(1)


def test_an_owner_on_another_machine_lives_as_long_as_it_beats(store, db):
    execute(db, "UPDATE owners SET host = 'elsewhere'")
    assert store.owners.get(1).host == "elsewhere"
    assert not store.owners.heartbeat(1, RunStatus())
    execute(db, f"UPDATE owners SET beat_at = {time.time() - processes.SILENT_FOR_S - 1}")
    assert store.owners.get(1) is None


def test_a_failed_transaction_leaves_nothing(store):
    with pytest.raises(ZeroDivisionError), store.writing():
        store.runs.create(RunConfig(benchmark="contest"), str(0))
        raise ZeroDivisionError
    assert [run.label for run in store.runs.all()] == ["m"]


@pytest.mark.parametrize("network", ["0", "1"])
def test_many_may_create_one_database_at_once(tmp_path, monkeypatch, network):
    monkeypatch.setenv("UPSOLVE_NETWORK_FS", network)
    together = threading.Barrier(4, timeout=60)

    def create(number):
        together.wait()
        with Store(tmp_path / f"{number // 4}.db", create=True) as store:
            return store.runs.all()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(create, range(40))) == [[]] * 40


def test_a_database_in_a_read_only_folder_is_read_but_not_written():
    with tempfile.TemporaryDirectory() as folder:  # one that another user can reach
        path, me = Path(folder, "shared.db"), os.geteuid()
        with Store(path, create=True) as store:
            stored(store, {"a": ["AC"]})
        os.chmod(folder, 0o555)
        os.seteuid(me or 65534)
        try:
            with Store(path) as store:
                assert [run.label for run in store.runs.all()] == ["m"]
            with pytest.raises(UpsolveError, match="Give --db"):
                Store(path, create=True)
        finally:
            os.seteuid(me)
