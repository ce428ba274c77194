"""What an agent's trial run costs, with 256 agents in flight.

Two runs differ only in how many `run` calls each reply makes, so their difference is the cost of
the calls alone, from reading one to storing its result and sending it.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from measure import (
    cpu_of,
    cpu_of_bare,
    empty_python,
    report,
    scratch,
    upsolve,
    write_lines,
)

AGENTS, TURNS, TARGET_MS = 256, 4, 15
PROGRAM = "a, b = map(int, input().split())\nprint(a + b)  # {}"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        results = [message for message in body["messages"] if message["role"] == "tool"]
        assert all("\n3\n" in result["content"] for result in results)
        calls = []
        for number in range(int(body["model"])):
            id = f"{len(results)}.{number}"
            code = PROGRAM.format(hash((body["messages"][0]["content"], id)))
            function = {"name": "run", "arguments": json.dumps({"code": code, "input": "1 2"})}
            calls.append({"id": id, "function": function})
        choice = {"message": {"content": "Hm.", "tool_calls": calls}, "finish_reason": "stop"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


def serve():
    ThreadingHTTPServer.request_queue_size = 2 * AGENTS
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


def measure(folder):
    rows = (
        {"id": n, "title": "Sum", "description": f"Add, {n}.", "test_cases": [["5 6", "11"]]}
        | {"time_limit_ms": 1000, "memory_limit_mb": 256}
        for n in range(AGENTS)
    )
    options = "--data", write_lines(folder / "sums.jsonl", rows), "--language", "python"
    options += "--agent", "--turns", TURNS, "--concurrency", AGENTS
    # Detached, so that the server is no child whose CPU time would count.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["setsid", "-f", sys.executable, __file__, "serve"], **pipes) as server:
        options += "--base-url", f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        server.wait()
        upsolve("run", "contest", *options, "--model", 1, "--limit", 1, "--name", "warm-up")
        few, many = (
            cpu_of(lambda calls=calls: upsolve("run", "contest", *options, "--model", calls))
            for calls in (1, 4)
        )
    trial_ms = (many - few) * 1000 / (3 * AGENTS * TURNS)
    step = {"command": [empty_python(folder), "-c", PROGRAM], "input": "1 2", "output": "3"}
    report(
        "a trial run, against a new Python process",
        trial_ms,
        cpu_of_bare(folder, [step] * 200) * 5,
        "ms",
    )
    report("  against the target", trial_ms, TARGET_MS, "ms")
    report(
        "a whole turn with one trial run, start-up included",
        few * 1000 / (AGENTS * TURNS),
        TARGET_MS,
        "ms",
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["serve"]:
        serve()
    else:
        with scratch() as folder:
            measure(folder)
