"""Conversations, in no provider's format. Each back end translates them to its own."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct


class Text(Struct, frozen=True, tag="text"):
    text: str


class Reasoning(Struct, frozen=True, tag="reasoning"):
    text: str


class ToolCall(Struct, frozen=True, tag="tool_call"):
    id: str
    name: str
    arguments: str  # as the model wrote them, so perhaps not valid JSON


class ToolResult(Struct, frozen=True, tag="tool_result"):
    call_id: str
    text: str


class ProviderBlock(Struct, frozen=True, tag="provider"):
    """Something that only one API understands, and wants back unchanged."""

    api: str
    block: dict[str, Any]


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


def user(text: str) -> Message:
    return Message("user", (Text(text),))


def assistant(text: str, reasoning: str = "") -> Message:
    return Message("assistant", (Reasoning(reasoning), Text(text)) if reasoning else (Text(text),))
