"""Tool calls in each shape that servers stream them, and conversations that must be shortened."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from server import Raw, delta, events

from upsolve.data.agent_tools import TOOLS, BadCall, read_call
from upsolve.data.config import ExecutionOptions, RunConfig
from upsolve.data.messages import Message, ProviderBlock, ToolCall, ToolResult, user
from upsolve.data.problems import Problem
from upsolve.engine.models.base import ModelRequest
from upsolve.engine.models.chat_format import chat_messages
from upsolve.engine.models.providers import endpoint_for
from upsolve.engine.models.remote import RemoteModel

CONFIG, PROBLEM = RunConfig(benchmark="contest"), Problem(id="a", title="A", statement="")
KEY = "sk-very-private-0123456789"
A, B = '{"code": "a"}', '{"code": "b"}'


def fragment(name=None, arguments=None, **more):
    return {"function": {"name": name, "arguments": arguments}, **more}


def fragments(*each):
    return [delta(tool_calls=[one]) for one in each]


@pytest.fixture
async def ask(server):
    model = RemoteModel(endpoint_for("m", server.url, KEY), CONFIG, ExecutionOptions())

    async def call(*chunks):
        server.reply_with(
            chunks[0] if isinstance(chunks[0], Raw) else events(*chunks, delta("stop"))
        )
        return (await model.reply(ModelRequest(PROBLEM, 0, (user("?"),), tools=TOOLS))).message

    yield call
    await model.close()


WHOLE = [fragment("run", A, id="x"), fragment("submit", B, id="y")]
SHAPES = {
    "by index, interleaved": fragments(
        fragment("run", index=0, id="x"),
        fragment("submit", B[:4], index=1, id="y"),
        fragment(None, A, index=0),
        fragment("", B[4:], index=1, id=""),
    ),
    "id and name in every fragment": fragments(
        fragment("run", A[:3], index=0, id="x"),
        fragment("run", A[3:], index=0, id="x"),
        fragment("submit", B, index=1, id="y"),
    ),
    "id and name late": fragments(
        fragment(None, A, index=0), fragment("run", index=0, id="x"), WHOLE[1] | {"index": 1}
    ),
    "whole, with no index": fragments(*WHOLE),
    "together, with no index": [delta(tool_calls=WHOLE)],
    "no index, in pieces": fragments(
        fragment("run", A[:3], id="x"), fragment(None, A[3:]), WHOLE[1]
    ),
    "all under index 0": fragments(*(call | {"index": 0} for call in WHOLE)),
    "arguments as an object": fragments(fragment("run", {"code": "a"}, id="x"), WHOLE[1]),
    "repeated under message": [
        *fragments(*WHOLE),
        {"choices": [{"message": {"tool_calls": WHOLE}}]},
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
async def test_each_shape_of_stream_gives_the_same_calls(ask, server, shape):
    message = await ask(*SHAPES[shape])
    assert message.tool_calls == [ToolCall("x", "run", A), ToolCall("y", "submit", B)]
    assert [tool["function"]["name"] for tool in server.requests[0].body["tools"]] == [
        "run",
        "submit",
    ]


async def test_calls_with_no_id_or_the_same_one_get_ids_of_their_own(ask):
    calls = [fragment("run", A), fragment("run", A, id="x"), fragment("run", B, id="x")]
    choice = {"message": {"tool_calls": calls}, "finish_reason": "stop"}
    message = await ask(Raw(200, {"choices": [choice]}))
    assert len({call.id for call in message.tool_calls}) == 3


async def test_signatures_and_reasoning_go_back_as_they_came(ask):
    signature = {"extra_content": {"google": {"thought_signature": "sig"}}}
    thought = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
    sealed = {"type": "reasoning.encrypted", "data": "sealed"}
    message = await ask(
        delta(reasoning_content="H", reasoning_details=[thought | {"text": "H"}], channel="x"),
        delta(reasoning_content="m", reasoning_details=[thought | {"text": "m"}]),
        delta(reasoning_details=[thought | {"signature": "signed"}, sealed]),
        *fragments(WHOLE[0] | signature, WHOLE[1]),
    )
    (sent,) = chat_messages([message], CONFIG)
    assert sent["reasoning_details"] == [thought | {"text": "Hm", "signature": "signed"}, sealed]
    assert sent["reasoning_content"] == "Hm" and "channel" not in sent
    assert [call.get("extra_content") for call in sent["tool_calls"]] == [*signature.values(), None]
    assert [part.signed for part in message.parts if isinstance(part, ProviderBlock)] == [
        True,
        False,
    ]


async def test_a_key_is_kept_out_of_calls_and_unknown_fields(ask):
    message = await ask(delta(echo={"key": KEY}), *fragments(fragment("run", KEY, id="x")))
    assert KEY not in repr(message) and repr(message).count("[key]") == 2


@given(st.sampled_from(["run", "submit", ""]), st.text() | st.from_regex(r'\{"code": .{0,9}\}'))
def test_any_arguments_are_read_or_explained(name, arguments):
    try:
        assert read_call(ToolCall("1", name, arguments)).code.strip()
    except BadCall as mistake:
        assert "run" in str(mistake) or "submit" in str(mistake)


@given(st.lists(st.lists(st.sampled_from([10, 900]), min_size=1, max_size=3), max_size=8))
def test_shortening_keeps_pairs_and_no_signature_over_what_changed(turns):
    conversation = [user("Solve it.")]
    for turn, sizes in enumerate(turns):
        calls = [ToolCall(f"{turn}.{n}", "run", "{}") for n in range(len(sizes))]
        conversation.append(Message("assistant", (ProviderBlock("x", {}, signed=True), *calls)))
        for call, size in zip(calls, sizes, strict=True):
            conversation.append(Message("tool", (ToolResult(call.id, "x" * size),)))
    request = ModelRequest(PROBLEM, 0, tuple(conversation))
    while shorter := request.shorter():
        messages = shorter.messages
        assert len(repr(messages)) < len(repr(request.messages))
        called = [call.id for message in messages for call in message.tool_calls]
        assert called == [
            message.parts[0].call_id for message in messages if message.role == "tool"
        ]
        for position, message in enumerate(messages):
            if message.role == "assistant":
                is_intact = list(messages[: position + 1]) == conversation[: position + 1]
                assert bool(message.blocks("x")) == is_intact
        request = shorter
    assert (request.messages, request.turn) == ((conversation[0],), len(turns) + 1)
