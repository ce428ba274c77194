"""What the loop asks of a model, and the ways in which that can fail."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from upsolve.data.problems import Problem
from upsolve.data.runs import Reply


@dataclass(slots=True)
class Draft:
    """The pieces of a reply so far, for whoever follows it."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Question:
    problem: Problem
    sample: int
    messages: tuple[str, ...]  # the user's and the model's by turns, the user's first and last
    draft: Draft = field(default_factory=Draft)
    on_start: Callable[[], None] = lambda: None  # the server has begun to answer

    @property
    def attempt(self) -> int:
        return len(self.messages) // 2 + 1


class Model(Protocol):
    async def reply(self, question: Question) -> Reply: ...

    async def close(self) -> None: ...


class NoReply(Exception):
    """This sample gets the fault API."""


class Transient(NoReply):
    """Trying again may help."""

    def __init__(self, message: str, wait_s: float = 0.0, *, unreachable: bool = False) -> None:
        super().__init__(message)
        self.wait_s = wait_s
        self.unreachable = unreachable


class Refused(Exception):
    """Every request would fail like this one, so the run stops."""
