"""One reply or failure, as each of the three APIs writes it, whole and as a stream."""

import json
from dataclasses import dataclass, field

from library_types import valid

OPENAI, RESPONSES, ANTHROPIC = "openai.types:", "openai.types.responses:", "anthropic.types:"


@dataclass
class Says:
    text: str = ""
    calls: list = field(default_factory=list)  # each a name and its arguments
    thinking: str = "Let me see."
    end: str = "done"  # or truncated, or refused
    cut: str = ""  # how its stream breaks off: silently, or with an overload
    tokens: tuple = (100, 0, 0, 20)  # in; of those, read from the cache and written to it; out


@dataclass
class Fails:
    status: int
    message: str
    code: str = ""


RATE_LIMIT = Fails(429, "Slow down.", "rate_limit_exceeded")
OVERLOAD = Fails(529, "Overloaded")
TOO_LONG = Fails(
    400, "prompt is too long: 210000 tokens > 200000 maximum", "context_length_exceeded"
)
_ANTHROPIC_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    413: "invalid_request_error",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}


def error_body(api, failure):
    if api == "messages":
        error = {"type": _ANTHROPIC_TYPES[failure.status], "message": failure.message}
        return valid(ANTHROPIC + "ErrorResponse", {"type": "error", "error": error})
    kind = "server_error" if failure.status >= 500 else "invalid_request_error"
    error = {"type": kind, "message": failure.message, "code": failure.code or None}
    return {"error": valid(OPENAI + "ErrorObject", error)}


def whole(api, says, seal, turn):
    """`seal` stands for the signature, or the encrypted form, of its thinking."""
    calls = [(f"call_{turn}_{n}", *call) for n, call in enumerate(says.calls)]
    return {"chat": _completion, "responses": _response, "messages": _message}[api](
        says, seal, calls
    )


def stream(api, body, cut):
    write = {"chat": _chunks, "responses": _response_events, "messages": _message_events}[api]
    events = list(write(body))
    if cut:
        events = events[:-2]
    if cut == "overload":
        flat = {
            "type": "error",
            "code": "server_error",
            "message": "Overloaded",
            "sequence_number": 9,
        }
        events.append(flat if api == "responses" else error_body(api, OVERLOAD))
    names = ("" if api == "chat" else f"event: {event['type']}\n" for event in events)
    text = "".join(f"{n}data: {json.dumps(e)}\n\n" for n, e in zip(names, events, strict=True))
    return text + "data: [DONE]\n\n" * (api == "chat" and not cut)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _completion(says, _, calls):
    refused, (taken, read, written, made) = says.end == "refused", says.tokens
    message = {"role": "assistant", "content": says.text, "reasoning_content": says.thinking}
    message["refusal"] = "No." if refused else None
    message["tool_calls"] = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for id, name, given in calls
    ]
    finish = "length" if says.end == "truncated" else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": taken, "completion_tokens": made, "total_tokens": taken + made}
    usage["prompt_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
    body = {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "usage": usage}
    body["choices"] = [{"index": 0, "message": message, "finish_reason": finish}]
    return valid("openai.types.chat:ChatCompletion", body)


def _chunks(body):
    (choice,) = body["choices"]
    message = choice["message"]
    deltas = [{name: message[name] for name in ("role", "reasoning_content", "refusal")}]
    deltas += [{"content": half} for half in _halves(message["content"])]
    deltas += [
        {"tool_calls": [call | {"index": n}]} for n, call in enumerate(message["tool_calls"])
    ]
    choices = [[{"index": 0, "delta": delta}] for delta in deltas]
    choices += [[{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}], []]
    for some in choices:
        more = {"object": "chat.completion.chunk", "usage": None if some else body["usage"]}
        yield valid("openai.types.chat:ChatCompletionChunk", body | more | {"choices": some})


def _response(says, seal, calls):
    taken, read, written, made = says.tokens
    summary = [{"type": "summary_text", "text": says.thinking}]
    output = [{"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": seal}]
    content = {"type": "output_text", "text": says.text, "annotations": []}
    if says.end == "refused":
        content = {"type": "refusal", "refusal": "No."}
    if says.text or says.end == "refused":
        message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
        phase = "commentary" if calls else "final_answer"
        output.append(message | {"content": [content], "phase": phase})
    output += [
        {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name}
        | {"arguments": json.dumps(given)}
        for id, name, given in calls
    ]
    usage = {"input_tokens": taken, "output_tokens": made, "total_tokens": taken + made}
    usage["input_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
    usage["output_tokens_details"] = {"reasoning_tokens": 1}
    body = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "output": output}
    body |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "usage": usage}
    body["status"] = "incomplete" if says.end == "truncated" else "completed"
    if says.end == "truncated":
        body["incomplete_details"] = {"reason": "max_output_tokens"}
    return valid(RESPONSES + "Response", body)


def _response_events(body):
    def event(model, kind, **fields):
        fields |= {"type": f"response.{kind}", "sequence_number": 0}
        return valid(f"{RESPONSES}Response{model}Event", fields)

    begun = body | {"output": [], "status": "in_progress", "usage": None}
    yield event("Created", "created", response=begun)
    for index, item in enumerate(body["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        added = item | {"encrypted_content": "partial"} if "summary" in item else item
        yield event("OutputItemAdded", "output_item.added", item=added, output_index=index)
        for part in item.get("summary", ()):
            more = {"delta": part["text"], "summary_index": 0, **at}
            yield event("ReasoningSummaryTextDelta", "reasoning_summary_text.delta", **more)
        for half in _halves(item["content"][0].get("text", "")) if "content" in item else ():
            more = {"delta": half, "content_index": 0, "logprobs": [], **at}
            yield event("TextDelta", "output_text.delta", **more)
        for half in _halves(item["arguments"]) if "arguments" in item else ():
            kind = "FunctionCallArgumentsDelta", "function_call_arguments.delta"
            yield event(*kind, delta=half, **at)
        yield event("OutputItemDone", "output_item.done", item=item, output_index=index)
    yield event(body["status"].title(), body["status"], response=body)


def _message(says, seal, calls):
    taken, read, written, made = says.tokens
    content = [{"type": "thinking", "thinking": says.thinking, "signature": seal}]
    content += [{"type": "redacted_thinking", "data": seal}]
    content += [{"type": "text", "text": says.text}] * bool(says.text)
    content += [{"type": "tool_use", "id": id, "name": n, "input": given} for id, n, given in calls]
    usage = {"input_tokens": taken - read - written, "output_tokens": made}
    usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    done = "tool_use" if calls else "end_turn"
    reason = {"truncated": "max_tokens", "refused": "refusal", "done": done}[says.end]
    body = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    details = {"type": "refusal", "explanation": "No."} if says.end == "refused" else None
    body |= {"content": content, "stop_reason": reason, "stop_details": details}
    return valid(ANTHROPIC + "Message", body)


def _message_events(body):
    def event(kind, **fields):
        return valid(f"{ANTHROPIC}Raw{kind.title().replace('_', '')}Event", fields | {"type": kind})

    begun = {"content": [], "stop_reason": None, "usage": body["usage"] | {"output_tokens": 1}}
    yield event("message_start", message=body | begun)
    yield {"type": "ping"}
    for index, block in enumerate(body["content"]):
        streamed = [name for name in ("text", "thinking", "signature") if name in block]
        deltas = [
            {"type": f"{name}_delta", name: half}
            for name in streamed
            for half in ([block[name]] if name == "signature" else _halves(block[name]))
        ]
        empty = block | dict.fromkeys(streamed, "")
        if "input" in block:
            halves, empty = _halves(json.dumps(block["input"])), block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves]
        yield event("content_block_start", index=index, content_block=empty)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)
    ending = {name: body[name] for name in ("stop_reason", "stop_details")}
    usage = {"output_tokens": body["usage"]["output_tokens"], "input_tokens": None}
    yield event("message_delta", delta=ending, usage=usage)
    yield event("message_stop")
