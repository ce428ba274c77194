"""Time-outs, and what becomes of a reply that cannot be used."""

import pytest
from helpers import RIGHT, fenced
from server import Raw, delta, error, events

from upsolve.engine.models import client

USAGE = {"usage": {"prompt_tokens": 100, "completion_tokens": 50}}
SLOW = events(*[delta(reasoning="hm")] * 12, delta("stop", content=fenced(RIGHT)), pause_s=0.1)


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(client, "_BACKOFF", lambda _: 0.001)


def test_a_reply_that_keeps_streaming_outlasts_the_idle_timeout(play, server):
    server.reply_with(SLOW)
    ran = play("--limit", 1, "--idle-timeout", 1)
    assert (ran.json["verdicts"], len(server.requests)) == ({"AC": 1}, 1)


def test_keep_alives_are_silence(play, server):
    body = f": waiting\n\n{events(delta(), done=False).body}" * 200
    server.reply_with(Raw(200, body, {"Content-Type": "text/event-stream"}, pause_s=0.05))
    ran = play("--limit", 1, "--idle-timeout", 0.3, "--retries", 0)
    assert ran.json["verdicts"] == {"API": 1} and "--idle-timeout" in ran.err


def test_a_reply_given_up_at_the_timeout_is_counted_and_its_bias_named(play, server):
    server.reply_with(SLOW, fenced(RIGHT))
    summary = play("--limit", 1, "--timeout", 0.9).json
    (note,) = (note for note in summary["notes"] if "Discarded" in note)
    assert "about" in note and "favours quick replies" in note and "--timeout" in note
    assert summary["tokens"] == 15 + summary["spend"]["discarded_tokens"] > 15


def test_discarded_replies_are_in_the_cost_and_survive_a_merge(play, upsolve, server, db, tmp_path):
    broken = events(delta(content="half"), delta("network_error"), USAGE)
    server.reply_with(broken, error(500, "free"), broken, fenced(RIGHT))
    summary = play("--limit", 1, "--price", "1,2").json
    assert (summary["tokens"], summary["cost"]) == (315, pytest.approx(420 / 1e6))
    assert (summary["spend"]["discarded"], summary["spend"]["tokens_per_solved"]) == (2, 15)
    for _ in range(2):
        assert upsolve("merge", db, "--db", tmp_path / "merged.db").status == 0
    assert upsolve("show", 1, "--db", tmp_path / "merged.db", "--json").json["tokens"] == 315
