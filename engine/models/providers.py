"""Where each model is served, and which key may go there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from upsolve.data.config import Api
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
    url_variable: str = ""  # where each account has an address of its own
    path: str = ""  # of the API, for an address that is given without one
    agent_api: Api = "chat"  # the one in which its models can both reason and call tools
    batch_apis: tuple[Api, ...] = ()  # those that it takes batches in, the default first
    price_id: str = ""  # its name in genai-prices

    def url(self, given: str = "") -> str:
        url = given or self.base_url or os.environ.get(self.url_variable, "").strip()
        is_bare = self.path and url.rstrip("/").count("/") == 2
        return url.rstrip("/") + self.path if is_bare else url


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        token_limit="max_completion_tokens",
        max_stops=4,
        agent_api="responses",
        batch_apis=("chat", "responses"),
        price_id="openai",
    ),
    "azure": Provider(
        "",
        "AZURE_OPENAI_API_KEY",
        token_limit="max_completion_tokens",
        max_stops=4,
        url_variable="AZURE_OPENAI_ENDPOINT",
        path="/openai/v1/",
        agent_api="responses",
        batch_apis=("chat", "responses"),
        price_id="azure",
    ),
    "anthropic": Provider(
        "https://api.anthropic.com/v1/",
        "ANTHROPIC_API_KEY",
        takes_reasoning_effort=False,
        agent_api="messages",
        batch_apis=("messages",),
        price_id="anthropic",
    ),
    "google": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai/",
        "GEMINI_API_KEY",
        price_id="google",
    ),
    "mistral": Provider(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        takes_stream_options=False,
        price_id="mistral",
    ),
    "deepseek": Provider("https://api.deepseek.com", "DEEPSEEK_API_KEY", price_id="deepseek"),
    "huggingface": Provider("https://router.huggingface.co/v1", "HF_TOKEN"),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", price_id="openrouter"
    ),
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
_AZURE_URL = "https://RESOURCE.openai.azure.com"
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

    def need(name: str) -> tuple[bool, ...]:
        provider = split_model(name)[0]
        return provider is ANY_SERVER, not provider.needs_key, not provider.base_url

    return need(model) == max(map(need, models))


def endpoint_for(model: str, base_url: str, api_key: str) -> Endpoint:
    provider, name = split_model(model)
    url = provider.url(base_url)
    if not url and provider.url_variable:
        raise UpsolveError(
            f"Nothing says where the model {model!r} is served.",
            f"Set {provider.url_variable} or give --base-url, as {_AZURE_URL}.",
        )
    if not url:
        raise UpsolveError(
            f"Nothing says where the model {model!r} is served.",
            f"Give --base-url, or write PROVIDER:NAME with one of: {', '.join(PROVIDERS)}.",
        )
    if not name.strip():
        raise UpsolveError(f"--model {model!r} names no model.")
    check_url(url)
    key = api_key or os.environ.get(provider.key_variable, "")
    if base_url:
        key = key or os.environ.get(ANY_SERVER.key_variable, "")
    if provider.needs_key and not key and (provider.url_variable or not base_url):
        raise NoKey(
            f"There is no key for {model}.", f"Set {provider.key_variable} or give --api-key."
        )
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise UpsolveError(f"The key for {model} holds a character that no key has.")
    return Endpoint(provider, name, url, key)


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UpsolveError("--base-url is not a URL.", "It looks like http://localhost:8000/v1.")
    if "api-version" in parts.query.lower():
        raise UpsolveError(
            "This URL is of Azure's older kind, with an api-version.",
            f"Give --model azure:DEPLOYMENT and --base-url {_AZURE_URL}.",
        )
    if "@" in parts.netloc or parts.query:
        raise UpsolveError(
            "--base-url is stored with the run, so it may not hold a password or a query.",
            "Give the key with --api-key or UPSOLVE_API_KEY.",
        )
