"""The servers of one model, and the connections to each."""

import functools
import os
import ssl
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import httpx2
import openai

from upsolve.engine.models.providers import PROVIDERS

# A client rescans all its connections at every request, so small ones cost less than one big one.
_CONNECTIONS = 16
_MAX_BACKOFF_S = 30


class Server:
    def __init__(self, url: str, key: str) -> None:
        self.url, self._key = url, key
        self.in_flight = self.failures = 0
        self._retry_at = 0.0
        self._clients: list[openai.AsyncOpenAI] = []
        self._free: list[openai.AsyncOpenAI] = []  # each client once for each spare connection

    @property
    def backing_off(self) -> bool:
        """Whether to avoid this server. After a failure it waits, then gets one trial request."""
        return self.failures > 0 and (self.in_flight > 0 or time.monotonic() < self._retry_at)

    def failed(self) -> None:
        self.failures += 1
        self._retry_at = time.monotonic() + min(_MAX_BACKOFF_S, self.failures**2)

    @contextmanager
    def client(self) -> Iterator[openai.AsyncOpenAI]:
        if not self._free:
            self._clients.append(_client(self.url, self._key))
            self._free = self._clients[-1:] * _CONNECTIONS
        client = self._free.pop()
        self.in_flight += 1
        try:
            yield client
        finally:
            self.in_flight -= 1
            self._free.append(client)

    async def close(self) -> None:
        for client in self._clients:
            await client.close()


class Servers:
    def __init__(self, urls: Sequence[str], key: str) -> None:
        self.all = [Server(url, key) for url in urls]

    def pick(self, tried: Collection[Server]) -> Server:
        """Pick the least busy working server. Ties take turns."""
        left = (server for server in self.all if server not in tried)
        best = min(left, key=lambda server: (server.backing_off, server.in_flight))
        self.all.remove(best)
        self.all.append(best)
        return best


@functools.cache
def _tls() -> ssl.SSLContext:
    """Return one shared TLS context, since loading certificates is most of a client's cost."""
    return httpx2.create_ssl_context()


def _client(url: str, key: str) -> openai.AsyncOpenAI:
    key = key or "EMPTY"
    headers: dict[str, Any] = {}
    if url != PROVIDERS["openai"].base_url:
        # The library would send what is in its own variables to any host.
        lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
        names = ["OpenAI-Organization", "OpenAI-Project", *custom]
        headers = {name: openai.omit for name in names if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {key}"
    limits = httpx2.Limits(max_connections=_CONNECTIONS, max_keepalive_connections=_CONNECTIONS)
    return openai.AsyncOpenAI(
        api_key=key,
        base_url=url,
        default_headers=headers,
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=30),
        http_client=openai.DefaultAsyncHttpxClient(limits=limits, verify=_tls()),
    )
