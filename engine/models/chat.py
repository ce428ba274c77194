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

from upsolve.data.config import (
    ExecutionOptions,
    RunConfig,
)
from upsolve.data.messages import assistant
from upsolve.data.runs import Reply
from upsolve.data.text import storable
from upsolve.engine.models import failures
from upsolve.engine.models.base import (
    FatalProviderError,
    ModelRequest,
    RequestFailed,
    RetryableError,
    before_stops,
)
from upsolve.engine.models.chat_format import chat_messages, completion_prompt
from upsolve.engine.models.providers import Endpoint
from upsolve.engine.models.redaction import redact_error, redact_reply
from upsolve.engine.models.servers import Server, Servers

MAX_REPLY_CHARS = 16_000_000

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
        self._append(self.reasoning, part.get("reasoning_content") or part.get("reasoning"))
        self._append(self.refusal, part.get("refusal"))
        self._append(self.text, part.get("content") if part else choice.get("text"))

    def _append(self, pieces: list[str], content: Any) -> None:
        if isinstance(content, str):
            pieces.append(content)
            self.size += len(content)
            if self.size > MAX_REPLY_CHARS:
                raise RequestFailed(
                    f"The reply passed {MAX_REPLY_CHARS:,} characters and was dropped."
                )
        elif isinstance(content, list):
            for part in content:
                self._append(self.reasoning, part.get("thinking"))
                self._append(pieces, part.get("text"))

    def reply(self) -> Reply:
        if self.error:
            return failures.outcome_of(None, self.error, {})
        finish, refusal = storable(str(self.finish)), storable("".join(self.refusal))
        if finish in _FAILED_FINISHES:
            raise RetryableError(f"The reply broke off ({finish or 'no finish reason'}).")
        refused = refusal or finish in ("content_filter", "refusal")
        return Reply(
            assistant(storable("".join(self.text)), storable("".join(self.reasoning))),
            finish=finish,
            final=f"The model refused. {refusal}".strip() if refused else "",
            input_tokens=_count(self.usage.get("prompt_tokens")),
            output_tokens=_output_tokens(self.usage),
            usage=json.dumps(self.usage) if self.usage else "",
        )


class ChatModel:
    def __init__(self, endpoint: Endpoint, config: RunConfig, execution: ExecutionOptions) -> None:
        self._key, self._config, self._timeout_s = endpoint.api_key, config, execution.timeout
        self._endpoint = endpoint
        self._route = "/completions" if config.completions else "/chat/completions"
        self._first, self._repair = (
            _body(endpoint, config, execution.stream, temperature)
            for temperature in (config.temperature, config.repair_temperature)
        )
        if config.repair_temperature is None:
            self._repair = self._first
        self._servers = Servers([endpoint.base_url, *execution.replicas], endpoint.api_key)

    async def close(self) -> None:
        for server in self._servers.all:
            await server.close()

    async def reply(self, request: ModelRequest) -> Reply:
        started = time.monotonic()
        try:
            reply = await self._from_any_server(request)
        except (RequestFailed, FatalProviderError) as error:
            error.args = (redact_error(str(error), self._key)[:600] + self._hint(error),)
            error.__cause__ = error.__context__ = None  # they hold the server's own words
            raise
        key, text, finish = self._key, reply.text, reply.finish
        if self._config.completions:  # a server may take fewer stops than there are, or none
            text = before_stops(text, self._config.stop)
            finish = finish if text == reply.text else "stop"
        return replace(
            reply,
            message=assistant(redact_reply(text, key), redact_reply(reply.reasoning, key)),
            finish=redact_reply(finish, key),
            final=redact_error(reply.final, key)[:600],
            usage=redact_reply(reply.usage, key),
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
        """Try each server in turn. A failure before any text has come costs no retry."""
        tried: list[Server] = []
        answered: RetryableError | None = None
        while True:
            tried.append(server := self._servers.pick(tried))
            try:
                reply = await self._request(server, request)
            except RetryableError as error:
                server.failed()
                answered = answered if error.unreachable else error
                begun = request.partial.text or request.partial.reasoning
                if begun or error.wait_s or len(tried) == len(self._servers.all):
                    raise answered or error from None
            else:
                server.failures = 0
                return replace(reply, server=server.url)

    async def _request(self, server: Server, request: ModelRequest) -> Reply:
        received = StreamAccumulator()
        request.partial.text, request.partial.reasoning = received.text, received.reasoning
        request.partial.key = self._key
        try:
            with server.client() as client:
                # The client's own timeout is per read, and keep-alive comments reset it.
                async with asyncio.timeout(self._timeout_s):
                    await self._receive(client, request, received)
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
            only_usage_cut_off = received.finish and isinstance(error, json.JSONDecodeError)
            if not only_usage_cut_off:
                raise RetryableError(
                    f"The server's answer is not a completion ({error})."
                ) from error
        return received.reply()

    async def _receive(
        self, client: openai.AsyncOpenAI, request: ModelRequest, received: StreamAccumulator
    ) -> None:
        body = self._first if request.turn == 1 else self._repair
        if self._config.completions:
            body = body | {"prompt": completion_prompt(request.messages, self._config)}
        else:
            body = body | {"messages": chat_messages(request.messages, self._config)}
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


def _body(
    endpoint: Endpoint, config: RunConfig, stream: bool, temperature: float | None
) -> dict[str, Any]:
    provider = endpoint.provider
    usage = {"include_usage": True} if stream and provider.takes_stream_options else None
    body: dict[str, Any] = {
        "model": endpoint.model,
        "temperature": temperature,
        "top_p": config.top_p,
        "max_tokens" if config.completions else provider.token_limit: config.max_tokens,
        "reasoning_effort": config.reasoning_effort or None,
        "stop": config.stop[: provider.max_stops] or None,
        "stream": stream or None,
        "stream_options": usage,
    }
    body |= config.extra_body
    return {name: value for name, value in body.items() if value is not None}


def _output_tokens(usage: dict[str, Any]) -> int | None:
    """Count output tokens. Some providers bill reasoning only in `total_tokens`."""
    prompt, output, total = (_count(usage.get(f"{kind}_tokens")) for kind in _COUNTS)
    return max(output or 0, total - prompt) if total and prompt is not None else output


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**40 else None
