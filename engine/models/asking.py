"""Gets a reply in spite of a provider's bad moments."""

import asyncio
import contextlib
from dataclasses import replace

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    wait_random_exponential,
)

from upsolve.data.runs import Reply
from upsolve.engine.models.base import Model, Question, Refused, Transient

_HEAD_START_S = 2.0
_TRIES_TO_FIND_THE_SERVER = 3
_FAILURES_IN_A_ROW = 20

_jitter = wait_random_exponential(multiplier=0.5, max=30)


class Withdrawn(Exception):
    """The run is stopping, and this request was not under way."""


class Asker:
    def __init__(self, model: Model, retries: int) -> None:
        self.model = model
        self.halted = asyncio.Event()
        self.in_flight = 0
        self.trouble = ""
        self._retries = retries
        self._first_sent = False
        self._answering = asyncio.Event()
        self._failures = 0

    async def ask(self, question: Question) -> Reply:
        # The first request goes alone, to find a bad key or parameter once rather than 256 times.
        if self._first_sent and not self._answering.is_set():
            await _wait(self._answering, _HEAD_START_S)
        self._first_sent = True
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Transient),
            stop=stop_after_attempt(self._retries + 1),
            wait=self._pause,
            sleep=lambda seconds: _wait(self.halted, seconds),
            reraise=True,
        )
        try:
            return await retrying(self._try, replace(question, on_start=self._answering.set))
        except Transient as error:
            self._failures += 1
            if self._failures >= _FAILURES_IN_A_ROW:
                raise Refused(f"{self._failures} samples in a row got no reply. {error}") from error
            raise

    async def _try(self, question: Question) -> Reply:
        if self.halted.is_set():
            raise Withdrawn
        self.in_flight += 1
        try:
            reply = await self.model.reply(question)
        except Refused:
            self.halted.set()
            self._answering.set()
            raise
        finally:
            self.in_flight -= 1
        self._answering.set()
        self._failures, self.trouble = 0, ""
        return reply

    def _pause(self, state: RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, Transient)
        never_there = error.unreachable and not self._answering.is_set()
        if never_there and state.attempt_number >= _TRIES_TO_FIND_THE_SERVER:
            raise Refused(f"{error} Is the server running?")
        self.trouble = str(error)
        return error.wait_s + _jitter(state)


async def _wait(event: asyncio.Event, most_s: float) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), most_s)
