"""The loop: ask, store, judge, store, and ask again with the feedback.

An agent's reply is no attempt in itself. Its calls are answered first, and may make attempts.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import TypeAlias

from upsolve.data.batches import BatchRow
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.messages import Message
from upsolve.data.problems import Problem
from upsolve.data.runs import Discard, Reply, Sample, Step
from upsolve.data.verdicts import Verdict
from upsolve.engine.judge.judge import EngineJudge
from upsolve.engine.models.base import FatalProviderError, ModelRequest, RequestFailed
from upsolve.engine.models.client import NotYetScored, RequestCancelled
from upsolve.engine.models.failures import TOOL_PARSERS
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.agent import Agent, has_call_as_text
from upsolve.engine.runner.requests import next_request, request_of, with_answers_only
from upsolve.engine.runner.writer import StoreWriter

Write: TypeAlias = Callable[[], Sample]

_MAX_CALLS_AS_TEXT = 3


class Loop:
    def __init__(
        self, writer: StoreWriter, judge: EngineJudge, slot_freed: Callable[[], None]
    ) -> None:
        self._writer, self._store = writer, writer.store
        self._judge, self._slot_freed = judge, slot_freed
        self._problem = functools.lru_cache(maxsize=256)(self._load_problem)
        self._agent = Agent(writer, judge, self._problem)

    async def step(self, active: ActiveRun, sample: Sample) -> Sample | None:
        """Take the sample's next step, and return the sample that now has one, if any does.

        After a fault there is none: the sample waits until it is tried again.
        """
        steps = {Step.ASK: self._ask, Step.JUDGE: self._grade, Step.TOOLS: self._answer_call}
        following = await steps[sample.step](active, sample)
        # Calls that need no worker are answered at once, so that no submission waits for trials.
        while following and following.step is Step.TOOLS and active.scope.would_ask(following):
            if not (write := await self._agent.answer(active, following, may_run=False)):
                break
            following = await self._commit(active, write)
        return following

    async def request(
        self, active: ActiveRun, sample: Sample
    ) -> tuple[ModelRequest, list[Message]]:
        """The sample's next request, and the messages at its end that are not stored yet."""
        store, benchmark = self._store, active.benchmark
        request, new = await self._writer.read(
            lambda: next_request(store, benchmark, self._problem(active, sample.problem), sample)
        )
        request = dataclasses.replace(request, on_discard=functools.partial(self._discard, sample))
        return await with_answers_only(request, benchmark), new

    async def request_sent(self, active: ActiveRun, row: BatchRow) -> ModelRequest:
        """The request that a batch's row was made of."""

        def read() -> ModelRequest:
            sample = self._store.samples.get(row.sample)
            history = self._store.replies.conversation(sample.id) if sample.turns else []
            problem = self._problem(active, sample.problem)
            request = request_of(problem, sample, (*history, *row.sent), row.shortening)
            return dataclasses.replace(request, on_discard=functools.partial(self._discard, sample))

        return await self._writer.read(read)

    async def _ask(self, active: ActiveRun, sample: Sample) -> Sample | None:
        assert active.client
        writer = self._writer
        request, new = await self.request(active, sample)
        active.asking[sample.id] = request.partial
        try:
            reply = await active.client.ask(request, lambda: active.paused or bool(writer.error))
        except RequestFailed as error:
            await self._fault(sample, Verdict.API, error)
            if isinstance(error, NotYetScored):
                active.not_yet_scored.append(sample)
        except FatalProviderError as error:
            await self.stop(active, str(error))
        except RequestCancelled:
            return sample  # it waits in the queue, without holding a slot
        else:
            return await self.after_reply(active, await writer.add_reply(sample, new, reply), reply)
        return None

    async def _grade(self, active: ActiveRun, sample: Sample) -> Sample | None:
        verdicts = enumerate(sample.verdicts, 1)
        due = [attempt for attempt, verdict in verdicts if verdict is None or verdict.is_fault]
        for attempt in due:
            read = functools.partial(self._answer, active, sample, attempt)
            answer = await self._writer.read(read)
            judgement = await self._judge.grade_async(active.benchmark, *answer)
            if attempt == due[-1]:
                self._free(active.judging, sample)
            add = functools.partial(self._store.judgements.add, sample, attempt, judgement)
            sample = await self._commit(active, add)
        return None if sample.unjudged else sample

    async def _answer_call(self, active: ActiveRun, sample: Sample) -> Sample | None:
        try:
            write = await self._agent.answer(active, sample, may_run=True)
        except (JudgeError, UpsolveError, OSError) as error:
            await self._fault(sample, Verdict.JE, error)
            return None
        assert write
        self._free(active.testing, sample)
        return await self._commit(active, write)

    async def after_reply(self, active: ActiveRun, sample: Sample, reply: Reply) -> Sample | None:
        """The sample that has a next step, now that this reply is stored."""
        if not sample.max_turns:
            return sample
        if sample.step is Step.DONE:  # it was refused
            return await self._commit(active, lambda: sample)
        if await has_call_as_text(reply):
            active.calls_as_text += 1
            has_real_calls = functools.partial(self._store.samples.has_tool_calls, sample.run)
            is_usual = active.calls_as_text >= min(_MAX_CALLS_AS_TEXT, sample.max_turns)
            if is_usual and not await self._writer.read(has_real_calls):
                await self.stop(
                    active,
                    "The model's tool calls arrive as plain text, so the server lacks the right"
                    f" parser for it. {TOOL_PARSERS} Those replies cost turns: with the server"
                    " mended, --new starts afresh.",
                )
                return None
        return sample

    async def _commit(self, active: ActiveRun, write: Write) -> Sample:
        """Under --until-solved the next sample opens in the same commit, so no kill can skip it."""

        def work() -> Sample:
            sample = write()
            if not (active.run.target.until_solved and sample.step is Step.DONE):
                return sample
            opened = self._store.samples.open_next(
                sample.run, sample.problem, active.scope.attempts
            )
            return opened or sample

        return await self._writer.write(work)

    def _free(self, on_workers: set[int], sample: Sample) -> None:
        """The next sample need not wait for this one's commit."""
        on_workers.discard(sample.id)
        self._slot_freed()

    async def _fault(self, sample: Sample, fault: Verdict, error: Exception) -> None:
        await self._writer.write(
            lambda: self._store.judgements.add_fault(sample, fault, str(error))
        )

    async def stop(self, active: ActiveRun, reason: str) -> None:
        assert active.client
        active.client.halt()
        await self._writer.write(lambda: self._store.runs.stop(active.run.id, reason))

    def _discard(self, sample: Sample, discard: Discard) -> None:
        self._writer.write(lambda: self._store.discards.add(sample.id, discard))

    def _answer(self, active: ActiveRun, sample: Sample, attempt: int) -> tuple[Problem, Reply]:
        answer = self._store.replies.attempt(sample.id, attempt).answer
        return self._problem(active, sample.problem), answer

    def _load_problem(self, active: ActiveRun, id: str) -> Problem:
        problem: Problem = self._store.problems.get(
            active.run.id, id, active.benchmark.problem_type
        )
        return problem
