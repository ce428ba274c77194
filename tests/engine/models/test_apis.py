"""One suite of behaviours on Chat Completions, Responses and Messages."""

import json

import pytest
from helpers import RIGHT, WRONG, fenced
from library_types import fits, named
from server import Raw, error, events, run_call, submit_call
from tenacity import wait_none
from wire import OVERLOAD, RATE_LIMIT, TOO_LONG, Fails, Says

from upsolve.data.config import ExecutionOptions, RunConfig
from upsolve.data.messages import user
from upsolve.data.problems import Problem
from upsolve.engine.models.base import FatalProviderError, ModelRequest, Rejected, RetryableError
from upsolve.engine.models.providers import endpoint_for
from upsolve.engine.models.remote import RemoteModel
from upsolve.store import Store

APIS = "chat", "responses", "messages"
KEY = "sk-3f9a7c1e5b2d"
LOUD = "print('x' * 3000)"


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("upsolve.engine.models.client._BACKOFF", wait_none())


async def ask(url, api, model="m", key="", **config):
    config = RunConfig(benchmark="contest", api=api, **config)
    remote = RemoteModel(endpoint_for(model, url, key), config, ExecutionOptions())
    try:
        problem = Problem(id="a", title="A", statement="")
        return await remote.reply(ModelRequest(problem, 0, (user("Hello"),)))
    finally:
        await remote.close()


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
@pytest.mark.parametrize("api", APIS)
def test_a_repair_truncation_and_refusal(enter, upsolve, provider, api, stream):
    replies = {
        "a": [Says(fenced(WRONG)), Says(fenced(RIGHT), tokens=(100, 60, 30, 20))],
        "b": [Says(end="truncated"), Says(fenced(RIGHT))],
        "c": [Says(fenced(RIGHT), end="refused")],
    }
    provider.respond = lambda asked: replies[asked.problem][asked.turn - 1]
    more = "--system", "Be brief.", "--max-tokens", 5000, "--reasoning-effort", "high"
    ran = enter("--api", api, stream, *more)
    summary = ran.json
    assert (ran.status, summary["api"], summary["verdicts"]) == (0, api, {"AC": 2, "NOCODE": 1})
    assert (summary["truncated"], summary["tokens"], summary["cost"]) == (1, 600, None)
    assert (summary["spend"]["cached_tokens"], len(provider.asked)) == (60, 5)
    assert all("Be brief." in json.dumps(asked.body) for asked in provider.asked)
    assert not any("Let me see" in asked.text or asked.seals for asked in provider.asked)
    first = upsolve("show", 1, "a", "--json").out
    assert "Let me see." in first and "Here it is." in first
    repair = next(asked for asked in provider.asked if (asked.problem, asked.turn) == ("a", 2))
    assert WRONG in repair.text and "Your output" in repair.text
    assert ("cache_control" in repair.body) == (api == "messages")
    assert ("final_answer" in repair.text) == (api == "responses")


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
@pytest.mark.parametrize("api", APIS)
def test_an_agent_gets_its_thinking_back_across_commands(enter, upsolve, provider, api, stream):
    provider.play_turns(
        Says(" <think>x</think> No call yet. \n"),
        Says("Trying.", [run_call(RIGHT, input="20 22"), submit_call(WRONG)]),
        Says(end="truncated"),
        Says(calls=[submit_call(RIGHT)]),
    )
    enter("--api", api, stream, "--agent", "--limit", 1, "--turns", 2)
    ran = upsolve("resume", "--turns", 5, "--mark", "thinking=No...call", "--json")
    assert (ran.status, ran.json["verdicts"], len(provider.asked)) == (0, {"AC": 1}, 4)
    last = provider.asked[-1]
    assert "42" in last.text and "Let me see." in last.text
    assert len({seal for seal, _ in last.seals}) == {"chat": 0, "responses": 2, "messages": 3}[api]


@pytest.mark.parametrize("api", APIS)
def test_a_cut_stream_429_and_overload_use_no_attempt(enter, provider, api):
    broken = [Says(fenced(WRONG), cut=cut) for cut in ("silently", "overload")]
    provider.reply_with(*broken, RATE_LIMIT, OVERLOAD, fenced(RIGHT))
    ran = enter("--api", api, "--limit", 1, "--attempts", 1)
    assert (ran.status, ran.json["verdicts"], len(provider.asked)) == (0, {"AC": 1}, 5)
    assert ran.json["spend"]["discarded"] == 2
    assert "cache_control" not in provider.asked[0].body


@pytest.mark.parametrize("api", APIS)
def test_an_overflow_shortens_and_strips_the_thinking_after_the_change(enter, provider, api):
    loud = Says(calls=[run_call(LOUD, input="")])
    turns = iter([loud, loud, loud, loud, Says(calls=[submit_call(RIGHT)])])

    def respond(asked):
        too_long = asked.problem == "b" or asked.text.count("x" * 1000) > 6
        return TOO_LONG if too_long else next(turns)

    provider.respond = respond
    ran = enter("--api", api, "--agent", "--limit", 2)
    assert (ran.status, ran.json["verdicts"]) == (0, {"AC": 1, "NOCODE": 1})
    last = [asked for asked in provider.asked if asked.problem == "a"][-1]
    assert last.turn == 5 and "characters" in last.text
    assert len({seal for seal, _ in last.seals}) == (api != "chat")


@pytest.mark.parametrize(
    ("api", "model", "effort", "expected"),
    [
        ("responses", "m", "", {}),
        ("responses", "m", "none", {"reasoning": {"effort": "none"}}),
        ("responses", "m", "low", {"reasoning": {"effort": "low", "summary": "auto"}}),
        ("messages", "claude-opus-5-5", "", {}),
        ("messages", "claude-haiku-5-5", "none", {"thinking": {"type": "disabled"}}),
        ("messages", "claude-sonnet-5-5", "none", {"thinking": {"type": "between_tools"}}),
        (
            "messages",
            "claude-haiku-4-5-20251001",
            "high",
            {"thinking": {"type": "enabled", "budget_tokens": 7000}},
        ),
        (
            "messages",
            "claude-opus-4-7",
            "minimal",
            {
                "thinking": {"type": "adaptive", "display": "summarized"},
                "output_config": {"effort": "low"},
            },
        ),
    ],
)
async def test_the_effort_is_translated(provider, api, model, effort, expected):
    await ask(provider.url, api, model, reasoning_effort=effort, max_tokens=8000)
    body = provider.asked[0].body
    names = body.keys() & {"reasoning", "thinking", "output_config", "reasoning_effort"}
    assert {name: body[name] for name in names} == expected


async def test_a_model_that_refuses_adaptive_thinking_gets_a_budget(provider):
    provider.reply_with(Fails(400, "adaptive thinking is not supported on this model"), "Hi")
    assert (await ask(provider.url, "messages", reasoning_effort="low")).text == "Hi"
    assert provider.asked[1].body["thinking"] == {"type": "enabled", "budget_tokens": 4096}


@pytest.mark.parametrize(
    ("field", "message", "code"),
    [
        ("summary", "You must be verified to generate reasoning summaries.", "unsupported_value"),
        ("include", "Encrypted content is not supported with this model.", ""),
    ],
)
def test_what_responses_refuses_of_our_own_extras_is_left_out(
    enter, provider, field, message, code
):
    def respond(asked):
        is_refused = field in asked.body | asked.body["reasoning"]
        return Fails(400, message, code) if is_refused else fenced(RIGHT)

    provider.respond = respond
    ran = enter("--api", "responses", "--agent", "--reasoning-effort", "low", "--limit", 1)
    assert (ran.status, ran.json["verdicts"]) == (0, {"AC": 1})


async def test_our_own_cap_gives_way_to_the_models_but_the_users_does_not(provider):
    lower = Fails(400, "max_tokens: 64000 > 32000, which is the maximum allowed")
    provider.respond = lambda asked: lower if asked.body["max_tokens"] > 32000 else "Hi"
    assert (await ask(provider.url, "messages")).text == "Hi"
    with pytest.raises(Rejected, match="--max-tokens"):
        await ask(provider.url, "messages", max_tokens=64000)


@pytest.mark.parametrize(("api", "text"), [("responses", "one "), ("messages", "one END two")])
async def test_stops_are_sent_or_else_applied(provider, api, text):
    provider.reply_with("one END two")
    assert (await ask(provider.url, api, stop=("END",))).text == text
    assert ("END" in json.dumps(provider.asked[0].body)) == (api == "messages")


def failed(code):
    response = {"status": "failed", "error": {"code": code, "message": "It went wrong."}}
    return events({"type": "response.failed", "response": response}, done=False)


@pytest.mark.parametrize(
    ("api", "response", "raised", "said"),
    [
        (
            "chat",
            error(
                404, "This model is only supported in v1/responses and not in v1/chat/completions."
            ),
            FatalProviderError,
            "--api responses",
        ),
        ("chat", error(404, "This is not a chat model"), FatalProviderError, "--api responses"),
        (
            "chat",
            error(400, "Function tools with reasoning_effort are not supported for m"),
            FatalProviderError,
            "--api responses",
        ),
        (
            "chat",
            error(400, "Adaptive thinking is not available here"),
            FatalProviderError,
            "--api messages",
        ),
        (
            "responses",
            error(400, "The model is not supported with the Responses API."),
            FatalProviderError,
            "--api chat",
        ),
        ("responses", error(404, "Not Found"), FatalProviderError, "--api chat"),
        ("responses", failed("server_error"), RetryableError, "went wrong"),
        ("responses", failed("bio_policy"), Rejected, "blocked"),
        ("responses", failed("context_length_exceeded"), Rejected, "does not fit"),
        ("responses", Raw(200, {"status": "cancelled"}), RetryableError, "cancelled"),
        ("responses", Raw(200, {"status": "completed", "output": [7]}), RetryableError, "read"),
        ("messages", Raw(200, "<html>"), RetryableError, "cannot be read"),
        (
            "messages",
            Raw(200, {"type": "message", "stop_reason": "pause_turn"}),
            RetryableError,
            "pause_turn",
        ),
        ("messages", error(403, "Not for you", type="permission_error"), FatalProviderError, "key"),
        ("messages", error(400, "Your credit balance is too low"), FatalProviderError, "credit"),
        ("messages", error(400, "Output blocked by content filtering policy"), Rejected, "blocked"),
        ("messages", error(401, f"invalid x-api-key {KEY}"), FatalProviderError, r"\[key\]"),
        ("messages", Raw(307, "", {"Location": "/elsewhere"}), FatalProviderError, "307"),
    ],
)
async def test_errors_follow_the_same_rules_in_each_api(server, api, response, raised, said):
    server.reply_with(response)
    with pytest.raises(raised, match=said):
        await ask(server.url, api, key=KEY)
    assert len(server.requests) == 1


@pytest.mark.parametrize("key", ["", KEY])
async def test_anthropics_own_variables_never_go_to_another_server(provider, monkeypatch, key):
    for name in ("API_KEY", "AUTH_TOKEN", "PROFILE", "WORKSPACE_ID"):
        monkeypatch.setenv(f"ANTHROPIC_{name}", "private")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{provider.url}/private")
    custom = "x-api-key: private\nauthorization: private\nX-Mine: private"
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", custom)
    provider.reply_with(f"You sent {key}.")
    reply = await ask(provider.url, "messages", key=key)
    headers = provider.asked[0].headers
    assert "private" not in str(headers) and KEY not in reply.text
    assert headers["x-api-key"] == (key or "EMPTY") and headers["anthropic-version"]


@pytest.mark.parametrize(
    ("model", "more", "api"),
    [
        ("openai:m", ("--reasoning-effort", "high"), "chat"),
        ("openai:m", ("--batch",), "chat"),
        ("openai:m", ("--agent",), "responses"),
        ("openai:m", ("--agent", "--api", "chat"), "chat"),
        ("anthropic:m", ("--reasoning-effort", "high"), "chat"),
        ("anthropic:m", ("--agent",), "messages"),
        ("anthropic:m", ("--batch",), "messages"),
        ("m", ("--agent", "--batch"), "chat"),
    ],
)
def test_chat_is_the_default_unless_the_command_needs_more(enter, model, more, api):
    ran = enter("--dry-run", *more, model=model)
    assert ran.json["api"] == api
    assert ("--api messages" in ran.err) == (model == "anthropic:m" and api == "chat")


def test_any_api_but_chat_makes_another_run(enter, provider, db):
    provider.reply_with(fenced(RIGHT))
    flags = (), ("--api", "chat"), ("--api", "responses"), ("--api", "responses")
    assert [enter("--limit", 1, *more).json["run"] for more in flags] == [1, 1, 2, 2]
    with Store(db) as store:
        assert [run.config.api for run in store.runs.all()] == ["chat", "responses"]


@pytest.mark.parametrize(
    ("more", "said"),
    [
        (("--api", "soap"), "--api cannot be"),
        (("--api", "messages", "--completions"), "--completions"),
        (("--api", "responses", "--extra-body", '{"input": "x"}'), "'input'"),
        (("--batch", "--api", "chat"), "--api messages"),
        (("--batch", "--base-url", "http://127.0.0.1:1/v1"), "one server"),
        (("--batch", "--poll", 0), "--poll cannot be"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_stored(enter, db, more, said):
    ran = enter(*more, model="anthropic:m")
    assert (ran.status, db.exists()) == (2, False) and said in ran.err


def test_the_stand_ins_check_of_types_can_fail():
    kind = named("anthropic.types.message_create_params:MessageCreateParams")
    good = {"model": "m", "max_tokens": 1, "messages": [{"role": "user", "content": "x"}]}
    bad = [{"stop": ["x"]}, {"max_tokens": None}, {"messages": [{"role": "tool", "content": "x"}]}]
    assert [fits(good | change, kind) for change in ({}, *bad)] == [True, False, False, False]
