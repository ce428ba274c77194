"""Messages as Chat Completions, chat templates and base models take them."""

from collections.abc import Sequence
from typing import Any

from upsolve.data.config import RunConfig
from upsolve.data.messages import Message, ToolResult


def chat_messages(messages: Sequence[Message], config: RunConfig) -> list[dict[str, Any]]:
    """Convert messages to Chat Completions, dropping reasoning and other APIs' blocks."""
    chat: list[dict[str, Any]] = []
    if config.system:
        chat.append({"role": "system", "content": config.system})
    for message in messages:
        if message.role == "tool":
            results = [part for part in message.parts if isinstance(part, ToolResult)]
            chat += [
                {"role": "tool", "tool_call_id": result.call_id, "content": result.text}
                for result in results
            ]
            continue
        chat.append({"role": message.role, "content": message.text})
        if calls := message.tool_calls:
            chat[-1]["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                }
                for call in calls
            ]
    return chat


def completion_prompt(messages: Sequence[Message], config: RunConfig) -> str:
    """Build a base model's prompt. It ends with the first message, which every turn continues."""
    prompt, parts = messages[0].text, [config.system] if config.system else []
    # A closing tag is put back, or the model learns to run on into feedback of its own.
    closing = next((stop for stop in config.stop if not stop[0].isspace()), "")
    for message in messages[1:]:
        is_reply = message.role == "assistant"
        parts.append(prompt + message.text + closing if is_reply else message.text)
    return "\n\n".join([*parts, prompt])
