"""OpenAI's and Anthropic's batch APIs. The rows' bodies are those of live requests."""

import contextlib
import datetime
import io
import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection, Iterator
from enum import Enum, auto
from typing import IO, Any, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

import httpx2
import msgspec

from upsolve.data.batches import Batch
from upsolve.data.text import one_line, storable
from upsolve.engine.models.base import FatalProviderError, ModelRequest, RequestFailed
from upsolve.engine.models.failures import NotFound
from upsolve.engine.models.limits import DOWNLOAD, MAX_JSON_BYTES, AnswerTooLarge
from upsolve.engine.models.remote import RemoteModel

_TIMEOUT = httpx2.Timeout(600, connect=30)  # for each read or write
_CHUNK_BYTES = 2**18
_CLOCK_SLACK_S = 86_400  # by which our clock may be ahead of the provider's
_PAGE = 100
_NOT_RUN = {
    "expired": "The batch expired before this request was run.",
    "cancelled": "The batch was cancelled before this request was run.",
}
_TOO_MUCH = re.compile(r"(token|request)_limit_exceeded|maximum_requests|too.(large|many)")


class RemoteBatch(NamedTuple):
    """What the provider says of a batch."""

    id: str
    state: str
    is_over: bool
    finished: int
    results: tuple[str, ...] = ()  # where its rows can be downloaded
    failure: str = ""  # why none of it was run

    @property
    def is_too_much(self) -> bool:
        """Whether it failed for its size, or since the account's queue is full."""
        return bool(_TOO_MUCH.search(self.failure.lower()))

    @property
    def why_missing(self) -> str:
        if self.failure:
            return f"The provider refused the batch ({self.failure})."
        return _NOT_RUN.get(self.state, "The batch ended with no readable result for this request.")


class RowResult(NamedTuple):
    token: str
    position: int
    status: int | None
    body: object
    not_run: str = ""  # why the provider did not run the request, if it did not


class Search(Enum):
    ABSENT = auto()
    UNDECIDED = auto()  # a batch that may be the one sought is still running


class BatchApi(ABC):
    """Calls raise the errors that live requests do, and are never repeated here."""

    max_rows: int
    max_bytes: int
    _path: str

    def __init__(self, model: RemoteModel) -> None:
        self._model = model

    def line(self, token: str, position: int, request: ModelRequest) -> bytes:
        body = self._model.translator.body(request, stream=False)
        return msgspec.json.encode({"custom_id": f"{token}-{position}", **self._row(body)}) + b"\n"

    def results(self, file: IO[bytes]) -> Iterator[RowResult]:
        """The rows of a download. A line that is too long or cannot be read is left out."""
        file.seek(0)
        while line := file.readline(MAX_JSON_BYTES):
            if not line.endswith(b"\n"):  # `download` ends every line, so this one is too long
                while line and not line.endswith(b"\n"):
                    line = file.readline(_CHUNK_BYTES)
                continue
            try:
                row = json.loads(line)
                token, _, position = row["custom_id"].rpartition("-")
                result = RowResult(token, int(position), *self._outcome(row))
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                continue
            yield result

    @abstractmethod
    async def prepare(self, batch: Batch, rows: IO[bytes]) -> str:
        """Do what costs nothing to repeat, and return the batch's `reference`."""

    @abstractmethod
    async def create(self, batch: Batch, rows: IO[bytes]) -> RemoteBatch: ...

    @abstractmethod
    async def find(self, batch: Batch, known: Collection[str]) -> RemoteBatch | Search:
        """Look for a batch whose creation was never confirmed. It is none of the `known` ids."""

    async def get(self, id: str) -> RemoteBatch:
        return await self._call("get", f"{self._path}/{quote(id, safe='')}")

    async def cancel(self, id: str) -> RemoteBatch:
        return await self._call("post", f"{self._path}/{quote(id, safe='')}/cancel")

    async def download(self, remote: RemoteBatch, file: IO[bytes]) -> None:
        file.seek(0)
        file.truncate()
        for place in remote.results:
            async with self._reading(place) as chunks:
                async for chunk in chunks:
                    file.write(chunk)
            file.write(b"\n")

    @abstractmethod
    async def clean_up(self, batch: Batch) -> None:
        """Delete the uploaded prompts. Results stay until they expire, as they were paid for."""

    @abstractmethod
    def _row(self, body: dict[str, Any]) -> dict[str, Any]: ...

    @abstractmethod
    def _outcome(self, row: dict[str, Any]) -> tuple[int | None, object, str]: ...

    @abstractmethod
    def _remote(self, body: dict[str, Any]) -> RemoteBatch: ...

    @contextlib.contextmanager
    def _client(self) -> Iterator[Any]:
        model, server = self._model, self._model.first_server
        with model.redacting_errors(), model.translating_errors(server), server.client() as client:
            yield client

    async def _call(self, method: str, path: str, **more: Any) -> RemoteBatch:
        with self._client() as client:
            options = {"timeout": _TIMEOUT, "headers": more.pop("headers", {})}
            body = await getattr(client, method)(path, cast_to=object, options=options, **more)
            remote = self._remote(body)
            state, failure = (self._model.redacted(text) for text in (remote.state, remote.failure))
            return remote._replace(state=one_line(state), failure=storable(one_line(failure))[:600])

    async def _page(self, **params: object) -> dict[str, Any]:
        with self._client() as client:
            options = {"timeout": _TIMEOUT, "params": params}
            page = await client.get(self._path, cast_to=object, options=options)
            return {"data": list(page["data"]), "has_more": page.get("has_more")}

    async def _listed(self, batch: Batch, cursor: str) -> AsyncIterator[dict[str, Any]]:
        """The account's batches, newest first, back to well before this one was submitted."""
        after: dict[str, str] = {}
        while entries := (page := await self._page(limit=_PAGE, **after))["data"]:
            for entry in entries:
                yield entry
            is_older = _seconds(entries[-1]["created_at"]) < batch.created_at - _CLOCK_SLACK_S
            if is_older or not page["has_more"]:
                return
            after = {cursor: entries[-1]["id"]}

    @contextlib.asynccontextmanager
    async def _reading(self, place: str) -> AsyncIterator[AsyncIterator[bytes]]:
        with self._client() as client:
            options = {"timeout": _TIMEOUT, "headers": {"Accept": DOWNLOAD}}
            response = await client.get(
                place, cast_to=httpx2.Response, stream=True, options=options
            )
            async with contextlib.aclosing(response):
                yield response.aiter_bytes()


class OpenAIBatches(BatchApi):
    """A batch's reference is its uploaded file."""

    max_rows, max_bytes, _path = 50_000, 195_000_000, "/batches"

    @property
    def _endpoint(self) -> str:
        return f"/v1{self._model.translator.route}"

    async def prepare(self, batch: Batch, rows: IO[bytes]) -> str:
        rows.seek(0)
        with self._client() as client:
            uploaded = await client.post(
                "/files",
                body={"purpose": "batch"},
                files=[("file", (f"upsolve-{batch.token}.jsonl", rows, "application/jsonl"))],
                cast_to=object,
                options={"timeout": _TIMEOUT, "headers": {"Content-Type": "multipart/form-data"}},
            )
            return str(uploaded["id"])

    async def create(self, batch: Batch, rows: IO[bytes]) -> RemoteBatch:
        body = {
            "input_file_id": batch.reference,
            "endpoint": self._endpoint,
            "completion_window": "24h",
            "metadata": {"upsolve": batch.token},
        }
        return await self._call("post", self._path, body=body)

    async def find(self, batch: Batch, known: Collection[str]) -> RemoteBatch | Search:
        with self._model.translating_errors(self._model.first_server):
            async for entry in self._listed(batch, "after"):
                token = (entry.get("metadata") or {}).get("upsolve")
                if token == batch.token or entry.get("input_file_id") == batch.reference:
                    return await self.get(entry["id"])
        return Search.ABSENT

    async def clean_up(self, batch: Batch) -> None:
        if batch.reference:
            with contextlib.suppress(RequestFailed, FatalProviderError), self._client() as client:
                path = f"/files/{quote(batch.reference, safe='')}"
                await client.delete(path, cast_to=object, options={"timeout": 10})

    def _row(self, body: dict[str, Any]) -> dict[str, Any]:
        return {"method": "POST", "url": self._endpoint, "body": body}

    def _outcome(self, row: dict[str, Any]) -> tuple[int | None, object, str]:
        response, error = row.get("response") or {}, row.get("error")
        if response.get("body") and (not error or response.get("status_code") != 200):
            return response.get("status_code", 200), response["body"], ""
        code = error.get("code") if isinstance(error, dict) else None
        return None, error, _NOT_RUN.get(str(code).removeprefix("batch_"), "")

    def _remote(self, body: dict[str, Any]) -> RemoteBatch:
        state, counts = str(body["status"]), body.get("request_counts") or {}
        files = filter(None, (body.get("output_file_id"), body.get("error_file_id")))
        errors = (body.get("errors") or {}).get("data") or [{"code": "no reason was given"}]
        cause = ": ".join(filter(None, (errors[0].get("code"), errors[0].get("message"))))
        return RemoteBatch(
            id=str(body["id"]),
            state=state,
            is_over=state in ("completed", "failed", "expired", "cancelled"),
            finished=int(counts.get("completed") or 0) + int(counts.get("failed") or 0),
            results=tuple(f"/files/{quote(id, safe='')}/content" for id in files),
            failure=cause if state == "failed" else "",
        )


class AnthropicBatches(BatchApi):
    """Its batches carry no metadata, so one is known as ours only by its rows, once it has ended.

    A batch's reference is the account's newest batch before it. That needs no clocks to agree.
    """

    max_rows, max_bytes, _path = 100_000, 250_000_000, "/v1/messages/batches"

    def __init__(self, model: RemoteModel) -> None:
        super().__init__(model)
        self._tokens: dict[str, str] = {}  # by id, of the ended batches that were looked into

    async def prepare(self, batch: Batch, rows: IO[bytes]) -> str:
        with contextlib.suppress(RequestFailed, FatalProviderError, LookupError):
            return str((await self._page(limit=1))["data"][0]["id"])
        return ""

    async def create(self, batch: Batch, rows: IO[bytes]) -> RemoteBatch:
        head, tail, size = b'{"requests":[', b"]}", rows.seek(0, io.SEEK_END) - 1

        async def content() -> AsyncIterator[bytes]:  # so that the rows are never all in memory
            yield head
            rows.seek(0)
            while chunk := rows.read(min(_CHUNK_BYTES, size - rows.tell())):
                yield chunk.replace(b"\n", b",")
            yield tail

        length = len(head) + size + len(tail)
        headers = {"Content-Type": "application/json", "Content-Length": str(length)}
        return await self._call("post", self._path, content=content(), headers=headers)

    async def find(self, batch: Batch, known: Collection[str]) -> RemoteBatch | Search:
        result = Search.ABSENT
        with self._model.translating_errors(self._model.first_server):
            async for entry in self._listed(batch, "after_id"):
                if entry["id"] == batch.reference:
                    break
                if entry["id"] in known or sum(entry["request_counts"].values()) != batch.requests:
                    continue
                if not (remote := await self.get(entry["id"])).is_over:
                    result = Search.UNDECIDED
                elif await self._token_of(remote) == batch.token:
                    return remote
        return result

    async def _token_of(self, remote: RemoteBatch) -> str:
        if remote.id not in self._tokens:
            first = bytearray()
            with contextlib.suppress(NotFound):  # its results have expired
                async with self._reading(remote.results[0]) as chunks:
                    async for chunk in chunks:
                        first += (chunk := chunk if first else chunk.lstrip())
                        if b"\n" in chunk:
                            break
                        if len(first) > MAX_JSON_BYTES:
                            raise AnswerTooLarge(MAX_JSON_BYTES)
            # A broken line raises: if our batch were taken for another's, it would be bought twice.
            row = json.loads(first.partition(b"\n")[0]) if first else {"custom_id": ""}
            self._tokens[remote.id] = row["custom_id"].rpartition("-")[0]
        return self._tokens[remote.id]

    async def clean_up(self, batch: Batch) -> None:
        """The prompts cannot be deleted apart from the results."""

    def _row(self, body: dict[str, Any]) -> dict[str, Any]:
        return {"params": body}

    def _outcome(self, row: dict[str, Any]) -> tuple[int | None, object, str]:
        result = row["result"]
        if (kind := result["type"]) == "succeeded":
            return 200, result["message"], ""
        not_run = _NOT_RUN.get("cancelled" if kind == "canceled" else kind, "")
        return None, result.get("error") or kind, not_run

    def _remote(self, body: dict[str, Any]) -> RemoteBatch:
        id, state, counts = str(body["id"]), body["processing_status"], body["request_counts"]
        return RemoteBatch(
            id=id,
            state=str(state),
            is_over=state == "ended",
            finished=int(sum(counts.values()) - counts.get("processing", 0)),
            results=(self._results_at(id, body.get("results_url")),),
        )

    def _results_at(self, id: str, url: str | None) -> str:
        """The key goes to no host but the one that it was given for, such as a proxy."""
        ours = self._model.first_server.url
        if url and urlsplit(url := urljoin(ours, url))[:2] == urlsplit(ours)[:2]:
            return url
        return f"{self._path}/{quote(id, safe='')}/results"


def batch_api(model: RemoteModel, api: str) -> BatchApi:
    return AnthropicBatches(model) if api == "messages" else OpenAIBatches(model)


def _seconds(created_at: str | float) -> float:
    if isinstance(created_at, str):
        return datetime.datetime.fromisoformat(created_at).timestamp()
    return float(created_at)
