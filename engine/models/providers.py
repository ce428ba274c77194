"""Where each model is served, and which key may go there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from upsolve.data.errors import UpsolveError


@dataclass(frozen=True, slots=True)
class Provider:
    base_url: str
    key_variable: str
    needs_key: bool = True
    token_limit: str = "max_tokens"  # its name for the parameter
    takes_stream_options: bool = True


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1", "OPENAI_API_KEY", token_limit="max_completion_tokens"
    ),
}
ANY_SERVER = Provider("", "UPSOLVE_API_KEY", needs_key=False)


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: Provider
    model: str
    base_url: str
    api_key: str = field(repr=False)


def split_model(model: str) -> tuple[Provider, str]:
    prefix, colon, name = model.partition(":")
    return (PROVIDERS[prefix], name) if colon and prefix in PROVIDERS else (ANY_SERVER, model)


def base_url_for(model: str, models: Sequence[str], base_url: str) -> str:
    """In a contest that mixes them, `--base-url` is for the models that name no provider."""
    mixed = any(split_model(other)[0] is ANY_SERVER for other in models)
    return "" if mixed and split_model(model)[0] is not ANY_SERVER else base_url


def endpoint_for(model: str, base_url: str, api_key: str) -> Endpoint:
    provider, name = split_model(model)
    if not (base_url or provider.base_url):
        raise UpsolveError(
            f"Nothing says where the model {model!r} is served.",
            f"Give --base-url, or write PROVIDER:NAME with one of: {', '.join(PROVIDERS)}.",
        )
    _check_url(base_url or provider.base_url)
    key = api_key or os.environ.get(provider.key_variable, "")
    if base_url:
        key = key or os.environ.get(ANY_SERVER.key_variable, "")
    elif provider.needs_key and not key:
        raise UpsolveError(
            f"There is no key for {model}.", f"Set {provider.key_variable} or give --api-key."
        )
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise UpsolveError(f"The key for {model} holds a character that no key has.")
    return Endpoint(provider, name, base_url or provider.base_url, key)


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UpsolveError("--base-url is not a URL.", "It looks like http://localhost:8000/v1.")
    if parts.password or parts.query:
        raise UpsolveError(
            "--base-url is stored with the run, so it may not hold a password or a query.",
            "Give the key with --api-key or UPSOLVE_API_KEY.",
        )
