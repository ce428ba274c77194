"""Limits how long one request may be silent, and how long it may take in all."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator

from upsolve.data.config import ExecutionOptions
from upsolve.engine.models.base import PartialReply


class RequestTimeout(TimeoutError):
    pass


@contextlib.asynccontextmanager
async def time_limits(execution: ExecutionOptions, partial: PartialReply) -> AsyncIterator[None]:
    """An HTTP client's own timeout will not do, since keep-alive comments reset it."""
    loop, idle_s, whole_s = asyncio.get_running_loop(), execution.idle_timeout, execution.timeout
    partial.heard_at = time.monotonic()
    deadline = partial.heard_at + (whole_s or math.inf)
    timer: asyncio.TimerHandle

    def check() -> None:  # cheaper than moving a timer for each token
        nonlocal timer
        if (left_s := min(deadline, partial.heard_at + idle_s) - time.monotonic()) > 0:
            timer = loop.call_later(left_s, check)
        else:
            timeout.reschedule(loop.time())

    timer = loop.call_later(min(idle_s, whole_s or math.inf), check)
    try:
        async with asyncio.timeout(None) as timeout:
            yield
    except TimeoutError as error:
        if time.monotonic() >= deadline:
            raise RequestTimeout(f"No whole reply within {whole_s:g} s (--timeout).") from error
        raise RequestTimeout(f"The server was silent for {idle_s:g} s (--idle-timeout).") from error
    finally:
        timer.cancel()
