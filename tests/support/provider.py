"""A loopback provider with all three APIs and both batch APIs.

It checks what it is sent against the libraries' types and the providers' rules, and notes each
breach in `complaints`.
"""

import datetime
import email
import hashlib
import itertools
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import wire
from library_types import fits, named, valid
from wire import Fails, Says

APIS = {"/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "messages"}
_REQUESTS = {
    "chat": "openai.types.chat.completion_create_params:CompletionCreateParams",
    "responses": "openai.types.responses.response_create_params:ResponseCreateParams",
    "messages": "anthropic.types.message_create_params:MessageCreateParams",
}
_PAGE = 2  # so that a search has to turn pages


@dataclass
class Asked:
    api: str
    body: dict
    headers: dict
    batch: bool = False

    @property
    def items(self):
        return self.body["input" if self.api == "responses" else "messages"]

    @property
    def text(self):
        return json.dumps(self.items)

    @property
    def problem(self):
        return re.search(r"<(\w+)>", self.text)[1]

    @property
    def turn(self):
        """Counted from the replies that it holds, so dropping a turn lowers it."""
        ours = [
            item.get("role") == "assistant" or item.get("type") in ("reasoning", "function_call")
            for item in self.items
        ]
        return sum(now and not before for before, now in itertools.pairwise(ours)) + 1

    def seal(self, items=None):
        """Thinking is bound to all that came before it."""
        before = [self.body.get("system"), self.body.get("tools"), self.items[:items]]
        return hashlib.sha256(json.dumps(before, sort_keys=True).encode()).hexdigest()

    @property
    def seals(self):
        """Each one that came back, with the number of items before it."""
        found = (re.findall(r"\b[0-9a-f]{64}\b", json.dumps(item)) for item in self.items)
        return [(seal, position) for position, seals in enumerate(found) for seal in seals]


@dataclass
class StoredBatch:
    id: str
    rows: dict  # by custom_id
    fields: dict = field(default_factory=dict)
    results: dict | None = None  # once it has ended
    ending: str = "completed"
    created_at: float = field(default_factory=time.time)


class Provider(ThreadingHTTPServer):
    """`respond` maps what was Asked to text, Says or Fails. In a batch, None is a row not run.

    `on(event)` is called before and after each step of a batch, and may return a Fails.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.asked, self.complaints, self.batches, self.files = [], [], [], {}
        self.respond, self.on = lambda asked: "No code.", lambda event: None
        self.holds = False  # whether batches stay in progress
        self.most_rows = 50_000  # for a batch to be taken
        self.lock = threading.RLock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def play_turns(self, *replies):
        self.respond = lambda asked: replies[min(asked.turn, len(replies)) - 1]

    def reply_with(self, *replies):
        left = list(replies)
        self.respond = lambda asked: left.pop(0) if len(left) > 1 else left[0]

    def check(self, asked):
        body = asked.body
        if asked.api == "chat":  # that field is DeepSeek's
            messages = [{k: m[k] for k in m if k != "reasoning_content"} for m in asked.items]
            body = body | {"messages": messages}
        rules = {
            "fits the library's types": fits(body, named(_REQUESTS[asked.api])),
            "is not stored": asked.api != "responses" or body.get("store") is False,
            "has its thinking intact": all(seal == asked.seal(n) for seal, n in asked.seals),
            "is not streamed in a batch": not (asked.batch and body.get("stream")),
            "answers each call": all(
                asked.text.count(f'"{id}"') % 2 == 0
                for id in re.findall(r'"(call_\d\w+)"', asked.text)
            ),
        }
        self.complaints += [(rule, body) for rule, holds in rules.items() if not holds]
        self.asked.append(asked)

    def answer(self, asked):
        """A status, a whole body, and how its stream is to break off."""
        with self.lock:
            reply = self.respond(asked)
        if reply is None:
            return None
        if isinstance(reply, Fails):
            return reply.status, wire.error_body(asked.api, reply), ""
        reply = Says(reply) if isinstance(reply, str) else reply
        return 200, wire.whole(asked.api, reply, asked.seal(), asked.turn), reply.cut

    def add_batch(self, api, rows, headers, **fields):
        ids = [id for id, _ in rows]
        if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]{1,64}", id) for id in ids):
            self.complaints.append(("has valid ids", ids))
        rows = {id: Asked(api, body, headers, batch=True) for id, body in rows}
        self.batches.append(batch := StoredBatch(f"batch_{len(self.batches)}", rows, fields))
        if len(rows) > self.most_rows:
            batch.results, batch.ending = {}, "failed"
        for asked in rows.values() if batch.results is None else ():
            self.check(asked)
        return batch

    def end(self, batch, ending="completed"):
        if batch.results is None:
            results = {id: self.answer(asked) for id, asked in reversed(batch.rows.items())}
            expired = ending == "completed" and None in results.values()
            batch.results, batch.ending = results, "expired" if expired else ending

    def handle_error(self, request, client_address):
        pass  # clients are killed on purpose

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        url = urlsplit(self.path)
        self.query, self.is_anthropic = dict(parse_qsl(url.query)), "/messages" in url.path
        self.content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.lower_headers = {name.lower(): value for name, value in self.headers.items()}
        if api := APIS.get(url.path):
            self.live(api)
            return
        match self.command, *url.path.replace("/messages", "").split("/")[2:]:
            case "POST", "files":
                self.step("upload", self.upload)
            case "DELETE", "files", id:
                self.send(200, {"deleted": bool(self.server.files.pop(id))})
            case "POST", "batches":
                self.step("create", self.create)
            case "GET", "batches":
                self.step("list", self.listed)
            case "GET", "batches", id:
                self.step("look", self.look, id)
            case "POST", "batches", id, "cancel":
                self.step("cancel", self.cancel, id)
            case ("GET", "batches", id, "results") | ("GET", "files", id, "content"):
                self.step("download", self.download, id)

    do_GET = do_DELETE = do_POST

    def live(self, api):
        self.server.check(asked := Asked(api, json.loads(self.content), self.lower_headers))
        status, body, cut = self.server.answer(asked)
        if status == 200 and asked.body.get("stream"):
            self.send(200, wire.stream(api, body, cut), "text/event-stream")
        else:
            self.send(status, body)

    def step(self, name, work, *arguments):
        with self.server.lock:
            if not (answer := self.server.on(f"before {name}")):
                answer = work(*arguments)
                answer = self.server.on(f"after {name}") or answer
        if isinstance(answer, Fails):
            api = "messages" if self.is_anthropic else "chat"
            self.send(answer.status, wire.error_body(api, answer))
        else:
            self.send(200, answer)

    def send(self, status, body, kind="application/json"):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def upload(self):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        parts = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in email.message_from_bytes(head + self.content).get_payload()
        }
        assert parts["purpose"] == b"batch"
        self.server.files[id := f"file-{time.monotonic_ns()}"] = parts["file"]
        return {"id": id}

    def create(self):
        body, headers = json.loads(self.content), self.lower_headers
        if self.is_anthropic:
            if len(body["requests"]) > self.server.most_rows:
                return Fails(413, "Request exceeds the maximum size")
            rows = [(row["custom_id"], row["params"]) for row in body["requests"]]
            return self.shown(self.server.add_batch("messages", rows, headers))
        lines = list(map(json.loads, self.server.files[body["input_file_id"]].splitlines()))
        is_sound = all((row["method"], row["url"]) == ("POST", body["endpoint"]) for row in lines)
        if not (is_sound and fits(body, named("openai.types:BatchCreateParams"))):
            self.server.complaints.append(("is a valid batch", body))
        rows = [(row["custom_id"], row["body"]) for row in lines]
        return self.shown(self.server.add_batch(APIS[body["endpoint"]], rows, headers, **body))

    def listed(self):
        newest = self.server.batches[::-1]
        if after := self.query.get("after_id" if self.is_anthropic else "after"):
            newest = newest[newest.index(self.batch(after)) + 1 :]
        size = min(_PAGE, int(self.query["limit"]))
        return {"data": list(map(self.shown, newest[:size])), "has_more": len(newest) > size}

    def batch(self, id):
        return next((batch for batch in self.server.batches if batch.id == id), None)

    def look(self, id):
        if not (batch := self.batch(id)):
            return Fails(404, "No such batch.")
        if not self.server.holds:
            self.server.end(batch)
        return self.shown(batch)

    def cancel(self, id):
        self.server.end(batch := self.batch(id), "cancelled")
        return self.shown(batch)

    def shown(self, batch):
        statuses = [result and result[0] for result in (batch.results or {}).values()]
        good, is_over = statuses.count(200), batch.results is not None
        if self.is_anthropic:
            counts = {"succeeded": good, "errored": len(statuses) - good, "canceled": 0}
            counts |= {"expired": 0, "processing": len(batch.rows) - len(statuses)}
            at = datetime.datetime.fromtimestamp(batch.created_at, datetime.UTC).isoformat()
            body = {"id": batch.id, "type": "message_batch", "created_at": at, "expires_at": at}
            body["processing_status"] = "ended" if is_over else "in_progress"
            results = f"{self.server.url}/messages/batches/{batch.id}/results"
            body |= {"request_counts": counts, "results_url": results if is_over else None}
            return valid("anthropic.types.messages:MessageBatch", body)
        body = {"id": batch.id, "object": "batch", "created_at": int(batch.created_at)}
        body["status"] = batch.ending if is_over else "in_progress"
        bad = len(statuses) - good
        body["request_counts"] = {"completed": good, "failed": bad, "total": len(batch.rows)}
        body["output_file_id"] = f"{batch.id}.output" if good else None
        body["error_file_id"] = f"{batch.id}.errors" if bad else None
        if batch.ending == "failed":
            body["errors"] = {"data": [{"code": "token_limit_exceeded", "message": "Too much."}]}
        return valid("openai.types:Batch", body | batch.fields)

    def download(self, name):
        id, _, file = name.partition(".")
        batch, lines = self.batch(id), []
        for row, result in batch.results.items():
            status, body, _ = result or (None, None, None)
            if self.is_anthropic:
                kind = "canceled" if batch.ending == "cancelled" else "expired"
                outcome = {"type": "errored", "error": body} if result else {"type": kind}
                outcome = {"type": "succeeded", "message": body} if status == 200 else outcome
                model = "anthropic.types.messages:MessageBatchIndividualResponse"
                lines.append(valid(model, {"custom_id": row, "result": outcome}))
            elif (status == 200) == (file == "output"):
                response = result and {"status_code": status, "body": body}
                error = None if result else {"code": f"batch_{batch.ending}", "message": "Not run."}
                lines.append({"custom_id": row, "response": response, "error": error})
        return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)

    def log_message(self, *_):
        pass
