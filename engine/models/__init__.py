"""Models: `--model` and its options in, something that answers out."""

from collections.abc import Sequence
from pathlib import Path

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Plan, Settings
from upsolve.engine.models.base import Model
from upsolve.engine.models.providers import endpoint_for
from upsolve.engine.models.scripted import Reference, Replay

REPLAY = "replay:"
REFERENCE = "reference"


def is_served(model: str) -> bool:
    return model != REFERENCE and not model.startswith(REPLAY)


def identify(model: str) -> tuple[str, str]:
    """A name for the model that is the same on every machine, and its script if it has one."""
    if not model.startswith(REPLAY):
        return model, ""
    script = Path(model.removeprefix(REPLAY)).expanduser().absolute()
    return f"{REPLAY}{script.stem}@{Replay(script).identity[:12]}", str(script)


def short_name(model: str) -> str:
    return model.removeprefix(REPLAY).rpartition("@")[0] if model.startswith(REPLAY) else model


def key_owners(runs: Sequence[tuple[Settings, Plan]]) -> set[str]:
    """The models that `--api-key` is for: they must all be on one server."""
    served = [(it.model, plan.base_url) for it, plan in runs if is_served(it.model)]
    served = [(model, url) for model, url in served if url] or served
    if len({url or model.partition(":")[0] for model, url in served}) > 1:
        raise UpsolveError(
            "--api-key is one key, but these models are on several servers.",
            "Set each provider's own variable instead.",
        )
    return {model for model, _ in served}


def open_model(
    settings: Settings, plan: Plan, api_key: str, cache: Cache, languages: list[str]
) -> Model:
    if plan.script:
        return Replay(Path(plan.script))
    if settings.model == REFERENCE:
        return Reference(cache, languages)
    endpoint = endpoint_for(settings.model, plan.base_url, api_key)
    from upsolve.engine.models.chat import ChatModel  # importing openai takes most of a second

    return ChatModel(endpoint, settings, plan)
