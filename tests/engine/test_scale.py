"""Backlogs, limits, servers that go away, and what a finished run does not need."""

import asyncio
import os
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import RIGHT, WRONG, fenced, spawn, wait_until, write_lines
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.problems import Problem
from upsolve.data.runs import Plan, Reply, Settings, Step
from upsolve.data.verdicts import Verdict
from upsolve.engine.models import asking
from upsolve.engine.models.base import Question, Refused, Transient
from upsolve.engine.starting.asking import start_run
from upsolve.engine.starting.options import Options
from upsolve.store import Store

PROBLEM = Problem(id="a", title="A", statement="")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("one") / "upsolve.db", create=True) as store:
        with store.writing():
            store.runs.enter(store.runs.create(Settings(benchmark="contest"), ""), PROBLEM, 0, "")
            store.samples.add(1, "a", [0], 1)
        yield store


@given(
    marks=st.lists(st.sampled_from([None, *Verdict]), max_size=3).map(tuple),
    allowed=st.integers(1, 4),
    closed=st.booleans(),
    fault=st.sampled_from([None, Verdict.API, Verdict.ENV]),
)
def test_sql_finds_what_a_sample_says_of_itself(store, **state):
    with store.writing():
        sample = store.samples.save(replace(store.samples.get(1), **state))
    assert list(store.samples.unfinished(1)) == [sample] * (sample.step is not Step.DONE)
    assert list(store.samples.with_faults(1)) == [sample] * sample.has_fault
    is_open = not (sample.solved_at or sample.closed)
    left = len(sample.marks) < sample.allowed
    assert store.samples.may_need_replies(1, Plan()) == (is_open and left)
    assert store.samples.may_need_replies(1, Plan(samples=2, until_solved=True)) == is_open


def test_asking_goes_on_however_far_the_judges_are_behind(sums, db, tmp_path):
    lines = [{"problem": "a", "code": "import time; time.sleep(600)"}]
    model = f"replay:{write_lines(tmp_path / 'bot.jsonl', lines)}"
    options = {"language": "python", "samples": 5000, "limit": 1, "workers": 1, "time_factor": 600}
    session = start_run("contest", Options(data=sums, models=[model], **options))
    session.start()
    try:
        with Store(db) as store:
            wait_until(lambda: store.owners.get(1).gauges.queued == 4998)
            assert store.attempts.bought(1).replies == 5000
        assert len(session.entrants[0].tasks) == 2
    finally:
        session.stop(now=True)
        session.wait()
    session.check()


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
    assert [it["verdicts"] for it in ran.json["runs"]] == [{"AC": 9}] * 2


def test_a_finished_run_needs_no_key_and_no_client(upsolve, server, sums, monkeypatch):
    server.reply_with(fenced(WRONG))
    command = "run", "contest", "--data", sums, "--language", "python", "--attempts", 1
    command += "--model", "openai:m"
    assert upsolve(*command, "--base-url", server.url).status == 0
    for again in (command, ["resume"]):  # now with no address, and so in need of a key
        process = spawn(*again, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        said = process.communicate()[1]
        assert (process.returncode, "upsolve.store" in said) == (0, True)
        assert " openai\n" not in said
    grown = upsolve(*command, "--attempts", 2)
    assert (grown.status, "There is no key" in grown.err, len(server.requests)) == (2, True, 3)


@pytest.mark.parametrize(("hard", "status"), [(100, 2), (1000, 0)])
def test_the_open_file_limit_is_raised_or_named(server, sums, db, hard, status):
    everyone = threading.Barrier(150, timeout=60)
    server.respond = lambda _: str(everyone.wait())
    options = "--model", "m", "--base-url", server.url, "--samples", 50, "--concurrency", 150
    process = spawn(
        *("run", "contest", "--data", sums, *options, "--no-judge"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard)),
    )
    said = process.communicate()[1]
    assert (process.returncode, db.exists()) == (status, not status)
    assert ("open-file limit here is 100" in said) == bool(status)


class Leaving:
    """Answers so many times, and can then no longer be reached."""

    def __init__(self, replies):
        self.replies, self.knocks = replies, 0

    async def reply(self, question):
        if self.replies:
            self.replies -= 1
            return Reply(text="yes")
        self.knocks += 1
        raise Transient("No connection.", unreachable=True)


@pytest.mark.parametrize(("replies", "words"), [(0, "Is the server running"), (1, "has been gone")])
async def test_a_server_that_is_never_there_or_never_back_stops_the_run(
    replies, words, monkeypatch
):
    monkeypatch.setattr(asking, "_jitter", lambda _: 0)
    monkeypatch.setattr(asking, "_KNOCK_S", 0.01)
    monkeypatch.setattr(asking, "_ABSENCE_S", 0.1)
    asker, question = asking.Asker(Leaving(replies), retries=3), Question(PROBLEM, 0, ("?",))
    await asyncio.gather(*(asker.ask(question) for _ in range(replies)))
    with pytest.raises(Refused, match=words):
        await asker.ask(question)


def test_the_default_retries_outlast_a_minute():
    assert sum(asking._jitter(failures) for failures in range(1, Plan().retries + 1)) > 60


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
