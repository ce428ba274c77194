"""A viewer steering a run that another thread owns."""

import threading

import pytest
from helpers import RIGHT, WRONG, fenced, wait_until
from server import error

from upsolve.engine.runner.control import Action, request
from upsolve.engine.runs.create import start_run
from upsolve.engine.runs.options import read_options
from upsolve.store import Store


@pytest.fixture
def live(server, sums, db):
    """Problem a is wrong, b has a fault, and the reply to c is held back."""
    release = threading.Event()

    def respond(request):
        if "<b>" in request.messages[0] and len(server.requests) <= 3:
            return error(500, "oops")
        if "<c>" in request.messages[0]:
            release.wait(120)
        return fenced(WRONG if "<a>" in request.messages[0] and request.attempt == 1 else RIGHT)

    server.respond = respond
    given = {"models": ["m"], "base_url": server.url, "language": "python", "retries": 0}
    runner = start_run("contest", read_options(data=sums, attempts=1, **given))
    runner.start()
    with Store(db) as store:
        wait_until(lambda: verdicts(store) == ["WA", "API", None] and len(server.requests) == 3)
        yield store, runner, release
    release.set()
    runner.stop(now=True)
    runner.wait()
    runner.check()


def verdicts(store):
    return [sample.verdict for sample in store.samples.of_run(1)]


def test_retry_more_and_rejudge_reach_a_live_owner(live):
    store, _, _ = live
    assert request(store, 1, Action.RETRY)
    assert request(store, 1, Action.MORE, 1)
    wait_until(lambda: verdicts(store) == ["AC", "AC", None])
    before = store.judgements.last_event()
    request(store, 1, Action.REJUDGE)
    wait_until(lambda: store.judgements.last_event() == before + 3)


def test_a_pause_keeps_the_reply_in_flight_and_starts_nothing(live, server):
    store, runner, release = live
    request(store, 1, Action.PAUSE)
    request(store, 1, Action.RETRY)
    wait_until(lambda: store.owners.get(1).status.paused)
    release.set()
    wait_until(lambda: store.owners.get(1).status.queued)
    assert (store.samples.get(3).verdicts, len(server.requests)) == ((None,), 3)
    request(store, 1, Action.CONTINUE)
    assert runner.wait(120)
    assert verdicts(store) == ["WA", "AC", "AC"]


def test_a_stop_waits_for_the_reply_and_later_requests_wait_for_a_resume(live):
    store, runner, release = live
    request(store, 1, Action.STOP)
    wait_until(lambda: store.owners.get(1).status.stopping)
    release.set()
    assert runner.wait(120)
    assert store.samples.get(3).verdicts == (None,)
    assert not request(store, 1, Action.MORE, 1)
    assert store.samples.get(1).allowed == 2
