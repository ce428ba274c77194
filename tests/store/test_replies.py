"""Conversations are stored as messages, and a turn need not be an attempt."""

from stored import stored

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
from upsolve.store import Store

SIGNED = ProviderBlock("messages", {"type": "thinking", "signature": "abc"})
CALLS = ToolCall("1", "run", '{"code": "print(1)"}'), ToolCall("2", "run", "{broken")
TRYING = Message("assistant", (Reasoning("Try it."), SIGNED, *CALLS))
RESULTS = [Message("tool", (ToolResult(id, f"result {id}"),)) for id in "12"]
CONVERSATION = [user("Solve it."), TRYING, *RESULTS, assistant("print(2)")]


def test_each_step_of_a_turn_with_tools_follows_from_the_store(db):
    with Store(db, create=True) as store:
        stored(store, {"a": [""]})
        store.samples.allow_turns(1, "a", 5)
        store.replies.add(store.samples.get(1), CONVERSATION[:1], Reply(TRYING))
        for result in RESULTS:
            [sample] = store.samples.unfinished(1)
            assert (sample.step, sample.turns, sample.attempts) == (Step.TOOLS, 1, 0)
            store.replies.add_result(sample, result)
        assert store.samples.get(1).step is Step.ASK
        sample = store.replies.add(store.samples.get(1), [], Reply(CONVERSATION[-1]))
        sample = store.replies.add_attempt(sample)
        assert (sample.step, sample.turns, sample.attempts) == (Step.JUDGE, 2, 1)
        assert store.replies.conversation(1) == CONVERSATION
        [attempt] = store.judgements.attempts(1)
        assert (attempt.number, attempt.reply.text) == (1, "print(2)")
