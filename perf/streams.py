"""Replies that stream token by token, from a loopback server in a process of its own.

`python perf/streams.py tokens`, `keys` or `follow` runs one part.
"""

import asyncio
import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil
from app import Terminal
from measure import report, scratch, write_lines

from upsolve.data.config import ExecutionOptions, RunConfig
from upsolve.data.messages import user
from upsolve.data.problems import Problem
from upsolve.engine.models.base import ModelRequest
from upsolve.engine.models.providers import PROVIDERS, Endpoint
from upsolve.engine.models.remote import RemoteModel
from upsolve.engine.runner import control
from upsolve.store import Store

TOKEN, TICK_S = "word", 0.02
HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n"
    b"Connection: close\r\n\r\n"
)


def chunk(data):
    event = f"data: {data}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(event), event)


def delta(fields, finish=None):
    choice = {"index": 0, "delta": fields, "logprobs": None, "finish_reason": finish}
    common = {"id": "chatcmpl-" + "0" * 32, "object": "chat.completion.chunk", "created": 1}
    return chunk(json.dumps(common | {"model": "m", "choices": [choice]}))


async def serve(ticks, tokens, first_chars):
    """A reply is `tokens` at each of `ticks`. It prints its port, and ends with its input."""
    ticks_left = {}

    async def talk(reader, writer):
        with contextlib.suppress(EOFError, OSError, asyncio.CancelledError):
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            writer.write(HEAD)
            writer.write(delta({"role": "assistant", "content": "word\n" * (first_chars // 5)}))
            ticks_left[writer] = ticks

    async def stream():
        some = delta({"content": TOKEN}) * tokens
        while True:
            await asyncio.sleep(TICK_S)
            for writer in list(ticks_left):
                ticks_left[writer] -= 1
                if writer.is_closing() or ticks_left[writer] < 0:
                    writer.write(delta({}, "stop") + chunk("[DONE]") + b"0\r\n\r\n")
                    writer.close()
                    del ticks_left[writer]
                else:
                    writer.write(some)

    server = await asyncio.start_server(talk, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    streaming = asyncio.create_task(stream())
    await asyncio.to_thread(sys.stdin.read)
    streaming.cancel()


@contextlib.contextmanager
def serving(ticks, tokens, first_chars=0):
    command = [sys.executable, __file__, "serve", str(ticks), str(tokens), str(first_chars)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, start_new_session=True) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"


async def cpu_of_replies(ask, replies, tokens):
    before = time.process_time()
    assert set(await asyncio.gather(*(ask() for _ in range(replies)))) == {TOKEN * tokens}
    return 1e6 * (time.process_time() - before) / replies / tokens


async def token_costs(url, replies, tokens):
    """Microseconds for a token: upsolve's back end, and httpx with `json.loads`."""
    import httpx2

    endpoint = Endpoint(PROVIDERS["vllm"], "m", url, "")
    model = RemoteModel(endpoint, RunConfig(benchmark="contest", model="m"), ExecutionOptions())
    problem = Problem(id="1", title="", statement="")

    async def ours():
        return (await model.reply(ModelRequest(problem, 0, (user("Go on."),)))).text

    async def bare():
        pieces = []
        async with client.stream("POST", f"{url}/chat/completions", json={}) as response:
            async for line in response.aiter_lines():
                if line.startswith("data: {"):
                    pieces.append(json.loads(line[6:])["choices"][0]["delta"].get("content", ""))
        return "".join(pieces)

    async with httpx2.AsyncClient(timeout=None) as client:
        await asyncio.gather(ours(), bare())  # each imports more at its first request
        costs = [await cpu_of_replies(ask, replies, tokens) for ask in (ours, bare)]
    await model.close()
    return costs


def tokens(_):
    for how, replies, ticks, at_once in (("singly", 64, 200, 1), ("in bursts", 4, 30, 1000)):
        with serving(ticks, at_once) as url:
            costs = asyncio.run(token_costs(url, replies, ticks * at_once))
        report(f"CPU for a token that comes {how}, against httpx", *costs, "µs")


def run(folder, url, problems, *more):
    row = {"description": "Add.", "time_limit_ms": 1000, "memory_limit_mb": 256}
    row["test_cases"] = [["1 1\n", "2\n"]]
    rows = [row | {"id": str(n), "title": f"title{n}end"} for n in range(problems)]
    data = write_lines(folder / "problems.jsonl", rows)
    options = "--data", data, "--model", "m", "--base-url", url, "--language", "python"
    return contextlib.closing(
        Terminal("run", "contest", *options, "--concurrency", problems, *more)
    )


def asking(terminal, db, replies):
    """The samples whose replies are awaited, once there are that many."""
    while True:
        terminal.wait(0.5)
        with contextlib.suppress(Exception), Store(db) as store:  # it may not exist yet
            if len(samples := store.owners.get(1).status.asking) == replies:
                return samples
        assert terminal.process.poll() is None


def cpu_ms(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6


def keys(folder):
    """Each reply streams 50 tokens a second, and the run is the app's own."""
    db, waits, costs = folder / "keys.db", [], []
    with serving(100_000, 1) as url, run(folder, url, 512, "--db", db) as terminal:
        asking(terminal, db, 512)
        terminal.wait(3)
        for n in range(1, 101):
            pressed, spent = time.perf_counter(), cpu_ms(terminal.process.pid)
            terminal.press("l")
            waits.append(1000 * (terminal.wait_for(f"title{n}end") - pressed))
            costs.append(cpu_ms(terminal.process.pid) - spent)
            terminal.wait(random.uniform(0.03, 0.12))
    slow, cost = (statistics.quantiles(times, n=20)[-1] for times in (waits, costs))
    report("A key with 512 replies streaming, 95th percentile, to goal", slow, 100, "ms")
    report("The same, in CPU time of the app's whole process", cost, 100, "ms")


def written_while_following(folder, chars, seconds=3):
    """KB that the engine writes in a second, while a reply of this length grows by 200 bytes."""
    db = folder / f"follow{chars}.db"
    with serving(100_000, 1, chars) as url, run(folder, url, 1, "--db", db, "--headless") as engine:
        [sample] = asking(engine, db, 1)
        process, written = psutil.Process(engine.process.pid), []
        with Store(db) as store:
            for _ in range(seconds + 2):
                written.append(process.io_counters().write_chars)
                control.request(store, 1, control.Action.FOLLOW, sample)
                engine.wait(1)
            written.append(process.io_counters().write_chars)
            assert len(store.owners.draft(sample).text) > chars
    return (written[-1] - written[2]) / seconds / 1000


def follow(folder):
    long, short = (written_while_following(folder, chars) for chars in (400_000, 400))
    report("Written a second to follow a 400 KB reply, against 400 B", long, short, "KB")


if __name__ == "__main__":
    os.environ["no_proxy"] = "127.0.0.1"
    if sys.argv[1:2] == ["serve"]:
        asyncio.run(serve(*map(int, sys.argv[2:])))
    else:
        with scratch() as folder:
            for measure in (tokens, keys, follow):
                if measure.__name__ in sys.argv or not sys.argv[1:]:
                    measure(folder)
