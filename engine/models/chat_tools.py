"""Tool calls in Chat Completions, and the fields that servers want back with them."""

import json
from collections.abc import Iterator
from typing import Any

from upsolve.data.messages import Part, ProviderBlock, ToolCall
from upsolve.data.text import storable
from upsolve.engine.models.base import PartialCall, PartialReply

API = "chat"
REASONING_FIELDS = ("reasoning_content", "reasoning")

_MESSAGE_FIELDS = frozenset(("role", "content", "refusal", "tool_calls", *REASONING_FIELDS))
_CALL_FIELDS = frozenset(("index", "id", "type", "function"))


class ToolStream:
    """Gathers a reply's calls, and all its other fields, from fragments."""

    def __init__(self, partial: PartialReply) -> None:
        self._calls = partial.calls
        self._by_index: dict[object, int] = {}  # positions in `_calls`
        self._call_fields: dict[int, dict[str, Any]] = {}
        self._fields: dict[str, Any] = {}
        self._reasoning_field = ""

    @property
    def has_calls(self) -> bool:
        return bool(self._calls)

    def add(self, delta: dict[str, Any]) -> Iterator[tuple[list[str], str]]:
        """Yields each piece of arguments, with the list that it is to be added to."""
        for name in REASONING_FIELDS:
            self._reasoning_field = self._reasoning_field or (
                name if delta.get(name) is not None else ""
            )
        for name in delta.keys() - _MESSAGE_FIELDS:
            self._add_field(name, delta[name])
        for fragment in delta.get("tool_calls") or ():
            function = fragment.get("function") or {}
            call = self._calls[position := self._position(fragment, function)]
            call.id = call.id or str(fragment.get("id") or "")
            call.name = call.name or str(function.get("name") or "")
            extras = {name: fragment[name] for name in fragment.keys() - _CALL_FIELDS}
            self._call_fields[position] |= {name: value for name, value in extras.items() if value}
            arguments = function.get("arguments") or ""
            is_text = isinstance(arguments, str)  # some servers send the object itself
            yield call.arguments, arguments if is_text else json.dumps(arguments)

    def parts(self, turn: int) -> Iterator[Part]:
        ids: list[str] = []
        for position, call in enumerate(self._calls):
            ids.append(call.id if call.id and call.id not in ids else f"call_{turn}_{position}")
            yield ToolCall(*map(storable, (ids[-1], call.name, "".join(call.arguments))))
        fields = dict(self._fields)
        # Claude's thinking, passed on by a gateway, is signed over the conversation before it.
        for name, value in self._fields.items():
            if name == "thinking_blocks" or (name == "reasoning_details" and _is_claudes(value)):
                yield ProviderBlock(API, {"fields": {name: fields.pop(name)}}, signed=True)
        calls = {ids[position]: extra for position, extra in self._call_fields.items() if extra}
        block = {"fields": fields, "calls": calls, "reasoning_field": self._reasoning_field}
        if block := {name: value for name, value in block.items() if value}:
            yield ProviderBlock(API, block)

    def _position(self, fragment: dict[str, Any], function: dict[str, Any]) -> int:
        """Fragments go by index. Without one, or under a reused one, a new id is a new call."""
        index, id = fragment.get("index"), fragment.get("id")
        position = self._by_index.get(index)
        if position is not None:
            call = self._calls[position]
            has_new_id = (
                id and call.id and id != call.id and (function.get("name") or index is None)
            )
            is_unnumbered = index is None and not id and function.get("name") and call.arguments
            if not (has_new_id or is_unnumbered):
                return position
        self._by_index[index] = position = len(self._calls)
        self._calls.append(PartialCall())
        self._call_fields[position] = {}
        return position

    def _add_field(self, name: str, value: Any) -> None:
        before = self._fields.get(name)
        if isinstance(value, list) and value:
            entries = self._fields[name] = before if isinstance(before, list) else []
            for entry in value:
                if not (entries and _joined(entries[-1], entry)):
                    entries.append(entry)
        elif value:
            self._fields[name] = value


def _joined(last: Any, piece: Any) -> bool:
    """Add a piece of OpenRouter's `reasoning_details` to the entry that it continues, if any."""
    if not (isinstance(last, dict) and isinstance(piece, dict)) or last.get("signature"):
        return False
    name = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(piece.get("type")))
    if not name or any(last.get(key) != piece.get(key) for key in ("type", "index")):
        return False
    text = (last.get(name) or "") + (piece.get(name) or "")
    last |= {key: value for key, value in piece.items() if value} | {name: text}
    return True


def _is_claudes(details: object) -> bool:
    entries = details if isinstance(details, list) else []
    formats = (str(entry.get("format")) for entry in entries if isinstance(entry, dict))
    return any(name.startswith("anthropic") for name in formats)
