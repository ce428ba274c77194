"""Puts a Chat Completions reply together. Servers leave out or retype almost any field."""

from typing import Any

from upsolve.data.messages import Message, assistant
from upsolve.data.runs import Reply
from upsolve.data.text import storable
from upsolve.engine.models.base import ModelRequest
from upsolve.engine.models.chat_tools import ToolStream
from upsolve.engine.models.translation import ReplyReader, token_count

_COUNTS = ("prompt", "completion", "total")
_THOUGHT_START, _THOUGHT_END = "<thought>", "</thought>"


class ChatStream(ReplyReader):
    def __init__(self, request: ModelRequest) -> None:
        super().__init__(request)
        self._tools = ToolStream(request.partial) if request.tools else None
        self._refusal: list[str] = []
        self._has_flagged_thoughts = False

    def add(self, body: Any) -> None:
        choice, partial = (body.get("choices") or [{}])[0], self._partial
        self.error = body.get("error") or choice.get("error") or self.error
        if (usage := body.get("usage")) and isinstance(usage, dict):
            self.usage = usage
            partial.input_tokens = token_count(usage.get("prompt_tokens"))
            partial.output_tokens = _output_tokens(usage)
        self.finish = choice.get("finish_reason") or self.finish
        if delta := choice.get("delta"):
            self._add_delta(delta)
        elif message := choice.get("message"):
            self._add_message(message)
        else:
            self._append(partial.text, choice.get("text"))

    def reply(self) -> Reply:
        partial = self._partial
        text, reasoning = storable("".join(partial.text)), storable("".join(partial.reasoning))
        if self._has_flagged_thoughts:
            text, reasoning = (
                text.removeprefix(_THOUGHT_END),
                reasoning.removeprefix(_THOUGHT_START),
            )
        more = self._tools.parts(self._request.turn) if self._tools else ()
        message = Message("assistant", (*assistant(text, reasoning).parts, *more))
        return self._checked_reply(message, "".join(self._refusal))

    def _add_delta(self, delta: dict[str, Any]) -> None:
        partial, content = self._partial, delta.get("content")
        if reasoning := delta.get("reasoning_content") or delta.get("reasoning"):
            self._append(partial.reasoning, reasoning)
        if refusal := delta.get("refusal"):
            self._append(self._refusal, refusal)
        if "extra_content" in delta and isinstance(content, str) and _is_thought(delta):
            self._has_flagged_thoughts = True
            thought, _, content = content.partition(_THOUGHT_END)
            self._append(partial.reasoning, thought)
        if content:
            self._append(partial.text, content)
        if self._tools:
            for pieces, arguments in self._tools.add(delta):
                self._append(pieces, arguments)

    def _add_message(self, message: dict[str, Any]) -> None:
        """A last chunk may repeat under `message` all that came as deltas."""
        partial = self._partial
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        for pieces, content in (
            (partial.reasoning, reasoning),
            (self._refusal, message.get("refusal")),
            (partial.text, message.get("content")),
        ):
            if not pieces:
                self._append(pieces, content)
        if self._tools and not self._tools.has_calls:
            self._tools = ToolStream(partial)
            for position, call in enumerate(message.get("tool_calls") or ()):
                call["index"] = position
            for pieces, arguments in self._tools.add(message):
                self._append(pieces, arguments)

    def _append(self, pieces: list[str], content: Any) -> None:
        super()._append(pieces, content)
        if isinstance(content, list):
            for part in content:
                self._append(self._partial.reasoning, part.get("thinking"))
                self._append(pieces, part.get("text"))


def _is_thought(delta: dict[str, Any]) -> bool:
    """Google puts thoughts in `content`, and flags them."""
    match delta["extra_content"]:
        case {"google": {"thought": True}}:
            return True
    return False


def _output_tokens(usage: dict[str, Any]) -> int | None:
    """Count output tokens. Some providers bill reasoning only in `total_tokens`."""
    prompt, output, total = (token_count(usage.get(f"{kind}_tokens")) for kind in _COUNTS)
    return max(output or 0, total - prompt) if total and prompt is not None else output
