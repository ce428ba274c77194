"""The memory that 50,000 requests take on their way through each batch API, on loopback."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from measure import UPSOLVE, report, scratch, write_lines

PROBLEMS, SAMPLES, TARGET_MB = 1000, 50, 300
PADDING = "    # A line that makes the prompt as long as a contest problem's.\n" * 40
REPLY = "Let me work through it. " * 80 + "[ANSWER]\nassert f(1) == 1\n[/ANSWER]"
USAGE = {"input_tokens": 800, "output_tokens": 500}


def result(id, is_anthropic):
    if is_anthropic:
        content = [{"type": "text", "text": REPLY}]
        message = {"type": "message", "content": content, "stop_reason": "end_turn", "usage": USAGE}
        return {"custom_id": id, "result": {"type": "succeeded", "message": message}}
    output = [{"type": "message", "content": [{"type": "output_text", "text": REPLY}]}]
    body = {"status": "completed", "output": output, "usage": USAGE}
    return {"custom_id": id, "response": {"status_code": 200, "body": body}}


class Handler(BaseHTTPRequestHandler):
    """Each batch has ended by the time that it is created."""

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        batches = self.server.batches
        if ids := re.findall(rb'"custom_id":"([^"]+)"', content):
            batches.append([id.decode() for id in ids])
        id, rows = str(len(batches) - 1), len(batches[-1])
        counts = {"succeeded" if "messages" in self.path else "completed": rows}
        states = {"status": "completed", "processing_status": "ended"}
        self.send([{"id": id, "output_file_id": id, "request_counts": counts, **states}])

    def do_GET(self):
        if found := re.search(r"/(\d+)/(content|results)", self.path):
            self.send(
                result(id, found[2] == "results") for id in self.server.batches[int(found[1])]
            )
        else:
            self.send([{"data": []}])

    do_DELETE = do_GET

    def send(self, lines):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.writelines(json.dumps(line).encode() + b"\n" for line in lines)

    def log_message(self, *_):
        pass


def serve():
    """In a process of its own, since a child's peak memory starts from its parent's size."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.batches = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


def peak_mb_and_seconds(data, url, model, api, samples):
    command = [*UPSOLVE, "run", "cruxeval-output", "--data", data, "--model", model, "--api", api]
    command += ["--base-url", url, "--batch", "--samples", str(samples), "--new", "--json"]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.monotonic()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=out, stderr=err).pid, 0)
        out.seek(0), err.seek(0)
        if status or sum(json.load(out)["verdicts"].values()) != PROBLEMS * samples:
            sys.exit(err.read()[-2000:])
    return usage.ru_maxrss / 1024, time.monotonic() - began


def main():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        scratch() as folder,
        subprocess.Popen([sys.executable, __file__, "serve"], **pipes) as server,
    ):
        url = f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        rows = (
            {"id": f"sample_{n}", "code": f"def f(x):\n{PADDING}    return x + {n}"}
            | {"input": "1", "output": str(n + 1)}
            for n in range(PROBLEMS)
        )
        data = write_lines(folder / "data.jsonl", rows)
        models = {"responses": "openai:gpt-6-luna", "messages": "anthropic:claude-haiku-5-5"}
        for api, model in models.items():
            few, _ = peak_mb_and_seconds(data, url, model, api, 1)
            many, seconds = peak_mb_and_seconds(data, url, model, api, SAMPLES)
            work = f"{PROBLEMS * SAMPLES:,} batch rows in {api}, beside {PROBLEMS:,}"
            report(work, many, few, "MB")
            outcome = "met" if many < TARGET_MB else "MISSED"
            print(f"  in {seconds:.0f} s; target under {TARGET_MB} MB: {outcome}", flush=True)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["serve"] else main()
