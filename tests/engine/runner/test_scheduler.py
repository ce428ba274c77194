"""Backlogs, limits and judges that fail: no run holds up another."""

import os
import threading

from helpers import (
    BROKEN,
    RIGHT,
    WRONG,
    fenced,
    wait_until,
    write_lines,
)
from server import error

from upsolve.data.cache import Cache
from upsolve.engine.runs.create import start_run
from upsolve.engine.runs.options import read_options
from upsolve.store import Store


def test_asking_goes_on_however_far_the_judges_are_behind(sums, db, tmp_path):
    lines = [{"problem": "a", "code": "import time; time.sleep(600)"}]
    model = f"replay:{write_lines(tmp_path / 'bot.jsonl', lines)}"
    options = {"language": "python", "samples": 5000, "limit": 1, "workers": 1, "time_factor": 600}
    runner = start_run("contest", read_options(data=sums, models=[model], **options))
    runner.start()
    try:
        with Store(db) as store:
            wait_until(lambda: store.owners.get(1).status.queued == 4998)
            assert store.replies.stats(1).replies == 5000
        assert len(runner.active_runs[0].tasks) == 2
    finally:
        runner.stop(now=True)
        runner.wait()
    runner.check()


def test_a_model_that_hangs_does_not_take_every_slot(play, server):
    answered, others_done = [], threading.Event()

    def respond(request):
        if request.body["model"] == "m":
            return fenced(RIGHT if others_done.wait(60) else WRONG)
        answered.append(request)
        if len(answered) == 9:
            others_done.set()
        return fenced(RIGHT)

    server.respond = respond
    ran = play("--model", "quick", "--samples", 3, "--attempts", 1, "--concurrency", 2)
    assert [run["verdicts"] for run in ran.json["runs"]] == [{"AC": 9}] * 2


def test_a_judge_that_failed_once_is_tried_again_on_the_same_program(play, server, db, monkeypatch):
    monkeypatch.setenv("UPSOLVE_CACHE", str(db.parent / "cache"))
    cache = Cache.default()
    test = cache.path(cache.put(b"1 2\n"))

    def respond(request):
        if len(server.requests) == 1:
            os.unlink(test)
        else:
            with Store(db) as store:
                wait_until(lambda: store.samples.get(1).has_fault)
            cache.put(b"1 2\n")
        return fenced(RIGHT)

    server.respond = respond
    ran = play("--limit", 1, "--samples", 2, "--concurrency", 1)
    assert ran.json["verdicts"] == {"AC": 1, "JE": 1}


def test_one_refused_model_does_not_stop_the_others(play, server):
    server.respond = lambda request: (
        fenced(RIGHT) if request.body["model"] == "m" else error(404, "no")
    )
    ran = play("--model", "absent")
    assert [run["state"] for run in ran.json["runs"]] == ["finished", "stopped"]


def test_until_solved_stops_at_the_first_success(play, server):
    server.reply_with(fenced(WRONG), fenced(WRONG), fenced(RIGHT))
    summary = play("--until-solved", "--samples", 9, "--attempts", 1, "--limit", 1).json
    assert (summary["verdicts"], len(server.requests)) == ({"AC": 1, "WA": 2}, 3)
    assert not any(name.startswith("pass@") for name in summary["scores"])


def test_judging_goes_on_while_a_reply_is_awaited(play, server):
    repaired = threading.Event()

    def respond(request):
        if request.attempt == 2:
            repaired.set()
        if "<c>" in request.messages[0]:
            return fenced(RIGHT if repaired.wait(60) else BROKEN)
        return fenced(RIGHT if request.attempt == 2 else WRONG)

    server.respond = respond
    assert play("--attempts", 2).json["verdicts"] == {"AC": 3}


def test_no_more_requests_are_in_flight_than_allowed(play, server):
    flying, most = [], []

    def respond(request):
        flying.append(request)
        most.append(len(flying))
        threading.Event().wait(0.05)
        flying.pop()
        return fenced(RIGHT)

    server.respond = respond
    play("--samples", 5, "--concurrency", 3)
    assert 1 < max(most) <= 3
