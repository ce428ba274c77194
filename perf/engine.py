"""The engine at scale, against a loopback server in a process of its own.

The benchmark is one whose answers are judged without running code, so the engine is all the work.
`python perf/engine.py flight` or `growth` runs one part; `growth 2000` takes 2,000 and 20,000, and
`flight 60 3` has three rounds of replies that take 60 s.
"""

import asyncio
import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from measure import UPSOLVE, scratch, write_lines

IN_FLIGHT, REPLY_S, ROUNDS = 16_384, 20, 5
PROBLEMS, CONCURRENCY, BARE_CALLS = 1000, 16, 2000
PIECES = "[ANSWER]\n", "assert f(1) ", "== 2\n", "[/ANSWER]"


def response():
    choices = [{"index": 0, "delta": {"content": piece}, "finish_reason": None} for piece in PIECES]
    choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    usage = {"prompt_tokens": 200, "completion_tokens": 12, "total_tokens": 212}
    chunks = [*({"choices": [choice]} for choice in choices), {"choices": [], "usage": usage}]
    common = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    body = (
        "".join(f"data: {json.dumps(common | chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    )
    head = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


async def serve(delay_s):
    """Prints its port and, once its input closes, what it saw."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    reply, in_flight = response(), 0
    seen = {"requests": 0, "peak": 0}

    async def talk(reader, writer):
        nonlocal in_flight
        with contextlib.suppress(EOFError, OSError, asyncio.CancelledError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
                in_flight += 1
                seen.update(requests=seen["requests"] + 1, peak=max(seen["peak"], in_flight))
                await asyncio.sleep(delay_s)
                writer.write(reply)
                in_flight -= 1
        writer.close()

    server = await asyncio.start_server(talk, "127.0.0.1", 0, backlog=IN_FLIGHT)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    print(json.dumps(seen), flush=True)


async def bare(url):
    """Prints the CPU seconds of one call as the library's manual makes it, start-up apart."""
    import openai

    client = openai.AsyncOpenAI(base_url=url, api_key="none")
    messages = [{"role": "user", "content": "What does f(1) return? " * 30}]

    async def call(times):
        for _ in range(times):
            stream = await client.chat.completions.create(model="m", messages=messages, stream=True)
            pieces = [
                chunk.choices[0].delta.content or "" async for chunk in stream if chunk.choices
            ]
            assert "".join(pieces) == "".join(PIECES)

    await call(1)
    before = time.process_time()
    await asyncio.gather(*(call(BARE_CALLS // CONCURRENCY) for _ in range(CONCURRENCY)))
    print((time.process_time() - before) / BARE_CALLS)


@contextlib.contextmanager
def serving(delay_s):
    """The server's URL, and a dictionary that is filled with what it saw."""
    command, seen = [sys.executable, __file__, "serve", str(delay_s)], {}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1", seen
        seen |= json.loads(server.communicate()[0])


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    memory_mb: float


def cost_of(attempts, *arguments):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.monotonic()
        command = [*UPSOLVE, *map(str, arguments), "--json"]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=out, stderr=err).pid, 0)
        wall_s = time.monotonic() - began
        out.seek(0), err.seek(0)
        if status or sum(json.load(out)["verdicts"].values()) != attempts:
            sys.exit(err.read()[-2000:])
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def run(folder, url, problems, samples, concurrency):
    rows = (
        {"id": f"sample_{n}", "code": f"def f(x):\n    return x + {n}", "input": "1"}
        | {"output": str(n + 1)}
        for n in range(problems)
    )
    options = "--data", write_lines(folder / f"{problems}.jsonl", rows), "--samples", samples
    options += "--model", "m", "--base-url", url, "--concurrency", concurrency
    db = folder / f"{problems}x{samples}.db"
    return cost_of(problems * samples, "run", "cruxeval-output", *options, "--db", db), db


def show(measure, values, ratio, target, met):
    print(f"{measure:<34} {values:<34} {ratio:>7}  target {target:<13}", end="")
    print("met" if met else "MISSED", flush=True)


def flight(folder, reply_s=REPLY_S, rounds=ROUNDS):
    with serving(reply_s) as (url, seen):
        cost, _ = run(folder, url, IN_FLIGHT // 16, 16 * rounds, IN_FLIGHT)
    assert seen["requests"] == IN_FLIGHT * rounds
    peak, ideal_s = seen["peak"], rounds * reply_s
    values = f"{peak:,} of {IN_FLIGHT:,}, in {cost.memory_mb:.0f} MB"
    show(
        f"in flight, {reply_s} s a reply",
        values,
        f"{peak / IN_FLIGHT:.0%}",
        "100%",
        peak == IN_FLIGHT,
    )
    share = ideal_s / cost.wall_s
    values = f"{cost.wall_s:.1f} s against {ideal_s} s"
    show("  share of the ideal rate", values, f"{share:.0%}", "80%", share >= 0.8)
    print(f"  CPU for an attempt: {1000 * cost.cpu_s / seen['requests']:.2f} ms")


def growth(folder, few=10_000):
    with serving(0) as (url, seen):
        call_s = float(subprocess.check_output([sys.executable, __file__, "bare", url]))
        small, _ = run(folder, url, PROBLEMS, few // PROBLEMS, CONCURRENCY)
        large, db = run(folder, url, PROBLEMS, 10 * few // PROBLEMS, CONCURRENCY)
        again = cost_of(10 * few, "resume", "--db", db)
    assert seen["requests"] == 1 + BARE_CALLS + 11 * few
    for measure, measured, baseline, unit, most in (
        ("CPU per attempt, to a bare call", large.cpu_s * 100 / few, call_s * 1000, "ms", 2),
        (f"time, {10 * few:,} to {few:,} attempts", large.wall_s, small.wall_s, "s", 11),
        ("  memory", large.memory_mb, small.memory_mb, "MB", 1.5),
        ("resuming it once finished", again.wall_s, large.wall_s, "s", 0.02),
    ):
        values, ratio = f"{measured:.2f} {unit} against {baseline:.2f} {unit}", measured / baseline
        show(measure, values, f"{ratio:.3g}x", f"under {most}x", ratio < most)


if __name__ == "__main__":
    os.environ["no_proxy"] = "127.0.0.1"
    match sys.argv[1:]:
        case ["serve", delay_s]:
            asyncio.run(serve(float(delay_s)))
        case ["bare", url]:
            asyncio.run(bare(url))
        case ["flight", *sizes]:
            with scratch() as folder:
                flight(folder, *map(int, sizes))
        case ["growth", *few]:
            with scratch() as folder:
                growth(folder, *map(int, few))
        case _:
            with scratch() as folder:
                flight(folder)
                flight(folder, 60, 3)
                growth(folder)
