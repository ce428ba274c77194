"""Clients of the `openai` and `anthropic` libraries, which send no credential but the one given.

Each library takes a second or two to import, so only the one in use is.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.request import getproxies

import httpx2

from upsolve.engine.models.limits import limit_size
from upsolve.engine.models.providers import PROVIDERS

if TYPE_CHECKING:
    import anthropic
    import openai

Client: TypeAlias = "openai.AsyncOpenAI | anthropic.AsyncAnthropic"


class Library:
    """`openai` or `anthropic`. Their clients, streams and errors have the same names."""

    def __init__(self, api: str) -> None:
        self._name = "anthropic" if api == "messages" else "openai"
        self.module: Any = importlib.import_module(self._name)
        self.prefix = "/v1" if self._name == "anthropic" else ""  # its base URLs leave that out

    def client(self, url: str, key: str) -> Client:
        key, is_anthropic = key or "EMPTY", self._name == "anthropic"
        credentials = {"Authorization": f"Bearer {key}"}
        if is_anthropic:  # the library no longer sends this, which other servers may still read
            credentials["X-Api-Key"] = key
        # aiohttp parses HTTP in C, for a fraction of the CPU, but it cannot use a SOCKS proxy.
        needs_socks = any(proxy.startswith("socks") for proxy in getproxies().values())
        http_client = getattr(
            self.module, "DefaultAsyncHttpxClient" if needs_socks else "DefaultAioHttpClient"
        )(
            limits=httpx2.Limits(max_connections=sys.maxsize),  # --concurrency is the limit
            # On a redirect to another host, only Authorization would be taken off.
            follow_redirects=not is_anthropic,
            event_hooks={"response": [limit_size]},
        )
        kind = self.module.AsyncAnthropic if is_anthropic else self.module.AsyncOpenAI
        client: Client = kind(
            api_key=key,
            base_url=url.rstrip("/").removesuffix(self.prefix),
            default_headers=self._headers(url, credentials),
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=30),
            http_client=http_client,
        )
        return client

    def _headers(self, url: str, credentials: dict[str, str]) -> dict[str, Any]:
        """The library would send what is in its own variables to any host."""
        if url.rstrip("/") == PROVIDERS[self._name].base_url.rstrip("/"):
            return {}
        lines = os.environ.get(f"{self._name.upper()}_CUSTOM_HEADERS", "").split("\n")
        custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
        ours = {name.lower(): value for name, value in credentials.items()}
        names = ["OpenAI-Organization", "OpenAI-Project", *custom]
        return {name: ours.get(name.lower(), self.module.omit) for name in names} | credentials
