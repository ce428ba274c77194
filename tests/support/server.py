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

    @property
    def turn(self):
        return sum(message["role"] == "assistant" for message in self.body["messages"]) + 1

    @property
    def results(self):
        """What the model is told of its last reply."""
        roles = [message["role"] for message in self.body["messages"]]
        return self.messages[len(roles) - roles[::-1].index("assistant") :]


@dataclass
class Calls:
    """A reply that calls tools. Each call is a name, and arguments as a dictionary or as text."""

    calls: list
    text: str = ""
    finish: str = "tool_calls"
    fields: dict = field(default_factory=dict)


def run_call(code, **more):
    return "run", {"code": code, **more}


def submit_call(code, **more):
    return "submit", {"code": code, **more}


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


def calling(request, reply):
    usage, calls = {"prompt_tokens": 10, "completion_tokens": 5}, []
    for index, (name, given) in enumerate(reply.calls):
        function = {
            "name": name,
            "arguments": given if isinstance(given, str) else json.dumps(given),
        }
        calls.append({"id": f"id{request.turn}.{index}", "type": "function", "function": function})
    if not request.body.get("stream"):
        message = {"content": reply.text or None, "tool_calls": calls, **reply.fields}
        choice = {"message": message, "finish_reason": reply.finish}
        return Raw(200, {"choices": [choice], "usage": usage})
    chunks = [delta(role="assistant", content=reply.text, **reply.fields)]
    for index, call in enumerate(calls):
        name, arguments = call["function"].values()
        chunks.append(delta(tool_calls=[call | {"index": index, "function": {"name": name}}]))
        for piece in arguments[:7], arguments[7:]:
            chunks.append(delta(tool_calls=[{"index": index, "function": {"arguments": piece}}]))
    return events(*chunks, delta(reply.finish), {"choices": [], "usage": usage})


class Server(ThreadingHTTPServer):
    """`respond` maps a request to a reply's text, to Calls, or to a Raw response."""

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

    def play_turns(self, *replies):
        """One for each turn of a conversation. The last is repeated."""
        self.respond = lambda request: replies[min(request.turn, len(replies)) - 1]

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
        elif isinstance(response, Calls):
            response = calling(request, response)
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
