"""A loopback server that speaks the Chat Completions protocol, well or badly."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def messages(self):
        if "prompt" in self.body:
            return [self.body["prompt"]]
        return [message["content"] for message in self.body["messages"]]

    @property
    def attempt(self):
        return len(self.messages) // 2 + 1


@dataclass
class Raw:
    """A response sent as it is."""

    status: int
    body: str | dict | list
    headers: dict = field(default_factory=dict)
    hang_up: bool = False  # promise more bytes than are sent
    pause_s: float = 0  # before each event


def events(*chunks, done=True, **more):
    lines = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks] + ["data: [DONE]\n\n"] * done
    return Raw(200, "".join(lines), {"Content-Type": "text/event-stream"}, **more)


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def error(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def completion(request, text, finish="stop"):
    usage = {"prompt_tokens": 10, "completion_tokens": 5}
    if "prompt" in request.body:
        body = {"choices": [{"text": text, "finish_reason": finish}], "usage": usage}
        return events(body) if request.body.get("stream") else Raw(200, body)
    if not request.body.get("stream"):
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish}
        return Raw(200, {"choices": [choice], "usage": usage})
    half = len(text) // 2
    pieces = delta(content=text[:half]), delta(content=text[half:]), delta(finish)
    return events(*pieces, {"choices": [], "usage": usage})


class Server(ThreadingHTTPServer):
    """`respond` maps a request to a reply's text, or to a Raw response."""

    request_queue_size = 1024

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.respond = lambda request: "No code."
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def reply_with(self, *replies):
        """One for each request, in order. The last is repeated."""
        left = list(replies)
        self.respond = lambda request: left.pop(0) if len(left) > 1 else left[0]

    def handle_error(self, request, client_address):
        pass  # clients are killed on purpose

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        response = self.server.respond(request)
        if isinstance(response, str):
            response = completion(request, response)
        content = response.body if isinstance(response.body, str) else json.dumps(response.body)
        self.send_response(response.status)
        for name, value in ({"Content-Type": "application/json"} | response.headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content.encode()) + response.hang_up))
        self.end_headers()
        for piece in content.splitlines(keepends=True) if response.pause_s else [content]:
            time.sleep(response.pause_s * bool(piece.strip()))
            self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass
