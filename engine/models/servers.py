"""The servers of one model, and the connections to each."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from upsolve.engine.models.libraries import Client, Library

_MAX_BACKOFF_S = 30


class Server:
    def __init__(self, url: str, key: str, library: Library) -> None:
        self.url, self._key, self._library = url, key, library
        self.in_flight = self.failures = 0
        self._retry_at = 0.0
        self._client: Client | None = None

    @property
    def backing_off(self) -> bool:
        """Whether to avoid this server. After a failure it waits, then gets one trial request."""
        return self.failures > 0 and (self.in_flight > 0 or time.monotonic() < self._retry_at)

    def failed(self) -> None:
        self.failures += 1
        self._retry_at = time.monotonic() + min(_MAX_BACKOFF_S, self.failures**2)

    @contextmanager
    def client(self) -> Iterator[Client]:
        self._client = self._client or self._library.client(self.url, self._key)
        self.in_flight += 1
        try:
            yield self._client
        finally:
            self.in_flight -= 1

    async def close(self) -> None:
        if self._client:
            await self._client.close()


class Servers:
    def __init__(self, urls: Sequence[str], key: str, library: Library) -> None:
        self.all = [Server(url, key, library) for url in urls]

    def pick(self, tried: Collection[Server]) -> Server:
        """Pick the least busy working server. Ties take turns."""
        left = (server for server in self.all if server not in tried)
        best = min(left, key=lambda server: (server.backing_off, server.in_flight))
        self.all.remove(best)
        self.all.append(best)
        return best
