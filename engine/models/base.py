"""What the loop asks of a model, and the ways in which that can fail."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

from upsolve.data.problems import Problem
from upsolve.data.runs import Reply, RunConfig

TOO_LONG = "context"  # the finish of a reply that could not be made, for lack of room


@dataclass(slots=True)
class PartialReply:
    """The pieces of a reply so far, for whoever follows it."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ModelRequest:
    problem: Problem
    sample: int
    messages: tuple[str, ...]  # the user's and the model's by turns, the user's first and last
    draft: PartialReply = field(default_factory=PartialReply)
    on_start: Callable[[], None] = lambda: None  # the server has begun to answer
    dropped: int = 0  # the oldest attempts, left out to fit the context

    @property
    def attempt(self) -> int:
        return len(self.messages) // 2 + 1 + self.dropped

    @property
    def can_drop(self) -> bool:
        return len(self.messages) > 1

    def without_oldest(self, attempts: int = 1) -> "ModelRequest":
        messages = self.messages[0], *self.messages[1 + 2 * attempts :]
        return replace(self, messages=messages, dropped=self.dropped + attempts)

    def temperature(self, settings: RunConfig) -> float | None:
        if self.attempt > 1 and settings.repair_temperature is not None:
            return settings.repair_temperature
        return settings.temperature

    def as_chat(self, settings: RunConfig) -> list[dict[str, str]]:
        chat = [
            {"role": "assistant" if turn % 2 else "user", "content": text}
            for turn, text in enumerate(self.messages)
        ]
        return [{"role": "system", "content": settings.system}, *chat] if settings.system else chat

    def as_text(self, settings: RunConfig) -> str:
        """For a base model. It ends with the prompt, so every attempt continues the same text."""
        prompt, parts = self.messages[0], [settings.system] if settings.system else []
        # A closing tag is put back, or the model learns to run on into feedback of its own.
        closing = next((stop for stop in settings.stop if not stop[0].isspace()), "")
        for reply, feedback in zip(self.messages[1::2], self.messages[2::2], strict=True):
            parts += [prompt + reply + closing, feedback]
        return "\n\n".join([*parts, prompt])


def before_stops(text: str, stops: Iterable[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=None)]


class Model(Protocol):
    async def reply(self, request: ModelRequest) -> Reply: ...

    async def close(self) -> None: ...


class RequestFailed(Exception):
    """This sample gets the fault API."""


class RetryableError(RequestFailed):
    """Trying again may help."""

    def __init__(
        self, message: str, wait_s: float = 0.0, *, unreachable: bool = False, crowded: bool = False
    ) -> None:
        super().__init__(message)
        self.wait_s = wait_s
        self.unreachable = unreachable
        self.crowded = crowded  # fewer requests at once would help


class FatalProviderError(Exception):
    """Every request would fail like this one, so the run stops."""
