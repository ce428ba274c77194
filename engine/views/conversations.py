"""An agent's conversation as displays show it: each turn, with its calls and their results."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from upsolve.data.agent_tools import BadCall, RunCall, read_call
from upsolve.data.languages import language_name
from upsolve.data.messages import Message, ToolCall
from upsolve.data.runs import Judgement, Sample, Turn
from upsolve.data.text import one_line
from upsolve.data.verdicts import Verdict
from upsolve.engine.config.prices import reply_cost
from upsolve.store import Store


class CallView(NamedTuple):
    """A tool call or, with no name, a reply that made none."""

    name: str
    code: str = ""
    language: str = ""  # where it differs from the run's
    input: str | None = None
    generator: str | None = None
    arguments: str = ""  # as written, if they could not be read
    previous_code: str = ""  # the last program that it ran or submitted in this language
    result: str | None = None  # what the model was told, or is about to be
    attempt: int | None = None
    judgement: Judgement | None = None

    @property
    def verdict(self) -> Verdict | None:
        return self.judgement.result.verdict if self.judgement else None

    @property
    def outcome(self) -> str:
        """The line of its result that says most."""
        lines = (self.result or "").splitlines()
        ending = (line for line in lines if self.generator and "The program " in line)
        return next(ending, "".join(lines[:1]))

    @property
    def title(self) -> str:
        if self.attempt:
            return f"submission {self.attempt}"
        if self.name != "run" or not self.code:
            return one_line(self.name)[:40] or "no call"
        given = "examples" if self.input is None else "an input"
        return f"run on {'a generated input' if self.generator else given}"


class TurnView(NamedTuple):
    turn: Turn
    calls: list[CallView]


def conversation(store: Store, sample: Sample) -> list[TurnView]:
    turns, views = store.replies.turns(sample.id), []
    answers = [*(turn.sent for turn in turns[1:]), store.replies.unsent(sample)]
    programs: dict[str, str] = {}
    for turn, results in zip(turns, answers, strict=False):
        calls = []
        for position, call in enumerate(_calls(turn)):
            view = call_view(call) if call else CallView("")
            if attempt := turn.attempts.get(position):
                is_judged = attempt <= len(sample.verdicts) and sample.verdicts[attempt - 1]
                judgement = store.judgements.newest(sample.id, attempt) if is_judged else None
                code = view.code or (judgement.code if judgement else "")
                view = view._replace(attempt=attempt, judgement=judgement, code=code)
            result = results[position].text if position < len(results) else None
            calls.append(
                view._replace(result=result, previous_code=programs.get(view.language, ""))
            )
            programs[view.language] = view.code or programs.get(view.language, "")
        views.append(TurnView(turn, calls))
    return views


def call_view(call: ToolCall) -> CallView:
    try:
        read = read_call(call)
    except BadCall:
        return CallView(call.name or "unnamed", arguments=call.arguments)
    view = CallView(call.name, read.code, language_name(read.language or ""))
    if isinstance(read, RunCall):
        return view._replace(input=read.input, generator=read.generator or None)
    return view


def arriving_calls(draft: Message) -> Iterator[CallView]:
    """The calls of a reply that is still being written, with their code as far as it goes."""
    for call in draft.tool_calls:
        endings = ("", '"}', "}") if call.arguments else ()
        closed = (call.arguments.removesuffix("\\") + ending for ending in endings)
        views = (call_view(ToolCall("", call.name, arguments)) for arguments in closed)
        yield next((view for view in views if view.code), call_view(call))


def turn_sections(view: TurnView) -> Iterator[tuple[str, str]]:
    """A turn as headings and texts."""
    reply = view.turn.reply
    parts = {"Thinking": reply.reasoning, "Reply": reply.text, "Ended": reply.final}
    yield from ((heading, text) for heading, text in parts.items() if text.strip())
    for call in view.calls:
        heading = call.title.capitalize() + (f": {call.verdict}" if call.verdict else "")
        if call.name or call.attempt:
            is_same = call.code and call.code == call.previous_code
            yield heading, "(the same program)" if is_same else call.code or call.arguments
        summary = call.judgement and call.judgement.result.summary
        parts = {"Input": call.input or "", "Generator": call.generator or ""}
        parts |= {"Result": call.result or summary or ""}
        yield from ((heading, text) for heading, text in parts.items() if text)


def turn_lines(store: Store, sample: Sample) -> Iterator[dict[str, Any]]:
    """Each turn for JSON. The keys are spelt out, since scripts rely on them."""
    price = store.runs.get(sample.run).execution.price
    for turn, calls in conversation(store, sample):
        reply = turn.reply
        yield {
            "sample": sample.number,
            "turn": turn.number,
            "reply": reply.text,
            "reasoning": reply.reasoning,
            "finish": reply.finish,
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "cached_tokens": reply.cached_tokens,
            "cost": reply_cost(reply, price),
            "dropped_turns": reply.dropped,
            "shortened_outputs": reply.shortened,
            "calls": [
                {
                    "name": made and made.name,
                    "arguments": made and json.loads(made.valid_arguments),
                    "result": call.result,
                    "attempt": call.attempt,
                    "verdict": call.verdict,
                }
                for made, call in zip(_calls(turn), calls, strict=True)
            ],
        }


def _calls(turn: Turn) -> list[ToolCall | None]:
    """A reply with no call is answered like one with a single call."""
    return [*turn.reply.message.tool_calls] or [None]
