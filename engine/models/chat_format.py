"""Messages as Chat Completions, chat templates and base models take them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from upsolve.data.config import RunConfig
from upsolve.data.messages import Message, Tool, ToolResult
from upsolve.engine.models.chat_tools import API

# Servers send these, and refuse to get them back.
_OUTPUT_ONLY = frozenset(("annotations", "audio", "channel", "index", "logprobs", "token_id"))


def chat_messages(messages: Sequence[Message], config: RunConfig) -> list[dict[str, Any]]:
    """Convert messages to Chat Completions. Reasoning goes back only where tools were offered."""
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
        elif message.role == "assistant":
            chat.append(_assistant(message))
        else:
            chat.append({"role": message.role, "content": message.text})
    return chat


def chat_tools(tools: Sequence[Tool]) -> list[dict[str, Any]]:
    return [{"type": "function", "function": msgspec.structs.asdict(tool)} for tool in tools]


def _assistant(message: Message) -> dict[str, Any]:
    chat: dict[str, Any] = {"role": "assistant", "content": message.text}
    call_fields: dict[str, dict[str, Any]] = {}
    for block in message.blocks(API):
        fields = block.get("fields", {})
        chat |= {name: fields[name] for name in fields if name not in _OUTPUT_ONLY}
        call_fields |= block.get("calls", {})
        if name := block.get("reasoning_field"):
            chat[name] = message.reasoning
    if calls := message.tool_calls:
        chat["content"] = message.text or None
        chat["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name or "unnamed", "arguments": call.valid_arguments},
                **call_fields.get(call.id, {}),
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
