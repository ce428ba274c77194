"""Whole runs against servers with every quirk and failure."""

import asyncio
import itertools
import json
import socket
import threading
import time

import pytest
from helpers import RIGHT, WRONG, fenced, read_lines, write_lines
from server import Raw, Server, completion, delta, error, events

from upsolve.data.config import (
    ExecutionOptions,
    RunConfig,
)
from upsolve.data.messages import assistant, user
from upsolve.data.problems import Problem
from upsolve.data.runs import Reply
from upsolve.engine.models import client
from upsolve.engine.models.base import ModelRequest, RetryableError
from upsolve.engine.models.chat_format import completion_prompt
from upsolve.engine.models.client import ModelClient, RequestCancelled
from upsolve.engine.models.providers import PROVIDERS, endpoint_for, takes_base_url
from upsolve.engine.models.remote import RemoteModel
from upsolve.store import Store

KEY = "sk-very-private-0123456789"
REQUEST = ModelRequest(Problem(id="a", title="A", statement=""), 0, (user("Hello"),))
TOO_LONG = error(400, "too long", code="context_length_exceeded")


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(client, "_BACKOFF", lambda _: 0.001)


@pytest.fixture
def ask(upsolve, server, sums):
    """Sends one request, and gives it back."""

    def call(model, *more):
        place = "--model", model, "--base-url", server.url, "--data", sums
        ran = upsolve("run", "contest", *place, "--limit", 1, "--no-judge", *more)
        assert ran.status == 0, ran.err
        return server.requests[-1]

    return call


def mends(request):
    """Wrong twice, and then right."""
    tries = [int(reply.rpartition("#")[2]) for reply in request.messages[1::2]]
    attempt = max(tries, default=0) + 1
    return f"{fenced(RIGHT if attempt == 3 else WRONG)}#{attempt}"


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
def test_a_run_through_every_failure_ends_like_a_clean_one(play, server, tmp_path, stream):
    def results(*more):
        ran = play(stream, "--timeout", 1, "--retries", 20, "--results", tmp_path / "r", *more)
        keys = "problem", "sample", "attempts", "verdict", "passed"
        return ran, [[line[key] for key in keys] for line in read_lines(tmp_path / "r")]

    server.respond = mends
    clean, expected = results()
    half, over = delta(content=fenced(RIGHT)), threading.Event()
    fatal = [
        error(401, "bad key"),
        error(404, "no such model"),
        error(429, "no quota", type="insufficient_quota"),
    ]
    failures = [
        error(429, "slow down", {"Retry-After": "0.05"}),
        error(429, "slow down"),
        *(error(status, "oops") for status in (500, 502, 503, 529, 408)),
        fatal[0],
        "stall",
        events(half),
        events(half, done=False, hang_up=True),
        events(half, {"error": {"message": "died"}}),
        fatal[1],
        error(200, "upstream failed"),
        Raw(200, {"choices": []}),
        Raw(200, "<html>", {"Content-Type": "text/html"}),
        Raw(200, '{"choices": [', hang_up=True),
        fatal[2],
    ]
    turns = itertools.count()

    def respond(request):
        if len(request.messages) > 3:
            return TOO_LONG
        if not failures or next(turns) % 5 == 4:
            return mends(request)
        if (failure := failures.pop(0)) == "stall":
            over.wait(30)
        return failure

    server.respond = respond
    stops = [results("--concurrency", 1, "--name", "rough")[0] for _ in fatal]
    rough, found = results("--name", "rough")
    over.set()
    assert [(stop.status, stop.err.count("stopped."), "resume" in stop.err) for stop in stops] == [
        (1, 1, True)
    ] * 3
    assert (rough.status, failures, found) == (0, [], expected)
    assert rough.json["scores"] == clean.json["scores"]


def test_the_oldest_attempts_are_dropped_to_fit(play, server, db):
    server.respond = lambda request: (
        TOO_LONG if len(request.messages) > 3 else f"try {len(server.requests)}"
    )
    assert play("--limit", 1, "--attempts", 4).status == 0
    assert [len(request.messages) for request in server.requests] == [1, 3, 5, 3, 5, 3]
    assert server.requests[-1].messages[:2] == [server.requests[0].messages[0], "try 4"]
    with Store(db) as store:
        assert [attempt.reply.dropped for attempt in store.judgements.attempts(1)] == [0, 0, 1, 2]


class Crowded:
    """Takes `room` requests at once, and answers the rest with 429."""

    def __init__(self, room, wait_s=0.0):
        self.room, self.wait_s, self.busy, self.peak, self.refused = room, wait_s, 0, 0, 0

    async def reply(self, request):
        request.on_start()
        await asyncio.sleep(0)
        if self.busy >= self.room:
            self.refused += 1
            raise RetryableError("429", self.wait_s, rate_limited=True)
        self.busy += 1
        self.peak = max(self.peak, self.busy)
        await asyncio.sleep(0.002)
        self.busy -= 1
        return Reply(assistant("yes"))


async def test_concurrency_falls_under_429s_and_rises_again():
    model = Crowded(room=4)
    client = ModelClient(model, retries=7, concurrency=64)
    await asyncio.gather(*(client.ask(REQUEST) for _ in range(300)))
    assert model.refused < 150 and client.throttle.limit < 16
    model.room = 1000
    await asyncio.gather(*(client.ask(REQUEST) for _ in range(900)))
    assert model.peak == 64


async def test_retry_after_holds_back_every_request():
    model = Crowded(room=0, wait_s=0.2)
    client, started = ModelClient(model, retries=0), time.monotonic()
    with pytest.raises(RetryableError):
        await client.ask(REQUEST)
    model.room = 1
    await client.ask(REQUEST)
    assert time.monotonic() - started >= 0.2


async def test_a_paused_run_starts_no_retry():
    model = Crowded(room=0)
    client = ModelClient(model, retries=5)
    with pytest.raises(RequestCancelled):
        await client.ask(REQUEST, paused=lambda: model.refused > 0)
    assert model.refused == 1


def test_servers_share_the_load_and_a_dead_one_costs_nothing(play, server):
    other = Server()
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        urls = f"http://127.0.0.1:{dead.getsockname()[1]}/v1", other.url
        more = (word for url in urls for word in ("--base-url", url))
        ran = play(*more, "--samples", 8, "--attempts", 1, "--retries", 0)
    other.close()
    assert (ran.status, len(server.requests) + len(other.requests)) == (0, 24)
    assert min(len(server.requests), len(other.requests)) >= 3


async def test_more_requests_than_one_client_holds_are_all_in_flight(server):
    everyone = threading.Barrier(150, timeout=60)
    server.respond = lambda _: str(everyone.wait())
    model = RemoteModel(
        endpoint_for("m", server.url, ""), RunConfig(benchmark="contest"), ExecutionOptions()
    )
    requests = [ModelRequest(REQUEST.problem, 0, REQUEST.messages) for _ in range(150)]
    replies = await asyncio.gather(*map(model.reply, requests))
    await model.close()
    assert len({reply.text for reply in replies}) == 150


@pytest.mark.parametrize("prefix", [*PROVIDERS, "gemini", "llama.cpp"])
async def test_each_preset_sends_its_own_key_and_fields(prefix, server, monkeypatch):
    for provider in PROVIDERS.values():
        monkeypatch.setenv(provider.key_variable, f"key-of-{provider.key_variable}")
    endpoint = endpoint_for(f"{prefix}:a/b:c", server.url, "")
    model = RemoteModel(endpoint, RunConfig(benchmark="contest", max_tokens=9), ExecutionOptions())
    await model.reply(REQUEST)
    await model.close()
    (request,) = server.requests
    assert request.headers["authorization"] == f"Bearer key-of-{endpoint.provider.key_variable}"
    assert request.body["model"] == "a/b:c"
    assert (
        request.body["max_completion_tokens" if prefix in ("openai", "azure") else "max_tokens"]
        == 9
    )
    assert ("stream_options" in request.body) == (prefix != "mistral")


def test_a_url_in_a_mixed_contest_never_draws_a_hosted_providers_key():
    assert not takes_base_url("openai:a", ["openai:a", "b"])
    assert not takes_base_url("openai:a", ["openai:a", "vllm:b"])
    assert not takes_base_url("azure:a", ["azure:a", "vllm:b"])
    assert takes_base_url("vllm:b", ["openai:a", "vllm:b"])


def test_reasoning_options_are_sent_and_null_leaves_a_field_out(ask):
    extra = json.dumps({"thinking": {"type": "enabled"}, "stream_options": None})
    body = ask("m", "--reasoning-effort", "high", "--extra-body", extra, "--system", "Hi").body
    assert body.pop("messages")[0] == {"role": "system", "content": "Hi"}
    thinking = {"reasoning_effort": "high", "thinking": {"type": "enabled"}}
    assert body == {"model": "m", "stream": True, **thinking}


async def test_reasoning_that_is_only_in_the_total_is_counted(server):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    server.reply_with(events(delta("stop", content="yes"), {"usage": usage}))
    model = RemoteModel(
        endpoint_for("m", server.url, ""), RunConfig(benchmark="contest"), ExecutionOptions()
    )
    assert (await model.reply(REQUEST)).output_tokens == 105
    await model.close()


@pytest.mark.parametrize(
    ("more", "temperatures"),
    [((), [0.2, 0.3, 0.3, 0.3, 0.3]), (("--temperature", 1, "--attempts", 2), [1, 1])],
)
def test_the_papers_protocol_yields_to_what_the_user_sets(play, server, more, temperatures):
    play("--limit", 1, "--protocol", "paper", *more)
    assert [request.body["temperature"] for request in server.requests] == temperatures


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
def test_a_base_model_continues_the_function(upsolve, server, tmp_path, stream):
    prompt = 'def twice(x):\n    """Double it."""\n'
    row = {"task_id": "T/0", "prompt": prompt, "entry_point": "twice"}
    row |= {"canonical_solution": "    return 2 * x\n", "test": "def check(f): assert f(2) == 4"}
    data = write_lines(tmp_path / "tasks.jsonl", [row])
    server.respond = lambda request: completion(
        request, "    return x + x\n\ndef twice(y):\n  (", "length"
    )
    place = "--model", "m", "--base-url", server.url, "--data", data
    ran = upsolve("run", "humaneval", *place, "--completions", stream, "--json")
    (request,) = server.requests
    assert (request.path, request.body["prompt"]) == ("/v1/completions", prompt)
    assert "\ndef " in request.body["stop"] and request.body["max_tokens"] == 1024
    assert ran.json["verdicts"] == {"AC": 1}


def test_a_base_model_is_led_up_to_its_assertion(upsolve, server, tmp_path):
    row = {"id": "s0", "code": "def f(x):\n    return -x", "input": "1", "output": "-1"}
    place = "--model", "m", "--base-url", server.url, "--data", write_lines(tmp_path / "c", [row])
    server.reply_with("assert f(1) == -1\n[/ANSWER]\n[ANSWER]\nassert f(2) == -2")
    ran = upsolve("run", "cruxeval-output", *place, "--completions", "--protocol=paper", "--json")
    assert server.requests[0].body["prompt"].endswith("[/PYTHON]\n[ANSWER]\n")
    assert ran.json["verdicts"] == {"AC": 10}


def test_a_base_models_repair_turn_closes_its_answer_and_asks_again():
    messages = user("Q [A]"), assistant("1"), user("Wrong.")
    settings = RunConfig(benchmark="contest", stop=("\ndef ", "[/A]"))
    assert completion_prompt(messages, settings) == "Q [A]1[/A]\n\nWrong.\n\nQ [A]"


@pytest.mark.parametrize("way", ["flag", "file", "environment"])
def test_a_key_is_sent_and_then_appears_nowhere(
    upsolve, server, sums, db, tmp_path, monkeypatch, shared_cache, way
):
    saved = tmp_path / "run.toml"
    saved.write_text(
        f'benchmark = "contest"\ndata = "{sums}"\nlanguage = "python"\nmodel = "m"\n'
        f'base_url = "{server.url}"\nconcurrency = 1\nretries = 1\n'
        + f'api_key = "{KEY}"\n'
        * (way == "file")
    )
    if way == "environment":
        monkeypatch.setenv("UPSOLVE_API_KEY", KEY)
    server.reply_with(
        error(500, f"oops {KEY}"),
        error(500, f"oops {KEY}"),
        error(400, f"flagged by moderation for {KEY}"),
        events(delta(KEY, content=KEY[:9]), delta(content=KEY[9:]), {"usage": {"key": KEY}}),
        fenced("import os; print(os.environ)"),
        error(401, f"Incorrect API key provided: {KEY}"),
    )
    out = tmp_path / "out"
    flag = ("--api-key", KEY) * (way == "flag")
    rans = [upsolve("run", saved, *flag, "--results", out / "results.jsonl")]
    assert rans[0].status == 1 and "provided: [key]" in rans[0].err
    rans += [
        upsolve(*command)
        for command in (["list", "--json"], ["show", 1, "c"], ["show", 1, "--json"])
    ]
    rans += [upsolve("run", saved, *flag, "--dry-run"), upsolve("run", saved, *flag, "--top-p", 7)]
    rans += [upsolve("report", 1, "--out", out / "report.html")]
    rans += [
        upsolve("export", 1, "--format", format, "--out", out / format)
        for format in ("jsonl", "csv")
    ]
    assert [ran.status for ran in rans[-3:]] == [0, 0, 0], rans[-3:]
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert KEY not in str(rans)
    for file in (*db.parent.iterdir(), *out.iterdir()):
        assert KEY.encode() not in file.read_bytes()


@pytest.mark.parametrize(
    "more",
    [
        ("--base-url", f"http://{KEY}@127.0.0.1/v1"),
        ("--base-url", f"http://127.0.0.1/v1?key={KEY}"),
        ("--extra-body", json.dumps({"api_key": KEY})),
        ("--extra-body", f"{{{KEY}"),
    ],
)
def test_a_key_where_it_would_be_stored_is_refused_without_an_echo(play, db, more):
    ran = play(*more)
    assert ran.status == 2 and KEY not in ran.err and not db.exists()


@pytest.mark.parametrize("arrived", [KEY, KEY[:-1], KEY[:9]])
async def test_a_key_is_kept_out_of_a_reply_that_is_still_arriving(server, arrived):
    server.reply_with(events(delta(content=f"Got {arrived}", reasoning=arrived), done=False))
    endpoint = endpoint_for("m", server.url, KEY)
    model = RemoteModel(endpoint, RunConfig(benchmark="contest"), ExecutionOptions())
    request = ModelRequest(REQUEST.problem, 0, REQUEST.messages)
    with pytest.raises(RetryableError):
        await model.reply(request)
    await model.close()
    shown = "[key]" if arrived == KEY else ""
    assert request.partial.redacted() == assistant(f"Got {shown}", shown)


def test_azure_is_found_by_its_variables(upsolve, server, sums, monkeypatch):
    command = "run", "contest", "--data", sums, "--limit", 1, "--no-judge", "--model", "azure:mine"
    assert "AZURE_OPENAI_ENDPOINT" in upsolve(*command).err
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("v1"))
    assert "AZURE_OPENAI_API_KEY" in upsolve(*command).err
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    older = f"{server.url}/openai/deployments/mine?api-version=2024-10-21"
    assert "azure:DEPLOYMENT" in upsolve(*command, "--base-url", older).err
    assert upsolve(*command).status == 0
    (request,) = server.requests
    assert (request.path, request.body["model"]) == ("/openai/v1/chat/completions", "mine")
