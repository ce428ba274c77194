"""The client against a server that misbehaves in every known way."""

import email.utils
import time

import pytest
from server import Raw, delta, error, events

from upsolve.data.config import (
    ExecutionOptions,
    RunConfig,
)
from upsolve.data.messages import user
from upsolve.data.problems import Problem
from upsolve.engine.models.base import FatalProviderError, ModelRequest, RetryableError
from upsolve.engine.models.client import ModelClient
from upsolve.engine.models.failures import retry_after_s
from upsolve.engine.models.providers import endpoint_for
from upsolve.engine.models.remote import RemoteModel

REQUEST = ModelRequest(Problem(id="a", title="A", statement=""), 0, (user("Hello"),))


@pytest.fixture(params=[True, False], ids=["streaming", "whole"])
async def model(request, server):
    plan = ExecutionOptions(stream=request.param)
    model = RemoteModel(endpoint_for("m", server.url, ""), RunConfig(benchmark="contest"), plan)
    yield model
    await model.close()


async def test_only_what_was_set_is_sent_and_usage_is_kept(model, server):
    server.reply_with("Hi \ud83d")
    reply = await model.reply(REQUEST)
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("Hi \ufffd", 10, 5)
    assert set(server.requests[0].body) <= {"model", "messages", "stream", "stream_options"}


@pytest.mark.parametrize(
    "response",
    [
        error(500, "oops"),
        error(529, "overloaded"),
        error(429, "slow down"),
        error(408, "timeout"),
        error(402, "too much in flight", {"Retry-After": "1"}),
        error(200, "upstream failed"),
        Raw(200, "<html>gateway</html>", {"Content-Type": "text/html"}),
        Raw(200, {"choices": []}),
        Raw(200, {"choices": None}),
        Raw(200, [1]),
        Raw(200, '{"choices": ['),
        Raw(200, "data: {oops\n\n", {"Content-Type": "text/event-stream"}),
        events(delta(content="half")),
        events(delta(content="half"), done=False),
        events(delta(content="half"), done=False, hang_up=True),
        events(delta(content="half"), delta("error")),
        events(delta(content="half"), delta("SAFETY")),
        events(delta(content=" "), delta("stop")),
        events(delta("length"), {"usage": {"prompt_tokens": 9, "completion_tokens": 0}}),
        error(
            429, "Rate limit reached on tokens per min (TPM): Limit 900, Used 800, Requested 200"
        ),
        error(503, "The context window is full of other requests."),
        events(delta(content="half"), {"error": {"message": "died", "code": 502}}),
    ],
)
async def test_what_leaves_no_whole_reply_is_tried_again(model, server, response):
    server.reply_with(response)
    with pytest.raises(RetryableError):
        await model.reply(REQUEST)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "response",
    [
        error(401, "bad key"),
        error(404, "no such model"),
        error(402, "pay up"),
        error(422, "unknown field"),
        error(429, "You exceeded your quota", type="insufficient_quota"),
        error(429, "come back tomorrow", {"Retry-After": "86400"}),
        Raw(400, [{"error": {"message": "API key not valid"}}]),
        error(200, "no credit", code=402),
        error(429, "Quota exceeded", details=[{"violations": [{"quotaId": "RequestsPerDay"}]}]),
    ],
)
async def test_what_would_fail_every_request_stops_the_run(model, server, response):
    server.reply_with(response)
    with pytest.raises(FatalProviderError):
        await model.reply(REQUEST)


@pytest.mark.parametrize(
    "chunks",
    [
        [delta(reasoning_content="hm"), delta(content="yes"), {"choices": [{}]}],
        [delta(reasoning="hm", content=None), delta(content="yes")],
        [delta(content=[{"thinking": [{"text": "hm"}]}, {"type": "text", "text": "yes"}])],
    ],
)
async def test_reasoning_is_kept_apart_and_missing_usage_is_unknown(model, server, chunks):
    server.reply_with(events(*chunks, delta("stop")))
    reply = await model.reply(REQUEST)
    assert (reply.reasoning, reply.text, reply.input_tokens) == ("hm", "yes", None)


async def test_a_whole_reply_is_kept_if_the_line_drops_before_its_usage(model, server):
    server.reply_with(events(delta(content="yes"), delta("stop"), done=False, hang_up=True))
    assert (await model.reply(REQUEST)).text == "yes"


async def test_a_whole_reply_is_kept_if_its_usage_is_cut_short(model, server):
    response = events(delta(content="yes"), delta("stop"), done=False)
    response.body += 'data: {"choices": [], "usa\n\n'
    server.reply_with(response)
    assert (await model.reply(REQUEST)).text == "yes"


async def test_retrying_gets_through(model, server):
    server.reply_with(error(503, "busy"), "yes")
    assert (await ModelClient(model, retries=1).ask(REQUEST)).text == "yes"


async def test_openais_own_variables_never_go_to_another_server(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private-1")
    monkeypatch.setenv("OPENAI_ORG_ID", "private-2")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private-3")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: private-4\nX-Mine: private-5")
    monkeypatch.setenv("UPSOLVE_API_KEY", "for-this-server")
    model = RemoteModel(
        endpoint_for("m", server.url, ""), RunConfig(benchmark="contest"), ExecutionOptions()
    )
    await model.reply(REQUEST)
    await model.close()
    assert server.requests[0].headers["authorization"] == "Bearer for-this-server"
    assert "private" not in str(server.requests[0])


def test_every_form_of_retry_after():
    assert retry_after_s({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    later = email.utils.formatdate(time.time() + 600, usegmt=True)
    assert 500 < retry_after_s({"retry-after": later}) <= 600
    assert [retry_after_s({"retry-after": value}) for value in ("-1", "nan", "inf", "x")] == [
        None
    ] * 4
