"""The interface of a model's back end, and its errors."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Protocol

from upsolve.data.config import RunConfig
from upsolve.data.messages import Message, Tool, ToolCall, assistant
from upsolve.data.problems import Problem
from upsolve.data.runs import TOO_LONG, Discard, Reply, Shortening
from upsolve.data.text import storable
from upsolve.engine.models.redaction import redact_partial
from upsolve.engine.models.shortening import shortened, shorter


@dataclass(slots=True)
class PartialCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


@dataclass(slots=True)
class PartialReply:
    """The pieces of a reply received so far, for live display and to count if it breaks off."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[PartialCall] = field(default_factory=list)
    key: str = field(default="", repr=False)  # the server may be echoing it
    input_tokens: int | None = None
    output_tokens: int | None = None
    heard_at: float = 0.0  # when it last grew, by the monotonic clock
    draft: Message | None = None  # as much as has been stored for viewers

    @property
    def begun(self) -> bool:
        tokens = self.input_tokens or self.output_tokens
        return bool(tokens or self.text or self.reasoning or self.calls)

    def clear(self) -> None:
        self.text, self.reasoning, self.calls = [], [], []
        self.input_tokens = self.output_tokens = None

    def redacted(self) -> Message:
        """What has come so far, fit to be stored."""

        def clean(pieces: list[str]) -> str:
            return redact_partial(storable("".join(pieces)), self.key)

        calls = (ToolCall("", clean([call.name]), clean(call.arguments)) for call in self.calls)
        return Message(
            "assistant", (*assistant(clean(self.text), clean(self.reasoning)).parts, *calls)
        )


@dataclass(frozen=True, slots=True)
class ModelRequest:
    problem: Problem
    sample: int
    conversation: tuple[Message, ...]  # all of it; `messages` is what to send
    partial: PartialReply = field(default_factory=PartialReply)
    on_start: Callable[[], None] = lambda: None  # the server has begun to answer
    on_discard: Callable[[Discard], object] = lambda _: None
    tools: tuple[Tool, ...] = ()
    shortening: Shortening = field(default_factory=Shortening)
    is_dialogue: bool = False  # its sample may take several turns, so prompts are worth caching

    @property
    def messages(self) -> tuple[Message, ...]:
        if self.shortening.turns or self.shortening.outputs:
            return shortened(self.conversation, self.shortening)
        return self.conversation

    @property
    def turn(self) -> int:
        return sum(message.role == "assistant" for message in self.conversation) + 1

    def shorter(self) -> "ModelRequest | None":
        """The request to try if this one does not fit the context."""
        shortening = shorter(self.conversation, self.shortening)
        return shortening and replace(self, shortening=shortening)

    def temperature(self, config: RunConfig) -> float | None:
        if self.turn > 1 and config.repair_temperature is not None:
            return config.repair_temperature
        return config.temperature


def before_stops(text: str, stops: Iterable[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=None)]


class Model(Protocol):
    """A back end. It translates one request; retries, throttle and budget are `ModelClient`'s."""

    async def reply(self, request: ModelRequest) -> Reply: ...

    async def close(self) -> None: ...


class RequestFailed(Exception):
    """A request failed for good, so its sample gets the fault API."""


class RetryableError(RequestFailed):
    """A request failed, but trying again may help."""

    def __init__(
        self,
        message: str,
        wait_s: float = 0.0,
        *,
        unreachable: bool = False,
        rate_limited: bool = False,
        timed_out: bool = False,
    ) -> None:
        super().__init__(message)
        self.wait_s = wait_s
        self.unreachable = unreachable
        self.rate_limited = rate_limited  # fewer requests at once would help
        self.timed_out = timed_out


class Cause(Enum):
    """Why a request was rejected. The value words it, around what the server said."""

    TOO_LONG = "The prompt does not fit ({})."
    CAP = (
        "The context has no room for both the prompt and the cap ({}). Lower --max-tokens, or"
        " serve the model with a longer context."
    )
    ALLOWANCE = (
        "The request is larger than the account may send ({}). Lower --max-tokens, or raise the"
        " account's rate limit."
    )
    CUT_OFF = "The reply ran into the cap, and the server sent none of it ({})."
    BLOCKED = "The prompt was blocked ({})."
    UNKNOWN = "The provider refused the request ({})."


class Rejected(RequestFailed):
    """The server would not take this request, and may take others. That costs nothing."""

    def __init__(self, cause: Cause, said: str) -> None:
        super().__init__(cause.value.format(said))
        self.cause = cause

    @property
    def outcome(self) -> Reply | None:
        """What stands for the model's reply, once other prompts show that the settings work."""
        finishes = {Cause.TOO_LONG: TOO_LONG, Cause.BLOCKED: "content_filter"}
        if self.cause is Cause.CUT_OFF:
            return Reply(assistant(""), "length", input_tokens=0, output_tokens=0)
        if finish := finishes.get(self.cause):
            return Reply(assistant(""), finish, str(self), input_tokens=0, output_tokens=0)
        return None


class FatalProviderError(Exception):
    """Every request would fail like this one, so the run stops."""
