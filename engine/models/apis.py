"""Which API a model is asked in, and what cannot go with it."""

from upsolve.data.config import Api, ExecutionOptions, RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.engine.models.providers import ANY_SERVER, split_model

# With these the server would keep the dialogue, or answer later.
_RESERVED_IN_RESPONSES = ("input", "previous_response_id", "conversation", "background")


def default_api(config: RunConfig, batch: bool) -> Api:
    """Chat, which release 0.1.0 used for everything, unless the command needs what it lacked."""
    provider = split_model(config.model)[0]
    if config.agent:
        return provider.agent_api
    return provider.batch_apis[0] if batch and provider.batch_apis else "chat"


def check_api(config: RunConfig, execution: ExecutionOptions) -> None:
    if config.completions and config.api != "chat":
        raise UpsolveError(
            f"--completions is a route of its own, which the {config.api} API lacks."
        )
    reserved = [name for name in _RESERVED_IN_RESPONSES if name in config.extra_body]
    if reserved and config.api == "responses":
        raise UpsolveError(f"--extra-body may not set {reserved[0]!r} with --api responses.")
    if not execution.batch:
        return
    provider = split_model(config.model)[0]
    if provider.batch_apis and config.api not in provider.batch_apis:
        raise UpsolveError(
            f"{config.model} takes no batches in the {config.api} API.",
            f"Run it with --api {provider.batch_apis[0]}, which makes another run.",
        )
    if not (provider.batch_apis or execution.base_url or provider is ANY_SERVER):
        raise UpsolveError(
            f"The provider of {config.model} has neither OpenAI's batch API nor Anthropic's.",
            "Leave out --batch, or give the --base-url of a server that has one.",
        )
    if execution.replicas:
        raise UpsolveError("--batch goes to one server.", "Give one --base-url.")
