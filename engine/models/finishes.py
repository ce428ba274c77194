"""Decides whether a reply that arrived is the model's own, and so is to be scored."""

from msgspec.structs import replace

from upsolve.data.runs import Reply
from upsolve.engine.models.base import RetryableError

_COMPLETE = frozenset(
    ("stop", "eos", "eos_token", "stop_sequence", "end_turn", "complete", "completed")
) | {"tool_calls", "tool_use", "function_call"}
_LOOPED = "repetition"  # vLLM ended a reply that repeats itself. A retry would flatter the model
_REFUSED = ("content_filter", "refusal")  # Gemini appends a cause


def checked(reply: Reply, refusal: str = "") -> Reply:
    """Mark a refusal as final, and raise if the server failed."""
    finish = reply.finish.lower()
    is_whole = finish in _COMPLETE or finish == _LOOPED or reply.truncated
    if finish.startswith(_REFUSED) or (refusal and is_whole):
        cause = refusal or finish.partition(":")[2].strip()
        return replace(reply, final=f"The model refused. {cause}".strip())
    if not finish:
        raise RetryableError("The reply broke off (no finish reason).")
    if not is_whole:
        raise RetryableError(f"The reply broke off (finish reason {reply.finish}).")
    if reply.text.strip() or reply.reasoning.strip() or reply.message.tool_calls:
        return reply
    # Hidden reasoning can fill the cap, and a server need not report usage.
    if reply.output_tokens or (reply.truncated and reply.output_tokens is None):
        return reply
    raise RetryableError("The reply was empty: no text, no reasoning and no output tokens.")
