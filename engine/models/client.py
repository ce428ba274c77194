"""Gets a reply from any back end, with retries, a throttle and the budget."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

import msgspec
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential_jitter,
)

from upsolve.data.runs import Discard, Reply
from upsolve.engine.models.base import (
    Cause,
    FatalProviderError,
    Model,
    ModelRequest,
    Rejected,
    RequestFailed,
    RetryableError,
)
from upsolve.engine.models.budget import BudgetTracker, Reservation
from upsolve.engine.models.pricing import PriceTable, priced
from upsolve.engine.models.streaks import FailureStreak
from upsolve.engine.models.usage import billed_tokens

T = TypeVar("T")

_PROBE_S = 2.0  # the longest that the first request goes alone
_MAX_CONNECT_TRIES = 3
_OUTAGE_S = 15  # for each retry allowed, how long a server that was there may be gone
_RECONNECT_S = 0.5
# Seven of these waits last a little over a minute.
_BACKOFF = wait_exponential_jitter(multiplier=0.5, max=30, jitter=0.5)


class RequestCancelled(Exception):
    """The run is pausing or stopping, and this request was not under way."""


class NotYetScored(RequestFailed):
    """A rejection that is scored only once the model has answered another prompt."""


class Throttle:
    """An adaptive concurrency limit: halved by a 429, and raised again by each reply."""

    def __init__(self, max_limit: float) -> None:
        self.max_limit = self.limit = max_limit
        self.not_before = 0.0
        self.round = 0  # the requests of one round were sent together, and fail together

    def decrease(self, round: int, in_flight: int, wait_s: float) -> None:
        self.not_before = max(self.not_before, time.monotonic() + wait_s)
        if round == self.round:
            self.round += 1
            self.limit = max(1.0, min(self.limit, in_flight) / 2)

    def increase(self) -> None:
        self.limit = min(self.max_limit, self.limit + max(1 / self.limit, 0.1))


class ModelClient:
    def __init__(
        self,
        model: Model,
        retries: int,
        concurrency: float = math.inf,
        tracker: BudgetTracker | None = None,
        streak: FailureStreak | None = None,
        prices: PriceTable | None = None,
    ) -> None:
        self.model = model
        self.halted = asyncio.Event()
        self.in_flight = 0
        self.trouble = ""  # why requests are being tried again
        self.throttle = Throttle(concurrency)
        self.streak = streak or FailureStreak()
        self._unconfirmed: dict[tuple[str, int], Reply] = {}  # by problem and sample
        self._retries, self.tracker, self._prices = retries, tracker, prices
        self._probe_until: float | None = None
        self._reached = False
        self._down_since: float | None = None
        self._answering = asyncio.Event()
        self._queue = asyncio.Lock()
        self._request_ended = asyncio.Event()
        self._replies = 0

    @property
    def probing(self) -> bool:
        """Whether the first request is still alone, which finds a bad key or parameter once."""
        return not self._answering.is_set() and time.monotonic() < (self._probe_until or math.inf)

    def halt(self) -> None:
        """Start no more requests, and end any wait for budget, which a batch may hold for a day."""
        self.halted.set()
        if self.tracker:
            self.tracker.budget.released.set()

    async def ask(self, request: ModelRequest, paused: Callable[[], bool] = bool) -> Reply:
        """Get a reply, dropping old turns if need be. No request starts while `paused()`."""
        if outcome := self.confirmed(request):
            return outcome
        if self._probe_until is None:
            self._probe_until = time.monotonic() + _PROBE_S
        elif self.probing:
            await _wait(self._answering, self._probe_until - time.monotonic())
        request = replace(request, on_start=self._answering.set)
        while True:
            try:
                return await self._with_retries(request, paused)
            except Rejected as rejection:
                outcome_or_shorter = self.after_rejection(request, rejection)
            if isinstance(outcome_or_shorter, Reply):
                return outcome_or_shorter
            request = outcome_or_shorter

    def confirmed(self, request: ModelRequest) -> Reply | None:
        """The outcome of an earlier rejection, if it can now be scored."""
        outcome = self._unconfirmed.pop((request.problem.id, request.sample), None)
        return outcome if self.streak.settings_work else None

    def after_rejection(self, request: ModelRequest, rejection: Rejected) -> ModelRequest | Reply:
        """A shorter request to try, or what stands for the reply. Otherwise it raises."""
        if rejection.cause in (Cause.TOO_LONG, Cause.CAP) and (shorter := request.shorter()):
            return shorter
        return _with_shortening(self._outcome(request, rejection), request)

    def _outcome(self, request: ModelRequest, rejection: Rejected) -> Reply:
        """Score a rejection only if it is the prompt's own. Otherwise raise."""
        self._answering.set()
        outcome = rejection.outcome and priced(rejection.outcome, self._prices)
        if outcome and self.streak.settings_work:
            return outcome
        self.streak.add_rejection(request.problem.id, rejection.cause)
        if self.streak.rejects_all and not self.in_flight:
            raise FatalProviderError(self.streak.explanation(rejection))
        if not outcome:
            raise rejection
        self._unconfirmed[request.problem.id, request.sample] = _with_shortening(outcome, request)
        raise NotYetScored(f"{rejection} It is not scored until another prompt gets a reply.")

    async def _with_retries(self, request: ModelRequest, paused: Callable[[], bool]) -> Reply:
        left, replies = self._retries, self._replies

        def delay(state: RetryCallState) -> float:
            error = self._before_retry(state)
            if self._is_outage(error):
                return _RECONNECT_S
            return error.wait_s + _BACKOFF(state)

        def exhausted(state: RetryCallState) -> bool:
            nonlocal left, replies
            error = _error(state)
            # A 429 while others are being answered only means that it was not this one's turn.
            passed_over = left and error.rate_limited and self._replies > replies
            if not (passed_over or self._is_outage(error)):
                left -= 1
            replies = self._replies
            return left < 0

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(RetryableError),
            stop=exhausted,
            wait=delay,
            sleep=lambda seconds: _wait(self.halted, seconds),
            reraise=True,
        )
        try:
            return await retrying(self._try, request, paused)
        except RetryableError as error:
            self.streak.add_unanswered(request.problem.id)
            if self.streak.answers_none:
                message = (
                    f"{self.streak.samples_without_reply} samples in a row got no reply. {error}"
                )
                raise FatalProviderError(message) from error
            raise

    def _before_retry(self, state: RetryCallState) -> RetryableError:
        """Show the error to viewers. Give up soon on a server that has never been reached."""
        error = _error(state)
        self.trouble = str(error)
        if error.unreachable and not self._reached and state.attempt_number >= _MAX_CONNECT_TRIES:
            raise FatalProviderError(f"{error} Is the server running?")
        return error

    async def _try(self, request: ModelRequest, paused: Callable[[], bool]) -> Reply:
        reservation = await self._admit(request, paused)
        round = self.throttle.round
        self.in_flight += 1
        try:
            reply = await self._billed(request, reservation)
        except RetryableError as error:
            if error.rate_limited:
                self.throttle.decrease(round, self.in_flight, error.wait_s)
            if self._is_outage(error):
                self._note_outage(error)
            elif not error.unreachable:
                self._reached, self._down_since = True, None
            raise
        except FatalProviderError:
            self.halt()
            self._answering.set()
            raise
        finally:
            self.in_flight -= 1
            self._request_ended.set()
        self._answering.set()
        self.throttle.increase()
        self._replies += 1
        self._reached, self._down_since, self.trouble = True, None, ""
        return reply

    async def _billed(self, request: ModelRequest, reservation: Reservation | None) -> Reply:
        """Make one request, and account for what it cost even if it gives no reply."""
        request.partial.clear()
        try:
            reply = await self.model.reply(request)
        except BaseException as error:
            self.record_failure(request, reservation, error)
            raise
        return self.record_reply(request, reservation, reply)

    async def retrying(
        self,
        call: Callable[[], Awaitable[T]],
        *,
        only: Callable[[RetryableError], bool] = lambda _: True,
        least_wait_s: float = 0.0,
    ) -> T:
        """Make a call that asks no model, such as a look at a batch, with the same retries."""

        def delay(state: RetryCallState) -> float:
            error = self._before_retry(state)
            return max(least_wait_s * self._reached, error.wait_s + _BACKOFF(state))

        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda e: isinstance(e, RetryableError) and only(e)),
            stop=stop_after_attempt(self._retries + 1),
            wait=delay,
            reraise=True,
        )

        async def attempt() -> T:
            return await call()

        result: T = await retrying(attempt)
        self._reached, self.trouble = True, ""
        return result

    def record_reply(
        self,
        request: ModelRequest,
        reservation: Reservation | None,
        reply: Reply,
        *,
        batch: bool = False,
    ) -> Reply:
        """Price a reply, and count it against the budget."""
        reply = priced(reply, self._prices, batch=batch)
        if self.tracker and reservation:
            billed = billed_tokens(request, reply)
            self.tracker.record(reservation, billed, whole=True, cost=reply.cost)
        self.streak.end()
        return _with_shortening(reply, request)

    def record_failure(
        self,
        request: ModelRequest,
        reservation: Reservation | None,
        error: BaseException,
        *,
        batch: bool = False,
    ) -> None:
        """Free a failed request's reservation, less what it may have been billed."""
        timed_out = isinstance(error, RetryableError) and error.timed_out
        billed = cost = None
        if request.partial.begun or timed_out:
            billed = billed_tokens(request, None)
            if self._prices:
                cost = self._prices.cost(billed.input, billed.output, batch=batch)
            stopped = isinstance(error, asyncio.CancelledError)
            reason = "The command was stopped at once." if stopped else str(error)
            request.on_discard(Discard(reason, *billed, timed_out, cost))
        if self.tracker and reservation:
            self.tracker.record(reservation, billed, whole=False, cost=cost)

    async def _admit(self, request: ModelRequest, paused: Callable[[], bool]) -> Reservation | None:
        """Wait in turn until the provider and the budget both have room.

        After a streak of rejections, those still in flight show whether any prompt gets through.
        """
        async with self._queue:
            while not (self.halted.is_set() or paused()):
                if (wait_s := self.throttle.not_before - time.monotonic()) > 0:
                    await _wait(self.halted, wait_s)
                elif self.in_flight + 1 > (1 if self.streak.rejects_all else self.throttle.limit):
                    await _next(self._request_ended)
                elif not self.tracker:
                    return None
                elif reservation := self.tracker.reserve(request):
                    return reservation
                else:
                    await _next(self.tracker.budget.released)
        raise RequestCancelled

    def _is_outage(self, error: RetryableError) -> bool:
        """Whether a server that was reached before is down. That costs no request a retry."""
        return error.unreachable and self._reached and self._retries > 0

    def _note_outage(self, error: RetryableError) -> None:
        """Hold back the queue, so that a few requests try to reconnect and not thousands."""
        now = time.monotonic()
        self._down_since = self._down_since or now
        if (down_s := now - self._down_since) > _OUTAGE_S * self._retries:
            message = f"The server has been gone for {down_s:.0f} s. {error}"
            raise FatalProviderError(message) from error
        self.throttle.not_before = max(self.throttle.not_before, now + _RECONNECT_S)


def _with_shortening(reply: Reply, request: ModelRequest) -> Reply:
    turns, outputs, _ = request.shortening
    return msgspec.structs.replace(reply, dropped=turns, shortened=outputs)


def _error(state: RetryCallState) -> RetryableError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, RetryableError)
    return error


async def _next(event: asyncio.Event) -> None:
    event.clear()
    await event.wait()


async def _wait(event: asyncio.Event, timeout_s: float) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), timeout_s)
