"""Opens the back end that `--model` and its options name."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from upsolve.data.cache import Cache
from upsolve.data.config import ExecutionOptions, RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.engine.models.base import Model
from upsolve.engine.models.local import LocalModel
from upsolve.engine.models.providers import ANY_SERVER, canonical, split_model
from upsolve.engine.models.scripted import Reference, Replay
from upsolve.engine.models.served import ServedModel

REPLAY = "replay:"
LOCAL = "hf:"
REFERENCE = "reference"


def is_scripted(model: str) -> bool:
    return model == REFERENCE or model.startswith(REPLAY)


def is_served(model: str) -> bool:
    return not (is_scripted(model) or model.startswith(LOCAL))


def identify(model: str) -> tuple[str, str]:
    """A name for the model that is the same on every machine, and its script if it has one."""
    if model.startswith(LOCAL):
        folder = Path(model.removeprefix(LOCAL)).expanduser()
        return f"{LOCAL}{folder.resolve()}" if folder.is_dir() else model, ""
    if not model.startswith(REPLAY):
        return canonical(model), ""
    script = Path(model.removeprefix(REPLAY)).expanduser().absolute()
    return f"{REPLAY}{script.stem}@{Replay(script).identity[:12]}", str(script)


def short_name(model: str) -> str:
    return model.removeprefix(REPLAY).rpartition("@")[0] if model.startswith(REPLAY) else model


def key_owners(places: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
    """Pick the (model, URL) pairs that --api-key is for. They must share a server."""
    served = [(model, url) for model, url in places if is_served(model)]
    served = [(model, url) for model, url in served if url] or served
    if len({url or split_model(model)[0] for model, url in served}) > 1:
        raise UpsolveError(
            "--api-key is one key, but these models are on several servers.",
            "Set each provider's own variable instead.",
        )
    return set(served)


def caveats(config: RunConfig) -> Iterator[str]:
    provider = split_model(config.model)[0] if is_served(config.model) else ANY_SERVER
    if provider.caveat:
        yield provider.caveat
    if config.reasoning_effort and config.model.startswith(LOCAL):
        yield f"{config.model} ignores --reasoning-effort. Use --extra-body instead."
    elif config.reasoning_effort and config.api == "chat" and not provider.takes_reasoning_effort:
        yield (
            f"{config.model} ignores --reasoning-effort in Chat Completions. To have it apply, add"
            f" --api {provider.agent_api}, which makes another run."
        )


def open_model(
    config: RunConfig, execution: ExecutionOptions, api_key: str, cache: Cache, languages: list[str]
) -> Model:
    if execution.script:
        return Replay(Path(execution.script))
    if config.model == REFERENCE:
        return Reference(cache, languages)
    if config.model.startswith(LOCAL):
        return LocalModel(config.model.removeprefix(LOCAL), config, execution.concurrency)
    return ServedModel(config, execution, api_key)
