"""OpenAI's Responses API, without state at the server: each request holds the whole dialogue."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from upsolve.data.cache import fingerprint
from upsolve.data.messages import (
    Message,
    Part,
    ProviderBlock,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
)
from upsolve.data.runs import Reply
from upsolve.engine.models.base import ModelRequest, PartialCall, Rejected
from upsolve.engine.models.failures import NO_SUMMARIES
from upsolve.engine.models.translation import NO_ANSWER, ReplyReader, Translator, token_count

API = "responses"

Item = dict[str, Any]

_NO_ENCRYPTED = re.compile("encrypted content is not supported", re.IGNORECASE)


class ResponsesTranslator(Translator):
    route = "/responses"
    _asks_for_summary = _asks_for_encrypted = True

    def _fields(self, request: ModelRequest, stream: bool) -> dict[str, Any]:
        config, effort = self._config, self._config.reasoning_effort
        summary = {"summary": "auto"} if self._asks_for_summary and effort != "none" else {}
        include = ["reasoning.encrypted_content"] if self._asks_for_encrypted else None
        # A strict schema could have no optional fields.
        tools = [
            {"type": "function", **msgspec.structs.asdict(tool), "strict": False}
            for tool in request.tools
        ]
        opening = config.system, request.conversation[0].text
        return {
            "instructions": config.system or None,
            "input": [item for message in request.messages for item in _items(message)],
            "max_output_tokens": config.max_tokens,
            "reasoning": {"effort": effort, **summary} if effort else None,
            "tools": tools or None,
            "include": include if tools else None,
            "prompt_cache_key": fingerprint(opening)[:32] if request.is_dialogue else None,
            "store": False,
        }

    def reader(self, request: ModelRequest) -> "ResponsesReader":
        return ResponsesReader(request)

    def adapts_to(self, rejection: Rejected) -> bool:
        if NO_SUMMARIES.search(str(rejection)):
            self._asks_for_summary = False
        elif _NO_ENCRYPTED.search(str(rejection)):  # the model does not reason
            self._asks_for_encrypted = False
        else:
            return False
        return True


def _items(message: Message) -> Iterator[Item]:
    """A reply goes back as it came, unless its reasoning is left out. Then its ids must go too."""
    for block in message.blocks(API):
        if "output" in block:
            yield from block["output"]
            return
    phase: dict[str, Any] = {}
    for part in message.parts:
        match part:
            case ProviderBlock(api, block) if api == API:
                phase = block
            case Text(text) if text.strip() or not message.tool_calls:
                yield {"role": message.role, "content": text or NO_ANSWER, **phase}
                phase = {}
            case ToolCall(id, name):
                call = {"call_id": id, "name": name, "arguments": part.valid_arguments}
                yield {"type": "function_call", **call}
            case ToolResult(call_id, text):
                yield {"type": "function_call_output", "call_id": call_id, "output": text}


class ResponsesReader(ReplyReader):
    """Deltas are for display. The reply is made of the finished items."""

    def __init__(self, request: ModelRequest) -> None:
        super().__init__(request)
        self._output: list[Item] = []

    def add(self, body: Any) -> None:
        partial = self._partial
        match body.get("type"):
            case "response.output_text.delta":
                self._append(partial.text, body.get("delta"))
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._append(partial.reasoning, body.get("delta"))
            case "response.output_item.added" if body["item"].get("type") == "function_call":
                partial.calls.append(PartialCall(name=str(body["item"].get("name"))))
            case "response.function_call_arguments.delta" if partial.calls:
                self._append(partial.calls[-1].arguments, body.get("delta"))
            case "response.output_item.done":
                self._output.append(body["item"])
            case "response.completed" | "response.incomplete" | "response.failed" as ending:
                self._end({"status": ending.removeprefix("response.")} | body["response"])
            case "error":
                self.error = body
            case None:
                self._end(body)

    def _end(self, response: dict[str, Any]) -> None:
        self.error = response.get("error") or self.error
        if len(output := response.get("output") or []) > len(self._output):
            self._output = output
        self.usage = response.get("usage") or {}
        self._partial.input_tokens = token_count(self.usage.get("input_tokens"))
        self._partial.output_tokens = token_count(self.usage.get("output_tokens"))
        reason = (response.get("incomplete_details") or {}).get("reason")
        self.finish = str(reason or response.get("status") or "")

    def reply(self) -> Reply:
        refusals = (_joined(item.get("content"), "refusal") for item in self._of("message"))
        return self._checked_reply(Message("assistant", tuple(self._parts())), "".join(refusals))

    def _of(self, kind: str) -> list[Item]:
        return [item for item in self._output if item.get("type") == kind]

    def _parts(self) -> Iterator[Part]:
        thoughts, messages = self._of("reasoning"), self._of("message")
        texts = (
            _joined(item.get("content") or item.get("summary"), "text", "\n\n") for item in thoughts
        )
        if reasoning := "\n\n".join(filter(None, texts)) or "".join(self._partial.reasoning):
            yield Reasoning(reasoning)
        for item in messages:
            if phase := item.get("phase"):
                yield ProviderBlock(API, {"phase": phase})
            yield Text(_joined(item.get("content"), "text") + "\n\n" * (item is not messages[-1]))
        if not messages:  # one that was cut off may never be announced as done
            yield Text("".join(self._partial.text))
        if not self._request.tools:
            return
        for call in self._of("function_call"):
            yield ToolCall(str(call["call_id"]), str(call["name"]), call.get("arguments") or "")
        # The server refuses reasoning that it cannot decrypt, or that nothing follows.
        is_usable = thoughts and all(item.get("encrypted_content") for item in thoughts)
        if is_usable and self._output[-1] is not thoughts[-1]:
            yield ProviderBlock(API, {"output": self._output}, signed=True)


def _joined(content: list[Item] | None, field: str, between: str = "") -> str:
    return between.join(part[field] for part in content or () if part.get(field))
