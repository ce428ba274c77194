"""A model behind an OpenAI-compatible server."""

import json
import time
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
from upsolve.data.runs import UNREADABLE_CALL, Reply
from upsolve.engine.models import failures
from upsolve.engine.models.base import (
    FatalProviderError,
    ModelRequest,
    RequestFailed,
    RetryableError,
    before_stops,
)
from upsolve.engine.models.budget import output_cap
from upsolve.engine.models.chat_format import chat_messages, chat_tools, completion_prompt
from upsolve.engine.models.chat_stream import ChatStream
from upsolve.engine.models.providers import Endpoint
from upsolve.engine.models.redaction import redact_error, redact_message, redact_reply
from upsolve.engine.models.servers import Server, Servers
from upsolve.engine.models.timeouts import RequestTimeout, time_limits


class ChatModel:
    def __init__(self, endpoint: Endpoint, config: RunConfig, execution: ExecutionOptions) -> None:
        self._key, self._config, self._execution = endpoint.api_key, config, execution
        self._endpoint = endpoint
        self._route = "/completions" if config.completions else "/chat/completions"
        self._first, self._repair = (
            _body(endpoint, config, execution.stream, temperature)
            for temperature in (config.temperature, config.repair_temperature)
        )
        if config.repair_temperature is None:
            self._repair = self._first
        self._servers = Servers(
            [endpoint.base_url, *map(endpoint.provider.url, execution.replicas)], endpoint.api_key
        )

    async def close(self) -> None:
        for server in self._servers.all:
            await server.close()

    async def reply(self, request: ModelRequest) -> Reply:
        started = time.monotonic()
        try:
            reply = await self._from_any_server(request)
        except (RequestFailed, FatalProviderError) as error:
            error.args = (_shortened(redact_error(str(error), self._key)) + self._hint(error),)
            error.__cause__ = error.__context__ = None  # they hold the server's own words
            raise
        key, message, finish = self._key, reply.message, reply.finish
        # A server may take fewer stops than there are, or none.
        if (
            self._config.completions
            and (text := before_stops(reply.text, self._config.stop)) != reply.text
        ):
            message, finish = assistant(text, reply.reasoning), "stop"
        return replace(
            reply,
            message=redact_message(message, key),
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
            except failures.UnreadableCall as error:
                reply = Reply(
                    assistant(error.text), UNREADABLE_CALL, input_tokens=0, output_tokens=0
                )
                return replace(reply, server=server.url)
            except RetryableError as error:
                server.failed()
                answered = answered if error.unreachable else error
                billed = request.partial.begun or error.timed_out
                if billed or error.wait_s or len(tried) == len(self._servers.all):
                    raise answered or error from None
            else:
                server.failures = 0
                return replace(reply, server=server.url)

    async def _request(self, server: Server, request: ModelRequest) -> Reply:
        request.partial.clear()
        request.partial.key = self._key
        received, cap = ChatStream(request), output_cap(self._config)
        try:
            with server.client() as client:
                async with time_limits(self._execution, request.partial):
                    await self._receive(client, request, received)
        except openai.APIStatusError as error:
            headers = error.response.headers
            raise failures.error_for(error.status_code, error.body, headers, cap) from None
        except (openai.APIConnectionError, httpx2.HTTPError, RequestTimeout) as error:
            if not received.finish:  # otherwise the reply is whole, and only its usage is lost
                cause = error.__cause__ or error
                if isinstance(error, RequestTimeout):
                    raise RetryableError(str(error), timed_out=True) from error
                raise RetryableError(
                    f"The connection to {server.url} failed ({cause}).",
                    unreachable=isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout),
                ) from error
        except openai.APIError as error:
            raise failures.error_for(None, error.body or error.message, {}, cap) from None
        except (ValueError, AttributeError, TypeError, LookupError, RecursionError) as error:
            only_usage_cut_off = received.finish and isinstance(error, json.JSONDecodeError)
            if not only_usage_cut_off:
                raise RetryableError(
                    f"The server's answer is not a completion ({error})."
                ) from error
        if received.error:
            raise failures.error_for(None, received.error, {}, cap)
        return received.reply()

    async def _receive(
        self, client: openai.AsyncOpenAI, request: ModelRequest, received: ChatStream
    ) -> None:
        body = self._first if request.turn == 1 else self._repair
        if self._config.completions:
            body = body | {"prompt": completion_prompt(request.messages, self._config)}
        else:
            body = body | {"messages": chat_messages(request.messages, self._config)}
        if request.tools:
            body["tools"] = chat_tools(request.tools)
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


def _shortened(message: str) -> str:
    """The end is kept, since advice follows the server's words."""
    return message if len(message) <= 800 else f"{message[:550]} ... {message[-200:]}"
