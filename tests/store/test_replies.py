"""Conversations are stored as messages, and a turn need not be an attempt."""

from stored import stored

from upsolve.data.config import RunConfig
from upsolve.data.messages import (
    Message,
    ProviderBlock,
    Reasoning,
    ToolCall,
    ToolResult,
    assistant,
    user,
)
from upsolve.data.runs import Reply, Step
from upsolve.engine.models.base import ModelRequest
from upsolve.engine.models.chat_format import chat_messages
from upsolve.store import Store

SIGNED = ProviderBlock("messages", {"type": "thinking", "signature": "abc"})
CALLS = ToolCall("1", "run", '{"code": "print(1)"}'), ToolCall("2", "run", "{broken")
TRYING = Message("assistant", (Reasoning("Try it."), SIGNED, *CALLS))
RESULTS = [Message("tool", (ToolResult(id, f"result {id}"),)) for id in "12"]
CONVERSATION = [user("Solve it."), TRYING, *RESULTS, assistant("print(2)")]


def test_each_step_of_a_turn_with_tools_follows_from_the_store(db):
    with Store(db, create=True) as store:
        stored(store, {"a": [""]})
        store.replies.add(store.samples.get(1), CONVERSATION[:1], Reply(TRYING), submits=False)
        for result in RESULTS:
            [sample] = store.samples.unfinished(1)
            assert (sample.step, sample.turns, sample.attempts) == (Step.TOOLS, 1, 0)
            store.replies.add_tool_result(sample, *result.parts)
        assert store.samples.get(1).step is Step.ASK
        sample = store.replies.add(store.samples.get(1), [], Reply(CONVERSATION[-1]))
        assert (sample.step, sample.turns, sample.attempts) == (Step.JUDGE, 2, 1)
        assert store.replies.conversation(1) == CONVERSATION
        [attempt] = store.judgements.attempts(1)
        assert (attempt.number, attempt.reply.text) == (1, "print(2)")


def test_a_dropped_turn_takes_its_tool_results_with_it():
    request = ModelRequest(None, 0, (*CONVERSATION, user("Wrong."))).without_oldest()
    assert request.messages == (CONVERSATION[0], CONVERSATION[-1], user("Wrong."))
    assert request.turn == 3


def test_the_chat_format_pairs_calls_with_their_results():
    _, trying, first, _, _ = chat_messages(CONVERSATION, RunConfig(benchmark="contest"))
    assert [call["function"]["arguments"] for call in trying["tool_calls"]][1] == "{broken"
    assert first == {"role": "tool", "tool_call_id": "1", "content": "result 1"}
