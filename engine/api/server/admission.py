"""Queues requests for the workers, and sheds those that would wait too long."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator

from prometheus_client import CollectorRegistry, Gauge
from starlette.exceptions import HTTPException

BUSY = 504  # the only status after which verl's client tries again

_MAX_HELD_BYTES = 1 << 30


def _busy(why: str) -> HTTPException:
    return HTTPException(BUSY, f"The server is busy: {why}. Try again.", {"Retry-After": "1"})


class Admission:
    def __init__(self, workers: int, max_queue: int, registry: CollectorRegistry) -> None:
        self._free, self._max_queue = asyncio.Semaphore(workers), max_queue
        self._queued = self._held_bytes = 0
        self._running = Gauge("upsolve_running", "Requests being judged.", registry=registry)
        Gauge("upsolve_workers", "Judge workers.", registry=registry).set(workers)
        queued = Gauge("upsolve_queued", "Requests waiting for a worker.", registry=registry)
        queued.set_function(lambda: self._queued)

    @contextlib.contextmanager
    def holding(self, size: int) -> Iterator[None]:
        """Count a body's bytes for as long as its request lasts."""
        if self._held_bytes and self._held_bytes + size > _MAX_HELD_BYTES:
            raise _busy("the waiting requests are too large")
        self._held_bytes += size
        try:
            yield
        finally:
            self._held_bytes -= size

    @contextlib.asynccontextmanager
    async def turn(self, max_wait_s: float) -> AsyncIterator[None]:
        if self._free.locked() and self._queued >= self._max_queue:
            raise _busy(f"{self._queued} requests are waiting")
        self._queued += 1
        try:
            async with asyncio.timeout(max_wait_s):
                await self._free.acquire()
        except TimeoutError:
            raise _busy(f"no worker was free within {max_wait_s:g} s") from None
        finally:
            self._queued -= 1
        try:
            with self._running.track_inprogress():
                yield
        finally:
            self._free.release()
