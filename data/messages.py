"""Conversations, in no provider's format. Each back end translates them to its own."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import Struct


class Text(Struct, frozen=True, tag="text"):
    text: str


class Reasoning(Struct, frozen=True, tag="reasoning"):
    text: str


class ToolCall(Struct, frozen=True, tag="tool_call"):
    id: str
    name: str
    arguments: str  # as the model wrote them, so perhaps not valid JSON

    @property
    def valid_arguments(self) -> str:
        """A JSON object in any case, since servers refuse a history that holds anything else."""
        try:
            msgspec.json.decode(self.arguments, type=dict[str, msgspec.Raw])
        except (msgspec.DecodeError, RecursionError):
            return msgspec.json.encode({"invalid_json": self.arguments}).decode()
        return self.arguments


class ToolResult(Struct, frozen=True, tag="tool_result"):
    call_id: str
    text: str


class ProviderBlock(Struct, frozen=True, tag="provider", omit_defaults=True):
    """Something that only one API understands, and wants back unchanged."""

    api: str
    block: dict[str, Any]
    signed: bool = False  # valid only while all that came before it is unchanged


Part: TypeAlias = Text | Reasoning | ToolCall | ToolResult | ProviderBlock


class Message(Struct, frozen=True):
    role: Literal["user", "assistant", "tool"]
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text | ToolResult))

    @property
    def reasoning(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Reasoning))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    def blocks(self, api: str) -> list[dict[str, Any]]:
        parts = (part for part in self.parts if isinstance(part, ProviderBlock))
        return [part.block for part in parts if part.api == api]


class Tool(Struct, frozen=True):
    """A function that a model may call."""

    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


def joined_text(messages: Iterable[Message]) -> str:
    return "\n\n".join(message.text for message in messages)


def user(text: str) -> Message:
    return Message("user", (Text(text),))


def assistant(text: str, reasoning: str = "") -> Message:
    return Message("assistant", (Reasoning(reasoning), Text(text)) if reasoning else (Text(text),))
