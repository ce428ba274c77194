"""Agents that are killed at random moments."""

import json
import os
import random
import signal
import time
import zlib

import pytest
from helpers import RIGHT, WRONG, fenced, read_lines, spawn, sum_row, wait_until, write_lines
from nodes import QUIET
from server import Calls, run_call, submit_call
from trial import LONG

from upsolve.store import Store

PROBLEMS, KILLS, CONCURRENCY = (120, 60, 4) if LONG else (16, 6, 2)
PAUSE = run_call("import time; time.sleep(0.05)", input="")
REPLIES = [
    Calls([run_call(RIGHT), PAUSE, run_call(WRONG, generator="print(4, 5)")]),
    Calls([PAUSE, submit_call(WRONG), PAUSE, submit_call(f"{WRONG} # again")]),
    Calls([("run", "{"), PAUSE]),
    "Let me think.",
    fenced(WRONG),
    Calls([PAUSE, submit_call(RIGHT)]),
]


def turn_of(request):
    return request.messages[0].split("<")[1].split(">")[0], request.turn


def conversations(db):
    """Less the measurements in each result, which vary."""
    with Store(db) as store:
        return {
            sample.problem: [
                (message.role, message.text[-40:], message.tool_calls)
                for message in store.replies.conversation(sample.id)
            ]
            for sample in store.samples.of_run(1)
        }


def stored_turns(db):
    with Store(db) as store:
        samples = list(store.samples.of_run(1))
    return {(sample.problem, turn + 1) for sample in samples for turn in range(sample.turns)}


def test_kills_change_nothing_and_buy_no_stored_turn_again(server, sums, db, tmp_path):
    write_lines(sums, [sum_row(f"p{n}") for n in range(PROBLEMS)])
    server.respond = lambda request: REPLIES[zlib.crc32(json.dumps(turn_of(request)).encode()) % 6]
    command = "run", "contest", "--data", sums, "--language", "python", "--agent", "--turns", 6
    command += "--model", "m", "--base-url", server.url, "--concurrency", CONCURRENCY, "--results"
    assert spawn(*command, tmp_path / "calm", "--db", tmp_path / "calm.db").wait() == 0
    needed, draw, stored = len(server.requests), random.Random(1), set()
    for _ in range(KILLS):
        before, requests = len(server.requests), draw.randint(1, 4)
        with spawn(*command, tmp_path / "killed", stderr=None) as process:
            wait_until(lambda until=before + requests: len(server.requests) >= until)
            time.sleep(draw.uniform(0, 0.15))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        assert stored.isdisjoint(map(turn_of, server.requests[before:]))
        stored = stored_turns(db)
    before = len(server.requests)
    assert spawn("resume", "--results", tmp_path / "killed").wait() == 0
    assert stored.isdisjoint(map(turn_of, server.requests[before:]))
    assert len(server.requests) <= 2 * needed + KILLS * CONCURRENCY
    keys = "problem", "attempts", "turns", "tool_calls", "verdict", "passed"
    calm, killed = (
        [[line[key] for key in keys] for line in read_lines(tmp_path / name)]
        for name in ("calm", "killed")
    )
    assert killed == calm and conversations(db) == conversations(tmp_path / "calm.db")


@pytest.mark.skipif(not LONG, reason="starts a Ray cluster: it is part of `make campaign`")
def test_trial_runs_work_on_ray(server, sums):
    calls = run_call(RIGHT), run_call(RIGHT, generator="print(40, 2)")
    server.play_turns(Calls(calls), Calls([submit_call(RIGHT)]))
    command = "run", "contest", "--data", sums, "--language", "python", "--agent", "--json"
    command += "--model", "m", "--base-url", server.url, "--ray", "local"
    out, _ = spawn(*command, env=os.environ | QUIET).communicate()
    example, generated = server.requests[-1].results
    assert json.loads(out)["verdicts"] == {"AC": 3}
    assert "1 of 1 example passed" in example and "\n42\n" in generated
