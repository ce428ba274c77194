"""A model behind an OpenAI-compatible server."""

import asyncio
import json
import os
import time
from dataclasses import dataclass, field
from typing import Any

import httpx2
import openai
from msgspec.structs import replace

from upsolve.data.runs import Plan, Reply, Settings
from upsolve.data.text import storable
from upsolve.engine.models import failures
from upsolve.engine.models.base import NoReply, Question, Refused, Transient
from upsolve.engine.models.providers import PROVIDERS, Endpoint

MOST_CHARACTERS = 16_000_000

_FAILED_FINISHES = ("", "error", "insufficient_system_resource", "aborted", "abort")


@dataclass(slots=True)
class Heard:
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
        self.usage = body.get("usage") or self.usage
        self.finish = choice.get("finish_reason") or self.finish
        part = choice.get("delta") or choice.get("message") or {}
        self._keep(self.reasoning, part.get("reasoning_content") or part.get("reasoning"))
        self._keep(self.refusal, part.get("refusal"))
        self._keep(self.text, part.get("content"))

    def _keep(self, pieces: list[str], content: Any) -> None:
        if isinstance(content, str):
            pieces.append(content)
            self.size += len(content)
            if self.size > MOST_CHARACTERS:
                raise NoReply(f"The reply passed {MOST_CHARACTERS:,} characters and was dropped.")
        elif isinstance(content, list):
            for part in content:
                self._keep(self.reasoning, part.get("thinking"))
                self._keep(pieces, part.get("text"))

    def reply(self) -> Reply:
        if self.error:
            return failures.outcome_of(None, self.error, {})
        finish, refusal = storable(str(self.finish)), storable("".join(self.refusal))
        if finish in _FAILED_FINISHES:
            raise Transient(f"The reply broke off ({finish or 'no finish reason'}).")
        refused = refusal or finish in ("content_filter", "refusal")
        return Reply(
            text=storable("".join(self.text)),
            reasoning=storable("".join(self.reasoning)),
            finish=finish,
            final=f"The model refused. {refusal}".strip() if refused else "",
            input_tokens=_count(self.usage.get("prompt_tokens")),
            output_tokens=_count(self.usage.get("completion_tokens")),
            usage=json.dumps(self.usage) if self.usage else "",
        )


class ChatModel:
    def __init__(self, endpoint: Endpoint, settings: Settings, plan: Plan) -> None:
        self._endpoint, self._plan = endpoint, plan
        sampling = {
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            endpoint.provider.token_limit: settings.max_tokens,
        }
        self._body: dict[str, Any] = {"model": endpoint.model}
        self._body |= {name: value for name, value in sampling.items() if value is not None}
        if plan.stream:
            self._body["stream"] = True
            if endpoint.provider.takes_stream_options:
                self._body["stream_options"] = {"include_usage": True}
        self._client = _client(endpoint, plan.concurrency)

    async def close(self) -> None:
        await self._client.close()

    async def reply(self, question: Question) -> Reply:
        started = time.monotonic()
        try:
            reply = await self._request(question)
        except (NoReply, Refused) as error:
            error.args = (self._without_key(str(error))[:600],)
            raise
        return replace(
            reply,
            text=self._without_key(reply.text),
            reasoning=self._without_key(reply.reasoning),
            final=self._without_key(reply.final)[:600],
            seconds=round(time.monotonic() - started, 3),
        )

    async def _request(self, question: Question) -> Reply:
        heard = Heard()
        question.draft.text, question.draft.reasoning = heard.text, heard.reasoning
        try:
            # The client's own timeout is per read, and keep-alive comments reset it.
            async with asyncio.timeout(self._plan.timeout):
                await self._listen(question, heard)
        except openai.APIStatusError as error:
            return failures.outcome_of(error.status_code, error.body, error.response.headers)
        except (openai.APIConnectionError, httpx2.HTTPError, TimeoutError) as error:
            if not heard.finish:  # otherwise the reply is whole, and only its usage is lost
                cause = error.__cause__ or error
                if isinstance(error, TimeoutError):
                    raise Transient(f"No whole reply within {self._plan.timeout:g} s.") from error
                raise Transient(
                    f"The connection to {self._endpoint.base_url} failed ({cause}).",
                    unreachable=isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout),
                ) from error
        except openai.APIError as error:
            return failures.outcome_of(None, error.body or error.message, {})
        except (ValueError, AttributeError, TypeError, LookupError, RecursionError) as error:
            raise Transient(f"The server's answer is not a completion ({error}).") from error
        return heard.reply()

    async def _listen(self, question: Question, heard: Heard) -> None:
        messages = [
            {"role": "assistant" if turn % 2 else "user", "content": text}
            for turn, text in enumerate(question.messages)
        ]
        # Plain dictionaries: building the library's typed objects costs more than all the rest.
        stream = await self._client.post(
            "/chat/completions",
            body=self._body | {"messages": messages},
            cast_to=object,
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )
        async with stream:
            if "event-stream" not in stream.response.headers.get("content-type", ""):
                whole = await stream.response.aread()
                if not whole.lstrip().startswith((b"data:", b":")):
                    heard.add(json.loads(whole))
                    return
            async for chunk in stream:
                question.on_start()
                heard.add(chunk)

    def _without_key(self, text: str) -> str:
        key = self._endpoint.api_key
        return text.replace(key, "[key]") if len(key) >= 8 else text  # a shorter one is a dummy


def _client(endpoint: Endpoint, connections: int) -> openai.AsyncOpenAI:
    key = endpoint.api_key or "EMPTY"
    headers: dict[str, Any] = {}
    if endpoint.base_url != PROVIDERS["openai"].base_url:
        # The library would send what is in its own variables to any host.
        lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
        names = ["OpenAI-Organization", "OpenAI-Project", *custom]
        headers = {name: openai.omit for name in names if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {key}"
    limits = httpx2.Limits(max_connections=connections, max_keepalive_connections=connections)
    return openai.AsyncOpenAI(
        api_key=key,
        base_url=endpoint.base_url,
        default_headers=headers,
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=30),
        http_client=openai.DefaultAsyncHttpxClient(limits=limits),
    )


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**40 else None
