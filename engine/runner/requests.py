"""Builds a sample's next request from its stored conversation."""

import asyncio
import dataclasses
from typing import Any

from upsolve.data.agent_tools import TOOLS
from upsolve.data.messages import Message, ProviderBlock, Text, user
from upsolve.data.problems import Problem
from upsolve.data.runs import Sample, Shortening
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.extraction import split_reply
from upsolve.engine.judge.judge import SHORT_REPLY_CHARS
from upsolve.engine.models.base import ModelRequest
from upsolve.engine.models.translation import NO_ANSWER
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
    history = store.replies.conversation(sample.id) if sample.turns else []
    if not sample.turns:
        new = [user(first_message(benchmark, problem, sample.max_turns, sample.allowed))]
    elif sample.max_turns:  # its results are stored, but its limits may have been raised since
        remaining = agent_messages.remaining(sample)
        new = [] if history[-1].text.endswith(remaining) else [user(remaining)]
    else:
        judgement = store.judgements.newest(sample.id, len(sample.verdicts))
        assert judgement
        new = [user(judgement.feedback)]
    shortening = store.replies.shortening(sample) if sample.turns else Shortening()
    return request_of(problem, sample, (*history, *new), shortening), new


def request_of(
    problem: Problem, sample: Sample, conversation: tuple[Message, ...], shortening: Shortening
) -> ModelRequest:
    return ModelRequest(
        problem,
        sample.number,
        conversation,
        tools=TOOLS if sample.max_turns else (),
        shortening=shortening,
        is_dialogue=bool(sample.max_turns) or sample.allowed > 1,
    )


async def with_answers_only(request: ModelRequest, benchmark: Benchmark[Any]) -> ModelRequest:
    """Take the thinking out of earlier replies' text.

    An agent's history must read the same in every request, as later thinking is signed over it.
    So `--mark`, which may change between commands, does not apply to it.
    """
    if request.turn == 1 or benchmark.config.completions:  # a base model's text goes on as it is
        return request
    marks = () if request.tools else benchmark.judge_config.marks

    def rewritten() -> ModelRequest:
        messages = tuple(_without_thinking(message, marks) for message in request.conversation)
        return dataclasses.replace(request, conversation=messages)

    replies = (message for message in request.conversation if message.role == "assistant")
    is_long = any(len(reply.text) > SHORT_REPLY_CHARS for reply in replies)
    return await asyncio.to_thread(rewritten) if is_long else rewritten()


def _without_thinking(message: Message, marks: tuple[str, ...]) -> Message:
    """Thinking within a reply's text goes back only with tool calls, where models rely on it."""
    is_signed = any(isinstance(part, ProviderBlock) and part.signed for part in message.parts)
    if message.role != "assistant" or message.tool_calls or is_signed:
        return message
    parts = (
        Text(split_reply(part.text, marks).answer.strip() or NO_ANSWER)
        if isinstance(part, Text)
        else part
        for part in message.parts
    )
    return Message(message.role, tuple(parts))
