"""Anthropic's Messages API."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from upsolve.data.messages import (
    Message,
    Part,
    ProviderBlock,
    Text,
    ToolCall,
    ToolResult,
    assistant,
)
from upsolve.data.nesting import MAX_DEPTH, is_too_deep
from upsolve.data.runs import Reply
from upsolve.data.text import storable
from upsolve.engine.models.base import ModelRequest, PartialCall, Rejected
from upsolve.engine.models.translation import NO_ANSWER, ReplyReader, Translator, token_count

API = "messages"
DEFAULT_MAX_TOKENS = 64_000  # the API requires a cap

Block = dict[str, Any]

# The models from before adaptive thinking. They take a number of tokens in place of an effort.
_TAKES_A_BUDGET = re.compile(r"claude-3|claude-[a-z]+-4(?![-.][6-9](?!\d))")
_BUDGETS = {"low": 4096, "medium": 16_384, "high": 32_768, "xhigh": 48_000, "max": 128_000}
_LEAST_BUDGET = 1024
_NO_ADAPTIVE = re.compile(r"adaptive.*not supported|not support.*adaptive", re.IGNORECASE)
_LOWER_CAP = re.compile(rf"max_tokens: {DEFAULT_MAX_TOKENS} > (\d+)")
_CACHED_INPUTS = ("cache_read_input_tokens", "cache_creation_input_tokens")


class MessagesTranslator(Translator):
    route = "/messages"
    _default_cap = DEFAULT_MAX_TOKENS
    _refuses_adaptive = False

    def _fields(self, request: ModelRequest, stream: bool) -> dict[str, Any]:
        config = self._config
        cap = config.extra_body.get("max_tokens") or config.max_tokens or self._default_cap
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        return {
            "system": config.system or None,
            "messages": _messages(request.messages),
            "max_tokens": cap,
            "stop_sequences": config.stop or None,
            "tools": tools or None,
            # Writing to the cache costs extra, which only a later turn can earn back.
            "cache_control": {"type": "ephemeral"} if request.is_dialogue else None,
            **self._thinking(cap),
        }

    def _thinking(self, cap: int) -> dict[str, Any]:
        effort, model = self._config.reasoning_effort, self._endpoint.model
        if not effort:
            return {}
        if effort == "none":
            off = "between_tools" if "sonnet-5-5" in model else "disabled"
            return {"thinking": {"type": off}}
        effort = "low" if effort == "minimal" else effort
        if (self._refuses_adaptive or _TAKES_A_BUDGET.search(model)) and effort in _BUDGETS:
            budget = max(_LEAST_BUDGET, min(_BUDGETS[effort], cap * 7 // 8))
            return {"thinking": {"type": "enabled", "budget_tokens": budget}}
        return {
            "thinking": {"type": "adaptive", "display": "summarized"},
            "output_config": {"effort": effort},
        }

    def reader(self, request: ModelRequest) -> "MessagesReader":
        return MessagesReader(request)

    def adapts_to(self, rejection: Rejected) -> bool:
        if self._config.reasoning_effort and _NO_ADAPTIVE.search(str(rejection)):
            self._refuses_adaptive = True
            return True
        is_ours = not (self._config.max_tokens or "max_tokens" in self._config.extra_body)
        lower = _LOWER_CAP.search(str(rejection))
        if not (is_ours and lower and int(lower[1]) < DEFAULT_MAX_TOKENS):
            return False
        self._default_cap = int(lower[1])
        return True


def _messages(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """All the results of one reply's calls go in one message."""
    turns: list[dict[str, Any]] = []
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        signed = message.blocks(API)
        content = signed[0]["content"] if signed else list(_content(message))
        turns[-1]["content"] += content or [{"type": "text", "text": NO_ANSWER}]
    for turn in turns:
        match turn["content"]:
            case [{"type": "text", "text": text}]:
                turn["content"] = text
    return turns


def _content(message: Message) -> Iterator[Block]:
    for part in message.parts:
        match part:
            case Text(text) if text.strip():
                yield {"type": "text", "text": text}
            case ToolCall(id, name):
                yield {"type": "tool_use", "id": id, "name": name, "input": _input(part)}
            case ToolResult(call_id, text):
                yield {"type": "tool_result", "tool_use_id": call_id, "content": text}


def _input(call: ToolCall) -> Any:
    """A call's arguments as an object. The model wrote them, so they may be nested too deeply."""
    with contextlib.suppress(RecursionError, ValueError):
        arguments = json.loads(call.valid_arguments)
        if not is_too_deep(arguments, MAX_DEPTH // 2):  # which leaves room for the block
            return arguments
    return {"invalid_json": call.arguments}


class MessagesReader(ReplyReader):
    def __init__(self, request: ModelRequest) -> None:
        super().__init__(request)
        self._blocks: dict[int, Block] = {}
        self._pieces: dict[int, list[str]] = {}  # of each block's text, thinking or arguments
        self._refusal = ""

    def add(self, body: Any) -> None:
        match body.get("type"):
            case "message_start":
                self._add_usage(body["message"].get("usage"))
            case "content_block_start":
                self._start(body["index"], body["content_block"])
            case "content_block_delta":
                self._extend(body["index"], body["delta"])
            case "message_delta":
                self._end(body["delta"], body.get("usage"))
            case "message" | "error" | None:
                self.error = body.get("error")
                for index, block in enumerate(body.get("content") or ()):
                    self._start(index, block)
                self._end(body, body.get("usage"))

    def _start(self, index: int, block: Block) -> None:
        self._blocks[index], self._pieces[index] = block, []
        if block["type"] == "tool_use":
            self._partial.calls.append(PartialCall(block["id"], block["name"], self._pieces[index]))
        elif block["type"] in ("text", "thinking"):
            self._extend(index, {block["type"]: block.get(block["type"])})

    def _extend(self, index: int, delta: dict[str, Any]) -> None:
        block, pieces, partial = self._blocks[index], self._pieces[index], self._partial
        for field, shown in (("text", partial.text), ("thinking", partial.reasoning)):
            if piece := delta.get(field):
                self._append(shown, piece)
                pieces.append(piece)
        self._append(pieces, delta.get("partial_json"))
        if signature := delta.get("signature"):
            block["signature"] = (block.get("signature") or "") + signature

    def _add_usage(self, usage: dict[str, Any] | None) -> None:
        """Counts are running totals, and a later event may lack some of them."""
        self.usage |= {name: value for name, value in (usage or {}).items() if value is not None}
        if (uncached := token_count(self.usage.get("input_tokens"))) is not None:
            cached = (token_count(self.usage.get(name)) or 0 for name in _CACHED_INPUTS)
            self._partial.input_tokens = uncached + sum(cached)

    def _end(self, ending: dict[str, Any], usage: dict[str, Any] | None) -> None:
        self._add_usage(usage)
        self._partial.output_tokens = token_count(self.usage.get("output_tokens"))
        self.finish = str(ending.get("stop_reason") or self.finish)
        details = ending.get("stop_details") or {}
        self._refusal = str(details.get("explanation") or details.get("category") or "")

    def reply(self) -> Reply:
        if self.finish == "refusal":
            return self._checked_reply(assistant(""), self._refusal)
        return self._checked_reply(Message("assistant", tuple(self._parts())), "")

    def _parts(self) -> Iterator[Part]:
        thoughts = (
            "".join(self._pieces[index])
            for index, block in self._blocks.items()
            if block["type"] == "thinking"
        )
        yield from assistant("".join(self._partial.text), "\n\n".join(filter(None, thoughts))).parts
        if not self._request.tools:
            return
        content = []
        for index, block in self._blocks.items():
            text = "".join(self._pieces[index])
            match block["type"]:
                case "tool_use":
                    arguments = text or json.dumps(block.get("input") or {})
                    yield (call := ToolCall(block["id"], block["name"], storable(arguments)))
                    content.append(block | {"input": _input(call)})
                case "text" if text.strip():
                    content.append({"type": "text", "text": text})
                case "thinking" if block.get("signature"):  # one that was cut off has none
                    content.append(block | {"thinking": text})
                case "redacted_thinking":
                    content.append(block)
        is_thought = [block["type"].endswith("thinking") for block in content]
        if any(is_thought):
            ending = [{"type": "text", "text": NO_ANSWER}] * is_thought[-1]
            yield ProviderBlock(API, {"content": content + ending}, signed=True)
