"""What a back end for one API does: it writes a request's body, and reads the reply."""

import json
import time
from abc import ABC, abstractmethod
from typing import Any

from upsolve.data.config import RunConfig
from upsolve.data.messages import Message
from upsolve.data.runs import Reply
from upsolve.data.text import storable
from upsolve.engine.models.base import ModelRequest, Rejected, RequestFailed
from upsolve.engine.models.finishes import checked
from upsolve.engine.models.providers import Endpoint

MAX_REPLY_CHARS = 16_000_000
NO_ANSWER = "(no answer)"  # in place of an empty reply, which servers refuse to get back


class ReplyReader(ABC):
    """Takes the events of a stream, or a whole reply as one event."""

    def __init__(self, request: ModelRequest) -> None:
        self.finish = ""
        self.error: object = None
        self.usage: dict[str, Any] = {}
        self._request, self._partial = request, request.partial
        self._size = 0

    @abstractmethod
    def add(self, body: Any) -> None: ...

    @abstractmethod
    def reply(self) -> Reply:
        """Raises if what came is not a whole reply."""

    def _checked_reply(self, message: Message, refusal: str) -> Reply:
        reply = Reply(
            message,
            finish=storable(str(self.finish)),
            input_tokens=self._partial.input_tokens,
            output_tokens=self._partial.output_tokens,
            usage=json.dumps(self.usage) if self.usage else "",
        )
        return checked(reply, storable(refusal))

    def _append(self, pieces: list[str], content: Any) -> None:
        if content and isinstance(content, str):
            pieces.append(content)
            self._size += len(content)
            self._partial.heard_at = time.monotonic()
            if self._size > MAX_REPLY_CHARS:
                raise RequestFailed(
                    f"The reply passed {MAX_REPLY_CHARS:,} characters and was dropped."
                )


class Translator(ABC):
    """Live requests and the rows of batches both go through this."""

    route: str  # after the base URL

    def __init__(self, endpoint: Endpoint, config: RunConfig) -> None:
        self._endpoint, self._config = endpoint, config

    def body(self, request: ModelRequest, *, stream: bool) -> dict[str, Any]:
        body = {
            "model": self._endpoint.model,
            "temperature": request.temperature(self._config),
            "top_p": self._config.top_p,
            "stream": stream or None,
            **self._fields(request, stream),
            **self._config.extra_body,
        }
        return {name: value for name, value in body.items() if value is not None}

    @abstractmethod
    def _fields(self, request: ModelRequest, stream: bool) -> dict[str, Any]:
        """The fields that are particular to this API. A field that is None is not sent."""

    @abstractmethod
    def reader(self, request: ModelRequest) -> ReplyReader: ...

    def adapts_to(self, rejection: Rejected) -> bool:
        """Change a default that the server refused. Return whether to ask again."""
        return False


def token_count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**40 else None
