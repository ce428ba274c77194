"""An agent's turn: its calls are answered one by one, and each result is stored before the next."""

import asyncio
import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from upsolve.data.agent_tools import BadCall, RunCall, read_call
from upsolve.data.languages import language_name
from upsolve.data.messages import Message, ToolCall, ToolResult, user
from upsolve.data.problems import Problem
from upsolve.data.runs import UNREADABLE_CALL, Reply, Sample
from upsolve.data.text import clip, storable
from upsolve.engine.benchmarks.extraction import split_reply
from upsolve.engine.judge.judge import CUT_OFF, EngineJudge
from upsolve.engine.runner import agent_messages
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.writer import StoreWriter
from upsolve.judges.contest.trial import TrialJob

MAX_CALLS = 20  # in one reply

_TOOL = r"(?:run|submit)"
_CALL_AS_TEXT = re.compile(
    rf"""["']name["']\s*:\s*["']{_TOOL}["']\s*,\s*["'](?:arguments|parameters)["']"""
    rf"""|<(?:function|invoke)(?:=| name=)["']?{_TOOL}\b|functions\.{_TOOL}\b"""
    rf"""|(?:tool.?calls?(?:.?begin)?|tool.sep|python_tag)\W{{1,9}}(?:call:)?{_TOOL}\b"""
    rf"""|^\W{{0,3}}{_TOOL}\(code=|^\s{{0,8}}<tool_call>"""
    r"""|\{\s{0,8}"arguments"\s{0,8}:\s{0,8}\{\s{0,8}"code"\s{0,8}:""",
    re.IGNORECASE | re.MULTILINE,
)


class OpenCall(NamedTuple):
    """The first call of a sample's last reply that has no result."""

    problem: Problem
    reply: Reply
    position: int
    feedback: str | None  # if it is a submission, and has been judged

    @property
    def call(self) -> ToolCall | None:
        calls = self.reply.message.tool_calls
        return calls[self.position] if calls else None


class Agent:
    def __init__(
        self, writer: StoreWriter, judge: EngineJudge, problem: Callable[[ActiveRun, str], Problem]
    ) -> None:
        self._writer, self._store, self._judge, self._problem = writer, writer.store, judge, problem

    async def answer(
        self, active: ActiveRun, sample: Sample, *, may_run: bool
    ) -> Callable[[], Sample] | None:
        """Deal with the next open call, and return the write that records it.

        There is none for a trial run, unless it `may_run`. A fault of the judge is raised.
        """
        open_call = await self._writer.read(lambda: self._open_call(active, sample))
        text, seconds = open_call.feedback, 0.0
        if text is None:
            try:
                job = await self._job(active, sample, open_call)
            except BadCall as mistake:
                text = str(mistake)
            else:
                if not job:
                    return lambda: self._store.replies.add_attempt(sample, open_call.position)
                if not may_run:
                    return None
                trial = await self._judge.run_async(active.benchmark, *job)
                text, seconds = agent_messages.trial_report(trial), trial.seconds
        text, call = storable(f"{text}\n\n{agent_messages.remaining(sample)}"), open_call.call
        result = Message("tool", (ToolResult(call.id, text),)) if call else user(text)
        return lambda: self._store.replies.add_result(sample, result, seconds)

    def _open_call(self, active: ActiveRun, sample: Sample) -> OpenCall:
        turn, feedback = self._store.replies.last_turn(sample), None
        position = max(1, len(turn.reply.message.tool_calls)) - sample.open_calls
        if attempt := turn.attempts.get(position):
            judgement = self._store.judgements.newest(sample.id, attempt)
            feedback = judgement.feedback if judgement else None
        return OpenCall(self._problem(active, sample.problem), turn.reply, position, feedback)

    async def _job(
        self, active: ActiveRun, sample: Sample, open_call: OpenCall
    ) -> tuple[str, TrialJob] | None:
        """A trial run's language and job, or None for a submission."""
        problem, reply, position, _ = open_call
        if not open_call.call:
            if reply.finish == UNREADABLE_CALL or await has_call_as_text(reply):
                raise BadCall(agent_messages.CALL_AS_TEXT)
            if not await self._judge.find_answer_async(active.benchmark, problem, reply):
                cut_off = f"{CUT_OFF} " * reply.truncated
                raise BadCall(cut_off + agent_messages.NO_CALL)
            return None
        if reply.truncated and sample.open_calls == 1:
            raise BadCall(agent_messages.HALF_WRITTEN)
        if position >= MAX_CALLS:
            raise BadCall(f"Only the first {MAX_CALLS} calls of a reply are carried out.")
        call, trials = read_call(open_call.call), active.benchmark.trials
        usual = active.benchmark.language(problem)
        language = language_name(call.language or usual)
        if language != usual and language not in (allowed := trials.languages(problem)):
            named = clip(language, 20)
            raise BadCall(f"The language cannot be {named!r} here. Use {' or '.join(allowed)}.")
        if not isinstance(call, RunCall):
            return None
        if sample.tool_s >= (limit_s := active.run.config.tool_time):
            raise BadCall(
                f"Your trial runs have used up their {limit_s:g} s. You can still submit."
            )
        return language, trials.job(problem, _with_one_input(call), language)


async def has_call_as_text(reply: Reply) -> bool:
    """Whether the model wrote a call that the server did not recognise as one."""
    if reply.is_code or reply.message.tool_calls:
        return False
    return bool(
        await asyncio.to_thread(lambda: _CALL_AS_TEXT.search(split_reply(reply.text).answer))
    )


def _with_one_input(call: RunCall) -> RunCall:
    """Some models fill every field that they do not need with an empty string."""
    if call.input and call.generator:
        raise BadCall("Give `input` or `generator`, and not both.")
    return call if call.input or call.generator is None else replace(call, input=None)
