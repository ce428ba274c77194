"""Shortens a conversation that has outgrown the context. Calls stay paired with their results."""

from collections.abc import Sequence

from upsolve.data.messages import Message, ProviderBlock, ToolResult
from upsolve.data.runs import Shortening
from upsolve.data.text import clip

_KEPT_CHARS = 150  # at each end of a tool's output
_LONG_CHARS = 400


def shortened(conversation: Sequence[Message], shortening: Shortening) -> tuple[Message, ...]:
    """The messages to send. Blocks that were signed over what has since changed are left out."""
    messages, turn, outputs, changed = [], 0, 0, False
    for message in conversation:
        turn += message.role == "assistant"
        outputs += (is_long := _is_long_output(message))
        if 0 < turn <= shortening.turns:
            changed = True
        elif is_long and outputs <= shortening.outputs:
            messages.append(_clipped(message))
            changed = True
        else:
            messages.append(_unsigned(message) if changed and turn < shortening.since else message)
    return tuple(messages)


def shorter(conversation: Sequence[Message], shortening: Shortening) -> Shortening | None:
    """The next shortening to try, if any is left.

    Old tool output goes first, and then old turns. The latest turn goes last, in the same order.
    """
    turns, output_turns = 0, []
    for message in conversation:
        turns += message.role == "assistant"
        if _is_long_output(message):
            output_turns.append(turns)
    shortening = shortening._replace(since=turns + 1)
    done = max(shortening.outputs, sum(turn <= shortening.turns for turn in output_turns))
    if (older := sum(turn < turns for turn in output_turns)) > done:
        return shortening._replace(outputs=done + max(1, (older - done) // 4))
    if shortening.turns < turns - 1:
        return shortening._replace(turns=shortening.turns + 1)
    if len(output_turns) > done:
        return shortening._replace(outputs=done + 1)
    return shortening._replace(turns=turns) if shortening.turns < turns else None


def _is_long_output(message: Message) -> bool:
    return message.role == "tool" and len(message.text) > _LONG_CHARS


def _clipped(message: Message) -> Message:
    results = (part for part in message.parts if isinstance(part, ToolResult))
    return Message(
        "tool", tuple(ToolResult(part.call_id, clip(part.text, _KEPT_CHARS)) for part in results)
    )


def _unsigned(message: Message) -> Message:
    parts = (
        part for part in message.parts if not (isinstance(part, ProviderBlock) and part.signed)
    )
    return Message(message.role, tuple(parts))
