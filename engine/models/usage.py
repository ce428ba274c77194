"""The tokens that a request is billed for, estimated where the server reports none."""

from typing import NamedTuple

import msgspec

from upsolve.data.messages import Message, ProviderBlock
from upsolve.data.runs import Reply
from upsolve.engine.models.base import ModelRequest

_TEMPLATE_TOKENS = 16  # what a chat template may put around one message
_TOOL_TEMPLATE_TOKENS = 512  # what a server adds to explain tools
_BYTES_IN_A_TOKEN = 3  # on the high side


class Tokens(NamedTuple):
    input: int
    output: int
    estimated: bool


def request_size(request: ModelRequest) -> int:
    """In bytes, and so at least its tokens."""
    tools = len(msgspec.json.encode(request.tools)) + _TOOL_TEMPLATE_TOKENS if request.tools else 0
    sizes = (_size(message, reasoning=bool(tools)) for message in request.messages)
    return sum(sizes) + tools + _TEMPLATE_TOKENS


def billed_tokens(request: ModelRequest, reply: Reply | None) -> Tokens:
    """For a reply or, without one, for what has arrived of it."""
    partial = request.partial
    tokens_in, tokens_out = (reply or partial).input_tokens, (reply or partial).output_tokens
    estimated = tokens_in is None or tokens_out is None
    if tokens_in is None:
        tokens_in = request_size(request) // _BYTES_IN_A_TOKEN
    if tokens_out is None:
        message = reply.message if reply else partial.redacted()
        tokens_out = len(_content(message, reasoning=True)) // _BYTES_IN_A_TOKEN + 1
    return Tokens(tokens_in, tokens_out, estimated)


def _size(message: Message, *, reasoning: bool) -> int:
    # Signed thinking is billed as input in full, though only a summary of it can be read.
    signed = [part for part in message.parts if isinstance(part, ProviderBlock) and part.signed]
    hidden = len(msgspec.json.encode(signed)) if signed else 0
    return len(_content(message, reasoning=reasoning).encode()) + hidden + _TEMPLATE_TOKENS


def _content(message: Message, *, reasoning: bool) -> str:
    arguments = (call.arguments for call in message.tool_calls)
    return "".join((message.text, *arguments, message.reasoning if reasoning else ""))
