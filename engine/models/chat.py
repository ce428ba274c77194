"""A model behind an OpenAI-compatible server."""

import asyncio
import json
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
from msgspec.structs import replace

from upsolve.data.runs import Plan, Reply, RunConfig
from upsolve.data.text import storable
from upsolve.engine.models import failures
from upsolve.engine.models.base import (
    FatalProviderError,
    ModelRequest,
    RequestFailed,
    RetryableError,
    before_stops,
)
from upsolve.engine.models.providers import Endpoint
from upsolve.engine.models.servers import Server, Servers

MOST_CHARACTERS = 16_000_000

_COUNTS = ("prompt", "completion", "total")
_FAILED_FINISHES = ("", "error", "insufficient_system_resource", "aborted", "abort")


@dataclass(slots=True)
class StreamAccumulator:
    """A reply as it arrives. Servers leave out or retype almost any field."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    refusal: list[str] = field(default_factory=list)
    finish: str = ""
    usage: dict[str, Any] = field(default_factory=dict)
    error: object = None
    size: int = 0

    def add(self, body: Any) -> None:
        choice = (body.get("choices") or [{}])[0]
        self.error = body.get("error") or choice.get("error") or self.error
        if (usage := body.get("usage")) and isinstance(usage, dict):
            self.usage = usage
        self.finish = choice.get("finish_reason") or self.finish
        part = choice.get("delta") or choice.get("message") or {}
        self._keep(self.reasoning, part.get("reasoning_content") or part.get("reasoning"))
        self._keep(self.refusal, part.get("refusal"))
        self._keep(self.text, part.get("content") if part else choice.get("text"))

    def _keep(self, pieces: list[str], content: Any) -> None:
        if isinstance(content, str):
            pieces.append(content)
            self.size += len(content)
            if self.size > MOST_CHARACTERS:
                raise RequestFailed(
                    f"The reply passed {MOST_CHARACTERS:,} characters and was dropped."
                )
        elif isinstance(content, list):
            for part in content:
                self._keep(self.reasoning, part.get("thinking"))
                self._keep(pieces, part.get("text"))

    def reply(self) -> Reply:
        if self.error:
            return failures.outcome_of(None, self.error, {})
        finish, refusal = storable(str(self.finish)), storable("".join(self.refusal))
        if finish in _FAILED_FINISHES:
            raise RetryableError(f"The reply broke off ({finish or 'no finish reason'}).")
        refused = refusal or finish in ("content_filter", "refusal")
        return Reply(
            text=storable("".join(self.text)),
            reasoning=storable("".join(self.reasoning)),
            finish=finish,
            final=f"The model refused. {refusal}".strip() if refused else "",
            input_tokens=_count(self.usage.get("prompt_tokens")),
            output_tokens=_output_tokens(self.usage),
            usage=json.dumps(self.usage) if self.usage else "",
        )


class ChatModel:
    def __init__(self, endpoint: Endpoint, settings: RunConfig, plan: Plan) -> None:
        self._key, self._settings, self._timeout_s = endpoint.api_key, settings, plan.timeout
        self._endpoint = endpoint
        self._route = "/completions" if settings.completions else "/chat/completions"
        self._first, self._repair = (
            _body(endpoint, settings, plan.stream, temperature)
            for temperature in (settings.temperature, settings.repair_temperature)
        )
        if settings.repair_temperature is None:
            self._repair = self._first
        self._servers = Servers([endpoint.base_url, *plan.replicas], endpoint.api_key)

    async def close(self) -> None:
        for server in self._servers.all:
            await server.close()

    async def reply(self, request: ModelRequest) -> Reply:
        started = time.monotonic()
        try:
            reply = await self._from_any_server(request)
        except (RequestFailed, FatalProviderError) as error:
            error.args = (self._without_key(str(error), shortest=4)[:600] + self._hint(error),)
            error.__cause__ = error.__context__ = None  # they hold the server's own words
            raise
        if self._settings.completions:  # a server may take fewer stops than there are, or none
            kept = before_stops(reply.text, self._settings.stop)
            reply = reply if kept == reply.text else replace(reply, text=kept, finish="stop")
        return replace(
            reply,
            text=self._without_key(reply.text),
            reasoning=self._without_key(reply.reasoning),
            finish=self._without_key(reply.finish),
            final=self._without_key(reply.final, shortest=4)[:600],
            usage=self._without_key(reply.usage),
            seconds=round(time.monotonic() - started, 3),
        )

    def _hint(self, error: Exception) -> str:
        endpoint = self._endpoint
        if isinstance(error, failures.BadKey) and not self._key:
            return f" None was sent: give --api-key, or set {endpoint.provider.key_variable}."
        if isinstance(error, failures.NotFound) and not urlsplit(endpoint.base_url).path.strip("/"):
            return " Most servers' --base-url ends in /v1."
        return ""

    async def _from_any_server(self, request: ModelRequest) -> Reply:
        """A server that fails before any text has come costs no retry while others are left."""
        tried: list[Server] = []
        answered: RetryableError | None = None
        while True:
            tried.append(server := self._servers.pick(tried))
            try:
                reply = await self._request(server, request)
            except RetryableError as error:
                server.failed()
                answered = answered if error.unreachable else error
                begun = request.draft.text or request.draft.reasoning
                if begun or error.wait_s or len(tried) == len(self._servers.all):
                    raise answered or error from None
            else:
                server.failures = 0
                return reply

    async def _request(self, server: Server, request: ModelRequest) -> Reply:
        received = StreamAccumulator()
        request.draft.text, request.draft.reasoning = received.text, received.reasoning
        try:
            with server.client() as client:
                # The client's own timeout is per read, and keep-alive comments reset it.
                async with asyncio.timeout(self._timeout_s):
                    await self._listen(client, request, received)
        except openai.APIStatusError as error:
            return failures.outcome_of(error.status_code, error.body, error.response.headers)
        except (openai.APIConnectionError, httpx2.HTTPError, TimeoutError) as error:
            if not received.finish:  # otherwise the reply is whole, and only its usage is lost
                cause = error.__cause__ or error
                if isinstance(error, TimeoutError):
                    raise RetryableError(f"No whole reply within {self._timeout_s:g} s.") from error
                raise RetryableError(
                    f"The connection to {server.url} failed ({cause}).",
                    unreachable=isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout),
                ) from error
        except openai.APIError as error:
            return failures.outcome_of(None, error.body or error.message, {})
        except (ValueError, AttributeError, TypeError, LookupError, RecursionError) as error:
            if not (
                received.finish and isinstance(error, json.JSONDecodeError)
            ):  # a cut usage event
                raise RetryableError(
                    f"The server's answer is not a completion ({error})."
                ) from error
        return received.reply()

    async def _listen(
        self, client: openai.AsyncOpenAI, request: ModelRequest, received: StreamAccumulator
    ) -> None:
        body = self._first if request.attempt == 1 else self._repair
        if self._settings.completions:
            body = body | {"prompt": request.as_text(self._settings)}
        else:
            body = body | {"messages": request.as_chat(self._settings)}
        # Plain dictionaries: building the library's typed objects costs more than all the rest.
        stream = await client.post(
            self._route,
            body=body,
            cast_to=object,
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )
        async with stream:
            if "event-stream" not in stream.response.headers.get("content-type", ""):
                whole = await stream.response.aread()
                if not whole.lstrip().startswith((b"data:", b":")):
                    received.add(json.loads(whole))
                    return
            async for chunk in stream:
                request.on_start()
                received.add(chunk)

    def _without_key(self, text: str, shortest: int = 8) -> str:
        """A shorter key is a dummy, such as `x`, which an answer may well hold."""
        return text.replace(self._key, "[key]") if len(self._key) >= shortest else text


def _body(
    endpoint: Endpoint, settings: RunConfig, stream: bool, temperature: float | None
) -> dict[str, Any]:
    provider = endpoint.provider
    usage = {"include_usage": True} if stream and provider.takes_stream_options else None
    body = {
        "model": endpoint.model,
        "temperature": temperature,
        "top_p": settings.top_p,
        "max_tokens" if settings.completions else provider.token_limit: settings.max_tokens,
        "reasoning_effort": settings.reasoning_effort or None,
        "stop": settings.stop[: provider.most_stops] or None,
        "stream": stream or None,
        "stream_options": usage,
    }
    return {name: it for name, it in (body | settings.extra_body).items() if it is not None}


def _output_tokens(usage: dict[str, Any]) -> int | None:
    """Some providers leave reasoning out of `completion_tokens`, but bill it in the total."""
    taken, made, total = (_count(usage.get(f"{it}_tokens")) for it in _COUNTS)
    return max(made or 0, total - taken) if total and taken is not None else made


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**40 else None
