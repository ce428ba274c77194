"""Gets a reply in spite of a provider's bad moments."""

import asyncio
import contextlib
import math
import time
from dataclasses import replace

import msgspec
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    wait_random_exponential,
)

from upsolve.data.runs import Reply
from upsolve.engine.models.base import TOO_LONG, Model, Question, Refused, Transient
from upsolve.engine.models.budget import Hold, Meter

_HEAD_START_S = 2.0
_TRIES_TO_FIND_THE_SERVER = 3
_FAILURES_IN_A_ROW = 20

_jitter = wait_random_exponential(multiplier=0.5, max=30)


class Withdrawn(Exception):
    """The run is pausing or stopping, and this request was not under way."""


class Throttle:
    """How many requests a provider will take: halved by a 429, and raised again by each reply."""

    def __init__(self, most: float) -> None:
        self.most = self.limit = most
        self.not_before = 0.0
        self.round = 0  # the requests of one round were sent together, and fail together

    def lower(self, round: int, in_flight: int, wait_s: float) -> None:
        self.not_before = max(self.not_before, time.monotonic() + wait_s)
        if round == self.round:
            self.round += 1
            self.limit = max(1.0, min(self.limit, in_flight) / 2)

    def rise(self) -> None:
        self.limit = min(self.most, self.limit + max(1 / self.limit, 0.1))


class Asker:
    def __init__(
        self, model: Model, retries: int, concurrency: float = math.inf, meter: Meter | None = None
    ) -> None:
        self.model = model
        self.halted = asyncio.Event()
        self.paused = False
        self.in_flight = 0
        self.trouble = ""
        self.throttle = Throttle(concurrency)
        self._retries, self._meter = retries, meter
        self._first_sent = False
        self._answering = asyncio.Event()
        self._line = asyncio.Lock()
        self._landed = asyncio.Event()
        self._replies = self._failures = 0

    async def ask(self, question: Question) -> Reply:
        # The first request goes alone, to find a bad key or parameter once rather than 256 times.
        if self._first_sent and not self._answering.is_set():
            await _wait(self._answering, _HEAD_START_S)
        self._first_sent = True
        question = replace(question, on_start=self._answering.set)
        while (reply := await self._persist(question)).finish == TOO_LONG and question.can_drop:
            question = question.without_oldest()
        return msgspec.structs.replace(reply, dropped=question.dropped)

    async def _persist(self, question: Question) -> Reply:
        left, replies = self._retries, self._replies

        def exhausted(state: RetryCallState) -> bool:
            nonlocal left, replies
            # A 429 while others are being answered only means that it was not this one's turn.
            if not (left and _error(state).crowded and self._replies > replies):
                left -= 1
            replies = self._replies
            return left < 0

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Transient),
            stop=exhausted,
            wait=self._pause,
            sleep=lambda seconds: _wait(self.halted, seconds),
            reraise=True,
        )
        try:
            return await retrying(self._try, question)
        except Transient as error:
            self._failures += 1
            if self._failures >= _FAILURES_IN_A_ROW:
                raise Refused(f"{self._failures} samples in a row got no reply. {error}") from error
            raise

    async def _try(self, question: Question) -> Reply:
        hold = await self._admit(question)
        round, reply = self.throttle.round, None
        self.in_flight += 1
        try:
            reply = await self.model.reply(question)
        except Transient as error:
            if error.crowded:
                self.throttle.lower(round, self.in_flight, error.wait_s)
            raise
        except Refused:
            self.halted.set()
            self._answering.set()
            raise
        finally:
            self.in_flight -= 1
            self._landed.set()
            if self._meter and hold:
                self._meter.settle(hold, question, reply)
        self._answering.set()
        self.throttle.rise()
        self._replies += 1
        self._failures, self.trouble = 0, ""
        return reply

    async def _admit(self, question: Question) -> Hold | None:
        """Wait in line until the provider and the budget both have room."""
        async with self._line:
            while not (self.halted.is_set() or self.paused):
                if (wait_s := self.throttle.not_before - time.monotonic()) > 0:
                    await _wait(self.halted, wait_s)
                elif self.in_flight + 1 > self.throttle.limit:
                    await _next(self._landed)
                elif not self._meter:
                    return None
                elif hold := self._meter.hold(question):
                    return hold
                else:
                    await _next(self._meter.budget.settled)
        raise Withdrawn

    def _pause(self, state: RetryCallState) -> float:
        error = _error(state)
        never_there = error.unreachable and not self._answering.is_set()
        if never_there and state.attempt_number >= _TRIES_TO_FIND_THE_SERVER:
            raise Refused(f"{error} Is the server running?")
        self.trouble = str(error)
        return error.wait_s + _jitter(state)


def _error(state: RetryCallState) -> Transient:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, Transient)
    return error


async def _next(event: asyncio.Event) -> None:
    event.clear()
    await event.wait()


async def _wait(event: asyncio.Event, most_s: float) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), most_s)
