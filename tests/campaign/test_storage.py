"""Disks that fill, databases that are locked, and a cache that goes."""

import contextlib
import os
import shutil
import signal
import sqlite3
import time

import pytest
from helpers import fenced, wait_until
from trial import CONCURRENCY, LONG

from upsolve.store import Store

HELD = "Replies are held"


@contextlib.contextmanager
def locked(db):
    with contextlib.closing(sqlite3.connect(db, timeout=60)) as other:
        other.execute("BEGIN EXCLUSIVE")
        yield


def asks_nothing(trial):
    asked = len(trial.asked)
    time.sleep(70 if LONG and trial.draw.random() < 0.2 else 0.5)
    return len(trial.asked) == asked


@pytest.mark.parametrize("network", ["0", "1"], ids=["local", "network"])
def test_a_locked_database_is_waited_for(trial, network):
    trial.environment["UPSOLVE_NETWORK_FS"] = network  # there, a lock keeps readers out too
    trial.midway(command := trial.run())
    with locked(trial.db):
        trial.release()
        trial.hear(command, HELD)
        assert asks_nothing(trial)
    assert "database is locked" in trial.ends(command, 0)
    trial.comes_out_clean()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_held_replies_outlive_their_process(trial, ending):
    trial.midway(command := trial.run())
    with locked(trial.db):
        trial.release()
        [kept] = wait_until(lambda: list(trial.home.glob("upsolve-replies-*")))
        wait_until(lambda: kept.read_text().count("Here it is") == CONCURRENCY)
        command.send_signal(ending)
        said = trial.ends(command, 1 if ending == signal.SIGINT else -ending)
    assert ending == signal.SIGKILL or f"Kept {CONCURRENCY} replies" in said
    assert f"Took in {CONCURRENCY} replies" in trial.comes_out_clean()


def test_ctrl_c_ends_the_wait_for_a_lock_at_the_start(trial):
    Store(trial.db, create=True).close()
    with locked(trial.db):
        trial.hear(command := trial.run(), "Waiting for")
        command.send_signal(signal.SIGINT)
        trial.ends(command, 130)
    assert not trial.asked


def test_a_full_disk_is_waited_for(trial):
    trial.environment["UPSOLVE_PATIENCE_S"] = "600"
    command = trial.run("--db", trial.disk / "upsolve.db", prefix=trial.small_disk())
    trial.midway(command)
    filler = trial.fill(command)
    trial.release()
    trial.hear(command, HELD)
    assert asks_nothing(trial)
    os.unlink(filler)
    assert "disk is full" in trial.ends(command, 0)
    trial.comes_out_clean()


def test_a_disk_that_stays_full_loses_no_reply(trial):
    trial.environment["UPSOLVE_PATIENCE_S"] = "1"
    command = trial.run("--db", trial.disk / "upsolve.db", prefix=trial.small_disk())
    trial.midway(command)
    trial.fill(command)
    trial.release()
    said = trial.ends(command, 1)
    assert said.count("\nError:") == 1 and "disk is full" in said and "upsolve resume 1" in said
    trial.comes_out_clean()


@pytest.mark.parametrize("sandbox", ["bwrap", "landlock"])
def test_a_full_temporary_folder_is_no_fault_of_the_model(trial, sandbox, require_sandbox):
    require_sandbox(sandbox)
    trial.environment["TMPDIR"] = trial.disk
    trial.midway(command := trial.run("--sandbox", sandbox, prefix=trial.small_disk()))
    trial.fill(command)
    trial.release()
    trial.ends(command, 0, 1)  # a program may fit where the last one was
    trial.environment["TMPDIR"] = trial.tmp
    trial.comes_out_clean()


def test_a_deleted_cache_gives_faults_that_a_resume_repairs(trial):
    trial.midway(command := trial.run())
    shutil.rmtree(trial.cache, ignore_errors=True)
    trial.release()
    said = trial.ends(command, 1)
    assert "First JE" in said and "upsolve resume 1" in said
    trial.comes_out_clean()


@pytest.mark.parametrize("kind", ["text", "foreign", "newer"])
def test_a_file_that_is_not_ours_is_refused_untouched(play, db, server, kind):
    if kind == "text":
        db.write_text("Notes on the experiment.\n" * 100)
    else:
        if kind == "newer":
            Store(db, create=True).close()
        with contextlib.closing(sqlite3.connect(db)) as other:
            other.executescript("CREATE TABLE notes (text); PRAGMA user_version = 99")
    before = {file.name: file.read_bytes() for file in db.parent.iterdir()}
    ran = play()
    assert (ran.status, str(db) in ran.err, server.requests) == (2, True, [])
    assert {file.name: file.read_bytes() for file in db.parent.iterdir()} == before


@pytest.mark.parametrize("full", ["TMPDIR", "UPSOLVE_CACHE"])
def test_a_compiler_with_no_room_gives_no_verdict(trial, full, require_sandbox):
    require_sandbox("landlock")  # under bubblewrap, a compiler writes to memory
    table = "int table[2000000] = {1};"  # the object file and the program need 8 MB each
    code = f"{table} int main() {{ int a, b; std::cin >> a >> b; std::cout << a + b * *table; }}"
    trial.server.respond = lambda _: trial.held(fenced(f"#include <iostream>\n{code}", "cpp"))
    before, trial.environment[full] = trial.environment[full], trial.disk
    options = "--language", "cpp", "--sandbox", "landlock", "--limit", CONCURRENCY
    trial.midway(command := trial.run(*options, prefix=trial.small_disk()))
    trial.fill(command, leaving=(3 << 20) * (full == "TMPDIR"))
    trial.release()
    trial.ends(command, 0, 1)
    with Store(trial.db) as store:
        assert {sample.verdicts for sample in store.samples.of_run(1)} <= {("JE",), ("AC",)}
    trial.environment[full] = before
    trial.comes_out_clean(expected=[(f"p{n}", 1, "AC") for n in range(CONCURRENCY)])
