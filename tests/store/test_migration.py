"""Format 1 becomes format 2 wholly or not at all, and can be read where it cannot be changed."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import FIXTURES
from stored import stored

from upsolve.data.errors import UpsolveError
from upsolve.engine.scores import scorecard
from upsolve.store import Store

RELEASED = FIXTURES / "releases" / "0.1.0" / "released.db"
KILLED_AT_A_STATEMENT = """
import os, pathlib, signal, sqlite3, sys
from upsolve.store import Store

left, connect = int(sys.argv[2]), sqlite3.connect

def count(statement):
    global left
    left -= 1
    if not left or statement == "COMMIT":
        os.kill(os.getpid(), signal.SIGKILL)

def traced(*arguments, **more):
    connection = connect(*arguments, **more)
    connection.execute("PRAGMA cache_size = 1")  # so that uncommitted pages reach the disk
    connection.set_trace_callback(count)
    return connection

sqlite3.connect = traced
Store(pathlib.Path(sys.argv[1]))
"""


def dump(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return [*connection.iterdump(), connection.execute("PRAGMA user_version").fetchone()]


def test_the_upgrade_is_announced_once(db, caplog):
    shutil.copyfile(RELEASED, db)
    for path in (db, db, db.with_name("new.db")):
        Store(path, create=True).close()
    assert [message.split(" to ")[0] for message in caplog.messages] == [f"Upgrading {db}"]


@pytest.mark.parametrize("statement", [40, 200, 400, 10**9])
def test_a_kill_during_the_migration_loses_nothing(db, statement):
    before = dump(shutil.copyfile(RELEASED, db))
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_STATEMENT, db, str(statement)])
    assert (killed.returncode, dump(db)) == (-signal.SIGKILL, before)
    with Store(db) as store:
        assert store.replies.stats(1).replies == 12
    with contextlib.closing(sqlite3.connect(db)) as connection:
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []


def test_with_no_room_to_migrate_it_is_still_read(db, monkeypatch):
    before, connect = dump(shutil.copyfile(RELEASED, db)), sqlite3.connect

    def on_a_full_disk(place, **more):
        connection = connect(place, **more)
        if place:  # not the temporary copy
            connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(sqlite3, "connect", on_a_full_disk)
    with Store(db) as store:
        assert store.replies.stats(1).replies == 12
        with pytest.raises(UpsolveError, match="free space"):
            store.require_writable()
    assert dump(db) == before


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as folder:  # one that another user can reach
        yield Path(folder)


@contextlib.contextmanager
def read_only(*paths):
    me, modes = os.geteuid(), {path: path.stat().st_mode for path in paths}
    for path in paths:
        path.chmod(0o555)
    os.seteuid(me or 65534)
    try:
        yield
    finally:
        os.seteuid(me)
        for path, mode in modes.items():
            path.chmod(mode)


def test_format_1_on_a_read_only_disk_is_scored_and_not_written(folder, db):
    with Store(shutil.copyfile(RELEASED, db)) as store:
        expected = [scorecard(store, run).metrics for run in store.runs.all()]
    path = shutil.copyfile(RELEASED, folder / "old.db")
    with read_only(folder, path), Store(path) as store:
        assert [scorecard(store, run).metrics for run in store.runs.all()] == expected
        with pytest.raises(UpsolveError, match="read-only"), store.writing():
            pass
    assert (path.read_bytes(), os.listdir(folder)) == (RELEASED.read_bytes(), ["old.db"])


def test_a_reader_who_cannot_write_still_sees_what_another_writes(folder):
    path = folder / "shared.db"
    with Store(path, create=True) as store:
        stored(store, {"a": ["AC"]}, "first")
    with read_only(folder):
        reader = Store(path)
        before = reader.revision()
        assert [run.label for run in reader.runs.all()] == ["first"]
    with Store(path) as store:
        stored(store, {"a": ["AC"]}, "second")
    with read_only(folder), reader:
        assert reader.revision() != before
        assert [run.label for run in reader.runs.all()] == ["first", "second"]
