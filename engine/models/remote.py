"""A model behind a server, in any API: failover, time limits, errors and redaction."""

import contextlib
import json
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx2
from msgspec.structs import replace

from upsolve.data.config import ExecutionOptions, RunConfig
from upsolve.data.messages import ProviderBlock, assistant
from upsolve.data.nesting import MAX_DEPTH, is_too_deep
from upsolve.data.runs import Reply
from upsolve.engine.models import failures
from upsolve.engine.models.base import (
    FatalProviderError,
    ModelRequest,
    Rejected,
    RequestFailed,
    RetryableError,
    before_stops,
)
from upsolve.engine.models.budget import output_cap
from upsolve.engine.models.chat import ChatTranslator
from upsolve.engine.models.libraries import Library
from upsolve.engine.models.limits import AnswerTooLarge
from upsolve.engine.models.messages import MessagesTranslator
from upsolve.engine.models.providers import Endpoint
from upsolve.engine.models.redaction import redact_error, redact_message, redact_reply
from upsolve.engine.models.responses import ResponsesTranslator
from upsolve.engine.models.servers import Server, Servers
from upsolve.engine.models.timeouts import RequestTimeout, time_limits
from upsolve.engine.models.translation import ReplyReader, Translator

_TRANSLATORS: dict[str, type[Translator]] = {
    "chat": ChatTranslator,
    "responses": ResponsesTranslator,
    "messages": MessagesTranslator,
}
_TOO_DEEP = f"its JSON is nested more than {MAX_DEPTH} levels deep"


class _ConnectionLost(RetryableError):
    """The answer broke off. The events that came before the break can still be used."""


class RemoteModel:
    def __init__(self, endpoint: Endpoint, config: RunConfig, execution: ExecutionOptions) -> None:
        self._key, self._config, self._execution = endpoint.api_key, config, execution
        self._endpoint = endpoint
        self.translator = _TRANSLATORS[config.api](endpoint, config)
        self.library = Library(config.api)
        urls = [endpoint.base_url, *map(endpoint.provider.url, execution.replicas)]
        self._servers = Servers(urls, endpoint.api_key, self.library)
        self.first_server = self._servers.all[0]

    async def close(self) -> None:
        for server in self._servers.all:
            await server.close()

    async def reply(self, request: ModelRequest) -> Reply:
        started = time.monotonic()
        with self.redacting_errors():
            reply = self._cleaned(await self._from_any_server(request))
        return replace(reply, seconds=round(time.monotonic() - started, 3))

    def read(self, request: ModelRequest, status: int | None, body: object) -> Reply:
        """The reply in a whole response, such as a batch's row. It raises as `reply` does."""
        reader = self.translator.reader(request)
        with self.redacting_errors(), self.translating_errors(self.first_server):
            if status != 200:
                error = self._error(status or failures.implied_status(body), body, {})
                if isinstance(error, failures.UnreadableCall):
                    return self._cleaned(error.reply)
                raise error
            reader.add(body)
            return self._cleaned(replace(self._reply_of(reader), server=self.first_server.url))

    def redacted(self, error: str) -> str:
        return redact_error(error, self._key)

    @contextlib.contextmanager
    def redacting_errors(self) -> Iterator[None]:
        try:
            yield
        except (RequestFailed, FatalProviderError) as error:
            error.args = (_shortened(self.redacted(str(error))) + self._hint(error),)
            error.__cause__ = error.__context__ = None  # they hold the server's own words
            raise

    @contextlib.contextmanager
    def translating_errors(self, server: Server) -> Iterator[None]:
        """Turn the library's errors, and those of a malformed answer, into ours."""
        library = self.library.module
        try:
            yield
        except library.APIStatusError as error:
            status = error.status_code if error.status_code != 200 else None  # inside a stream
            raise self._error(status, error.body, error.response.headers) from None
        except RequestTimeout as error:
            raise _ConnectionLost(str(error), timed_out=True) from error
        except (library.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError) as error:
            if isinstance(cause := error.__cause__ or error, AnswerTooLarge):
                raise cause from None
            raise _ConnectionLost(
                f"The connection to {server.url} failed ({cause}).",
                unreachable=_never_connected(error),
            ) from error
        except library.APIError as error:
            raise self._error(None, error.body or error.message, {}) from None
        except (ValueError, AttributeError, TypeError, LookupError, RecursionError) as error:
            kind = _ConnectionLost if isinstance(error, json.JSONDecodeError) else RetryableError
            raise kind(f"The server's answer cannot be read ({error}).") from error

    def _error(self, status: int | None, body: object, headers: Mapping[str, str]) -> Exception:
        api = self._config.api
        body = _TOO_DEEP if is_too_deep(body) else body
        status = status or (None if api == "chat" else failures.implied_status(body))
        return failures.error_for(status, body, headers, output_cap(self._config), api)

    def _cleaned(self, reply: Reply) -> Reply:
        config, key, message, finish = self._config, self._key, reply.message, reply.finish
        # A base model's server may take fewer stops than there are, and Responses takes none.
        cuts = config.completions or (config.api == "responses" and not message.tool_calls)
        if cuts and (text := before_stops(reply.text, config.stop)) != reply.text:
            message, finish = assistant(text, reply.reasoning), "stop"
        return replace(
            reply,
            message=redact_message(message, key),
            finish=redact_reply(finish, key),
            final=redact_error(reply.final, key)[:600],
            usage=redact_reply(reply.usage, key),
        )

    def _hint(self, error: Exception) -> str:
        endpoint, api = self._endpoint, self._config.api
        if isinstance(error, failures.BadKey) and not self._key:
            return f" None was sent: give --api-key, or set {endpoint.provider.key_variable}."
        if not isinstance(error, failures.NotFound):
            return ""
        if not urlsplit(endpoint.base_url).path.strip("/"):
            return " Most servers' --base-url ends in /v1."
        return "" if api == "chat" else f" If the server lacks the {api} API, give --api chat."

    async def _from_any_server(self, request: ModelRequest) -> Reply:
        """Try each server in turn. A failure before any text has come costs no retry."""
        tried: list[Server] = []
        answered: RetryableError | None = None
        adapted = False
        while True:
            tried.append(server := self._servers.pick(tried))
            try:
                reply = await self._request(server, request)
            except failures.UnreadableCall as error:
                return replace(error.reply, server=server.url)
            except Rejected as rejection:
                if adapted or not (adapted := self.translator.adapts_to(rejection)):
                    raise
                tried.pop()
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
        reader = self.translator.reader(request)
        body = self.translator.body(request, stream=self._execution.stream)
        try:
            with self.translating_errors(server), server.client() as client:
                async with time_limits(self._execution, request.partial):
                    await self._receive(client, body, request, reader)
        except _ConnectionLost:
            if not reader.finish:  # otherwise the reply is whole, and only its usage is lost
                raise
        with self.translating_errors(server):
            return self._reply_of(reader)

    def _reply_of(self, reader: ReplyReader) -> Reply:
        if reader.error:
            raise self._error(None, reader.error, {})
        reply = reader.reply()
        blocks = [part.block for part in reply.message.parts if isinstance(part, ProviderBlock)]
        if is_too_deep([reader.usage, *blocks]):
            raise RetryableError(f"The server's answer cannot be read ({_TOO_DEEP}).")
        return reply

    async def _receive(
        self, client: Any, body: dict[str, Any], request: ModelRequest, reader: ReplyReader
    ) -> None:
        # Plain dictionaries: building the library's typed objects costs more than all the rest.
        stream = await client.post(
            self.library.prefix + self.translator.route,
            body=body,
            cast_to=object,
            stream=True,
            stream_cls=self.library.module.AsyncStream[object],
        )
        async with stream:
            if "event-stream" not in stream.response.headers.get("content-type", ""):
                whole = await stream.response.aread()
                if not whole.lstrip().startswith((b"data:", b"event:", b":")):
                    reader.add(json.loads(whole))
                    return
            async for event in stream:
                request.on_start()
                reader.add(event)


def _shortened(message: str) -> str:
    """The end is kept, since advice follows the server's words."""
    return message if len(message) <= 800 else f"{message[:550]} ... {message[-200:]}"


def _never_connected(error: BaseException | None) -> bool:
    """The libraries report any lost connection as a ConnectTimeout, so aiohttp's error decides."""
    never = False
    while error:
        if isinstance(error, aiohttp.ClientError):
            return isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
        never |= isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
        error = error.__cause__
    return never
