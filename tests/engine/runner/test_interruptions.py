"""Kills, Ctrl-C and a second owner, with real processes."""

import os
import random
import signal
import threading
import time
import zlib

import psutil
import pytest
from helpers import (
    BROKEN,
    LONG,
    RIGHT,
    WRONG,
    fenced,
    read_lines,
    spawn,
    sum_row,
    wait_until,
    write_lines,
)

from upsolve.store import Store


@pytest.fixture
def command(server, sums):
    model = "--model", "m", "--base-url", server.url
    return "run", "contest", "--data", sums, "--language", "python", *model


def stored_turns(db):
    with Store(db) as store:
        samples = list(store.samples.of_run(1))
    return {(sample.problem, n) for sample in samples for n in range(1, len(sample.verdicts) + 1)}


def turn_of(request):
    return request.messages[0].split("<")[1].split(">")[0], request.attempt


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))


def test_kills_change_nothing_and_buy_nothing_twice(server, sums, command, db, tmp_path):
    write_lines(sums, [sum_row(f"p{n}") for n in range(60 if LONG else 20)])
    draw, fuse = random.Random(1), []

    def respond(request):
        if fuse and len(server.requests) >= fuse[0]:
            time.sleep(0.2)  # so that a busy machine cannot finish the run before the kill
        chosen = zlib.crc32(repr(turn_of(request)).encode()) % 6
        return fenced([RIGHT, BROKEN, *[f"{WRONG} # {turn_of(request)}"] * 4][chosen])

    server.respond = respond
    command = *command, "--concurrency", 2, "--results"
    assert spawn(*command, tmp_path / "calm", "--db", tmp_path / "calm.db").wait() == 0
    stored = set()
    for kill in range(20 if LONG else 6):
        server.requests.clear()
        fuse[:] = [draw.randint(1, 6)]
        with spawn(*command, tmp_path / "killed", stderr=None) as process:
            if kill % 5 == 4:  # while it is starting
                time.sleep(draw.uniform(0, 1.5))
            else:
                wait_until(lambda: len(server.requests) >= fuse[0])
                time.sleep(draw.uniform(0, 0.05))
            family = psutil.Process(process.pid).children(recursive=True)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        wait_until(lambda family=family: gone(family))
        assert stored.isdisjoint(map(turn_of, server.requests))
        stored = stored_turns(db)
    fuse.clear()
    server.requests.clear()
    assert spawn("resume", "--results", tmp_path / "killed").wait() == 0
    assert stored and stored.isdisjoint(map(turn_of, server.requests))
    calm, killed = (
        [
            (line["problem"], line["attempts"], line["verdict"], line["passed"])
            for line in read_lines(path)
        ]
        for path in (tmp_path / "calm", tmp_path / "killed")
    )
    assert killed == calm


@pytest.fixture
def held(server, command):
    """A run with two replies in flight and an endless program being judged."""
    release = threading.Event()

    def respond(request):
        if "<a>" in request.messages[0]:
            return fenced("import os; os.execv('/bin/sleep', ['sleep', '600'])")
        release.wait(120)
        return fenced(WRONG)

    server.respond = respond
    with spawn(*command, "--time-factor", 600, start_new_session=True) as process:
        try:
            me = psutil.Process(process.pid)
            wait_until(lambda: len(server.requests) == 3)
            wait_until(lambda: "sleep" in names(me.children(recursive=True)))
            yield process, release, me.children(recursive=True)
        finally:
            release.set()
            process.kill()


def names(processes):
    try:
        return [process.name() for process in processes]
    except psutil.NoSuchProcess:
        return []


def read_until(process, words):
    assert any(words in line for line in process.stderr)


def test_ctrl_c_waits_for_the_replies_in_flight(held, server, db):
    process, release, family = held
    os.killpg(process.pid, signal.SIGINT)
    read_until(process, "waiting for 2 replies")
    release.set()
    assert process.wait() == 130
    assert "upsolve resume 1" in process.stderr.read()
    assert (stored_turns(db), len(server.requests)) == ({("a", 1), ("b", 1), ("c", 1)}, 3)
    assert gone(family)


@pytest.mark.parametrize("signals", [[signal.SIGINT] * 2, [signal.SIGTERM]])
def test_a_second_ctrl_c_or_sigterm_drops_them(held, signals, db):
    process, _, family = held
    for number, sent in enumerate(signals):
        if number:
            read_until(process, "Stopping")
        os.killpg(process.pid, sent)
    assert process.wait() == 130
    assert "Dropped 2 replies" in process.stderr.read()
    assert stored_turns(db) == {("a", 1)}
    assert gone(family)


def test_a_live_run_has_one_owner_and_can_be_looked_at(held, upsolve, command):
    ran = upsolve(*command)
    assert ran.status == 2
    assert f"process {held[0].pid}" in ran.err
    assert upsolve("list", "--json").json["runs"][0]["state"] == "live"
