"""Builds a sample's next request from its stored conversation."""

import asyncio
import dataclasses
from typing import Any

from upsolve.data.agent_tools import TOOLS
from upsolve.data.messages import Message, Text, user
from upsolve.data.problems import Problem
from upsolve.data.runs import Sample
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.extraction import split_reply
from upsolve.engine.judge.judge import SHORT_REPLY_CHARS
from upsolve.engine.models.base import ModelRequest
from upsolve.engine.runner import agent_messages
from upsolve.store import Store


def first_message(benchmark: Benchmark[Any], problem: Problem, turns: int, attempts: int) -> str:
    prompt = benchmark.prompt(problem)
    if not benchmark.config.agent:
        return prompt
    instructions = f"{agent_messages.INSTRUCTIONS} {benchmark.trials.note(problem)}".rstrip()
    return f"{prompt}\n\n{instructions}\n\n{agent_messages.limits(turns, attempts)}"


def next_request(
    store: Store, benchmark: Benchmark[Any], problem: Problem, sample: Sample
) -> tuple[ModelRequest, list[Message]]:
    """The conversation as it really went, and the messages at its end that are not stored yet."""
    tools = TOOLS if sample.max_turns else ()
    if not sample.turns:
        new = [user(first_message(benchmark, problem, sample.max_turns, sample.allowed))]
        return ModelRequest(problem, sample.number, tuple(new), tools=tools), new
    history = store.replies.conversation(sample.id)
    if tools:  # its results are stored, but its limits may have been raised since
        remaining = agent_messages.remaining(sample)
        new = [] if history[-1].text.endswith(remaining) else [user(remaining)]
    else:
        judgement = store.judgements.newest(sample.id, len(sample.verdicts))
        assert judgement
        new = [user(judgement.feedback)]
    conversation, shortening = (*history, *new), store.replies.shortening(sample)
    return ModelRequest(
        problem, sample.number, conversation, tools=tools, shortening=shortening
    ), new


async def with_answers_only(request: ModelRequest, marks: tuple[str, ...]) -> ModelRequest:
    def rewritten() -> ModelRequest:
        messages = tuple(_without_thinking(message, marks) for message in request.conversation)
        return dataclasses.replace(request, conversation=messages)

    replies = (message for message in request.conversation if message.role == "assistant")
    is_long = any(len(reply.text) > SHORT_REPLY_CHARS for reply in replies)
    return await asyncio.to_thread(rewritten) if is_long else rewritten()


def _without_thinking(message: Message, marks: tuple[str, ...]) -> Message:
    """Thinking within a reply's text goes back only with tool calls, where models rely on it.

    Some servers refuse an empty text.
    """
    if message.role != "assistant" or message.tool_calls:
        return message
    parts = (
        Text(split_reply(part.text, marks).answer.strip() or "(no answer)")
        if isinstance(part, Text)
        else part
        for part in message.parts
    )
    return Message(message.role, tuple(parts))
