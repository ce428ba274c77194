"""Connections that break, and proxies."""

import asyncio
import contextlib
import gzip
import json

import pytest
from server import delta

from upsolve.data.agent_tools import TOOLS
from upsolve.data.config import ExecutionOptions, RunConfig
from upsolve.data.messages import user
from upsolve.data.problems import Problem
from upsolve.engine.models.base import ModelRequest, RetryableError
from upsolve.engine.models.limits import AnswerTooLarge
from upsolve.engine.models.providers import endpoint_for
from upsolve.engine.models.remote import RemoteModel

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


def chunk(body):
    event = f"data: {json.dumps(body)}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(event), event)


async def ask(url, api="chat", idle_s=60):
    config = RunConfig(benchmark="contest", api=api)
    model = RemoteModel(endpoint_for("m", url, ""), config, ExecutionOptions(idle_timeout=idle_s))
    try:
        problem = Problem(id="a", title="", statement="")
        return await model.reply(ModelRequest(problem, 0, (user("Hello"),), tools=TOOLS))
    finally:
        await model.close()


@contextlib.asynccontextmanager
async def hanging_up_after(*pieces):
    async def talk(reader, writer):
        await reader.readuntil(b"Hello")
        for piece in pieces[:-1]:
            writer.write(piece)
            await asyncio.sleep(0.05)
        writer.write(pieces[-1])
        writer.close()

    async with await asyncio.start_server(talk, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"


@pytest.mark.parametrize("tokens", [1, 300, 20_000])
async def test_a_whole_reply_is_kept_if_the_line_drops_right_behind_it(tokens):
    content = HEAD + chunk(delta(content="word")) * tokens + chunk(delta("stop"))
    for pieces in [content], [content[:200], content[200:]]:
        async with hanging_up_after(*pieces) as url:
            assert (await ask(url)).text == "word" * tokens


@pytest.mark.parametrize("api", ["chat", "messages"])
async def test_only_a_server_that_takes_no_connection_is_unreachable(api):
    for pieces in [b""], [b"SSH-2.0\r\n\r\n"], [HEAD], [HEAD + b"?\r\n"], [HEAD, b"?\r\n"]:
        async with hanging_up_after(*pieces) as url:
            with pytest.raises(RetryableError) as raised:
                await ask(url, api, idle_s=0.3)  # aiohttp takes a broken chunk for silence
        assert not raised.value.unreachable, pieces
    with pytest.raises(RetryableError) as raised:
        await ask(url, api)
    assert raised.value.unreachable


def whole(status, body):
    head = b"HTTP/1.1 %d X\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % (status, len(body)) + body


@pytest.mark.parametrize("api", ["chat", "messages"])
async def test_an_answer_has_a_limit_of_size(api, monkeypatch):
    monkeypatch.setattr("upsolve.engine.models.limits.MAX_JSON_BYTES", 50_000)
    monkeypatch.setattr("upsolve.engine.models.limits.MAX_STREAM_BYTES", 200_000)
    long = {"text": "x" * 100_000}
    for content, limit in (
        (whole(200, json.dumps(long).encode()), "0.05 MB"),
        (whole(500, json.dumps(long).encode()), "0.05 MB"),
        (HEAD + chunk(long), "0.05 MB"),
        (HEAD + chunk({"text": "x" * 1000}) * 300, "0.2 MB"),
    ):
        async with hanging_up_after(content, b"") as url:
            with pytest.raises(AnswerTooLarge, match=limit):
                await ask(url, api)


def compressed(content_type, body):
    packed = gzip.compress(body.encode())
    headers = f"Content-Type: {content_type}\r\nContent-Length: {len(packed)}"
    return f"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n{headers}\r\n\r\n".encode() + packed


async def test_a_compressed_answer_counts_at_its_full_size(monkeypatch):
    events = [delta(content="word")] * 1000 + [delta("stop")]
    stream = compressed("text/event-stream", "".join(f"data: {json.dumps(e)}\n\n" for e in events))
    monkeypatch.setattr("upsolve.engine.models.limits.MAX_JSON_BYTES", 20_000)
    async with hanging_up_after(stream) as url:
        assert (await ask(url)).text == "word" * 1000
    monkeypatch.setattr("upsolve.engine.models.limits.MAX_STREAM_BYTES", 30_000)
    long = compressed("application/json", json.dumps({"text": "x" * 100_000}))
    for content, limit in (stream, "0.03 MB"), (long, "0.02 MB"):
        assert len(content) < 2000
        async with hanging_up_after(content) as url:
            with pytest.raises(AnswerTooLarge, match=limit):
                await ask(url)


@pytest.mark.parametrize("levels", [201, 700, 5000])
async def test_an_answer_has_a_limit_of_nesting(levels):
    deep = b"[" * levels + b"]" * levels
    choice = b'{"choices": [{"finish_reason": "stop", "message": {"content": "a"%b}}]%b}'
    for content in (
        whole(200, choice % (b', "extra": ' + deep, b"")),
        whole(200, choice % (b"", b', "usage": {"extra": %b}' % deep)),
        whole(500, b'{"error": %b}' % deep),
    ):
        async with hanging_up_after(content, b"") as url:
            with pytest.raises(RetryableError, match="200 levels" if levels < 900 else None):
                await ask(url)


async def test_a_reply_that_vllm_ends_for_repeating_itself_is_the_models_own():
    content = HEAD + chunk(delta(content="again")) + chunk(delta("repetition"))
    async with hanging_up_after(content) as url:
        assert (await ask(url)).text == "again"


async def test_the_environment_names_a_proxy(server, monkeypatch):
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    await ask(server.url)
    assert server.requests[0].path == f"{server.url}/chat/completions"
