"""Where each model is served, and which key may go there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from upsolve.data.errors import UpsolveError


class NoKey(UpsolveError):
    pass


@dataclass(frozen=True, slots=True)
class Provider:
    base_url: str
    key_variable: str
    needs_key: bool = True
    token_limit: str = "max_tokens"  # its name for the parameter
    takes_stream_options: bool = True
    takes_reasoning_effort: bool = True
    max_stops: int | None = None
    caveat: str = ""


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        token_limit="max_completion_tokens",
        max_stops=4,
    ),
    "anthropic": Provider(
        "https://api.anthropic.com/v1/", "ANTHROPIC_API_KEY", takes_reasoning_effort=False
    ),
    "google": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai/", "GEMINI_API_KEY"
    ),
    "mistral": Provider("https://api.mistral.ai/v1", "MISTRAL_API_KEY", takes_stream_options=False),
    "deepseek": Provider("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "huggingface": Provider("https://router.huggingface.co/v1", "HF_TOKEN"),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "vllm": Provider("http://localhost:8000/v1", "VLLM_API_KEY", needs_key=False),
    "ollama": Provider(
        "http://localhost:11434/v1",
        "OLLAMA_API_KEY",
        needs_key=False,
        caveat="Ollama may silently drop what exceeds its context, often 4,096 tokens. "
        "Raise OLLAMA_CONTEXT_LENGTH on the server.",
    ),
    "llamacpp": Provider("http://127.0.0.1:8080/v1", "LLAMA_API_KEY", needs_key=False),
}
_ALIASES = {"gemini": "google", "llama.cpp": "llamacpp"}
ANY_SERVER = Provider("", "UPSOLVE_API_KEY", needs_key=False)


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: Provider
    model: str
    base_url: str
    api_key: str = field(repr=False)


def canonical(model: str) -> str:
    """One spelling for each provider, so that an alias continues the same run."""
    prefix, colon, name = model.partition(":")
    return f"{_ALIASES.get(prefix, prefix)}:{name}" if colon else model


def split_model(model: str) -> tuple[Provider, str]:
    prefix, colon, name = canonical(model).partition(":")
    return (PROVIDERS[prefix], name) if colon and prefix in PROVIDERS else (ANY_SERVER, model)


def takes_base_url(model: str, models: Sequence[str]) -> bool:
    """Whether --base-url applies: first to models with no provider, then to local servers."""

    def need(name: str) -> tuple[bool, bool]:
        provider = split_model(name)[0]
        return not provider.base_url, not provider.needs_key

    return need(model) == max(map(need, models))


def endpoint_for(model: str, base_url: str, api_key: str) -> Endpoint:
    provider, name = split_model(model)
    if not (base_url or provider.base_url):
        raise UpsolveError(
            f"Nothing says where the model {model!r} is served.",
            f"Give --base-url, or write PROVIDER:NAME with one of: {', '.join(PROVIDERS)}.",
        )
    if not name.strip():
        raise UpsolveError(f"--model {model!r} names no model.")
    check_url(base_url or provider.base_url)
    key = api_key or os.environ.get(provider.key_variable, "")
    if base_url:
        key = key or os.environ.get(ANY_SERVER.key_variable, "")
    elif provider.needs_key and not key:
        raise NoKey(
            f"There is no key for {model}.", f"Set {provider.key_variable} or give --api-key."
        )
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise UpsolveError(f"The key for {model} holds a character that no key has.")
    return Endpoint(provider, name, base_url or provider.base_url, key)


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UpsolveError("--base-url is not a URL.", "It looks like http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query:
        raise UpsolveError(
            "--base-url is stored with the run, so it may not hold a password or a query.",
            "Give the key with --api-key or UPSOLVE_API_KEY.",
        )
