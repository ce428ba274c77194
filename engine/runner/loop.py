"""The repair loop: ask, store, judge, store, and ask again with the feedback."""

import asyncio
import dataclasses
import functools
from collections.abc import Callable

from upsolve.data.messages import Message, Text, user
from upsolve.data.problems import Problem
from upsolve.data.runs import Discard, Judgement, Reply, Sample, Step
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.extraction import split_reply
from upsolve.engine.judge.judge import SHORT_REPLY_CHARS, Judge
from upsolve.engine.models.base import FatalProviderError, ModelRequest, RequestFailed
from upsolve.engine.models.client import NotYetScored, RequestCancelled
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.writer import StoreWriter


class Loop:
    def __init__(self, writer: StoreWriter, judge: Judge, slot_freed: Callable[[], None]) -> None:
        self._writer, self._store = writer, writer.store
        self._judge, self._slot_freed = judge, slot_freed
        self._problem = functools.lru_cache(maxsize=256)(self._load_problem)

    async def step(self, active: ActiveRun, sample: Sample) -> Sample | None:
        """Take the sample's next step, and return the sample that now has one, if any does.

        After a fault there is none: the sample waits until it is tried again.
        """
        return await (self._grade if sample.step is Step.JUDGE else self._ask)(active, sample)

    async def _ask(self, active: ActiveRun, sample: Sample) -> Sample | None:
        assert active.client
        writer, store = self._writer, self._store
        request, new = await writer.read(lambda: self._request(active, sample))
        request = dataclasses.replace(request, on_discard=functools.partial(self._discard, sample))
        # A base model's text goes on from the prompt as it is.
        if sample.turns and not active.run.config.completions:
            request = await _with_answers_only(request, active.benchmark.judge_config.marks)
        active.asking[sample.id] = request.partial
        try:
            reply = await active.client.ask(request, lambda: active.paused or bool(writer.error))
        except RequestFailed as error:
            fault = sample, Verdict.API, str(error)
            await writer.write(lambda: store.judgements.add_fault(*fault))
            if isinstance(error, NotYetScored):
                active.not_yet_scored.append(sample)
        except FatalProviderError as error:
            active.client.halted.set()
            await writer.write(functools.partial(store.runs.stop, sample.run, str(error)))
        except RequestCancelled:
            return sample  # it waits in the queue, without holding a slot
        else:
            return await writer.add_reply(sample, [new], reply)
        return None

    def _discard(self, sample: Sample, discard: Discard) -> None:
        self._writer.write(lambda: self._store.discards.add(sample.id, discard))

    async def _grade(self, active: ActiveRun, sample: Sample) -> Sample | None:
        writer, following = self._writer, None
        verdicts = enumerate(sample.verdicts, 1)
        due = [attempt for attempt, verdict in verdicts if verdict is None or verdict.is_fault]
        for attempt in due:
            read = functools.partial(self._answer, active, sample, attempt)
            judgement = await self._judge.grade_async(active.benchmark, *await writer.read(read))
            if attempt == due[-1]:  # the next sample need not wait for the commit
                active.judging.discard(sample.id)
                self._slot_freed()
            add = functools.partial(self._add_judgement, active, sample, attempt, judgement)
            sample, following = await writer.write(add)
        return None if sample.unjudged else following or sample

    def _add_judgement(
        self, active: ActiveRun, sample: Sample, attempt: int, judgement: Judgement
    ) -> tuple[Sample, Sample | None]:
        """Under --until-solved the next sample opens in the same commit, so no kill can skip it."""
        sample = self._store.judgements.add(sample, attempt, judgement)
        if not (active.run.target.until_solved and sample.step is Step.DONE):
            return sample, None
        return sample, self._store.samples.open_next(
            sample.run, sample.problem, active.scope.attempts
        )

    def _answer(self, active: ActiveRun, sample: Sample, attempt: int) -> tuple[Problem, Reply]:
        reply = self._store.replies.of_attempt(sample.id, attempt).reply
        return self._problem(active, sample.problem), reply

    def _request(self, active: ActiveRun, sample: Sample) -> tuple[ModelRequest, Message]:
        """The conversation as it really went, and the new message that ends it."""
        problem = self._problem(active, sample.problem)
        if not sample.turns:
            new = user(active.benchmark.prompt(problem))
            return ModelRequest(problem, sample.number, (new,)), new
        history = self._store.replies.conversation(sample.id)
        judgement = self._store.judgements.newest(sample.id, len(sample.verdicts))
        assert judgement
        new = user(judgement.feedback)
        request = ModelRequest(problem, sample.number, (*history, new))
        return request.without_oldest(self._store.replies.dropped(sample)), new

    def _load_problem(self, active: ActiveRun, id: str) -> Problem:
        problem: Problem = self._store.problems.get(
            active.run.id, id, active.benchmark.problem_type
        )
        return problem


async def _with_answers_only(request: ModelRequest, marks: tuple[str, ...]) -> ModelRequest:
    def rewritten() -> ModelRequest:
        messages = tuple(_without_thinking(message, marks) for message in request.messages)
        return dataclasses.replace(request, messages=messages)

    replies = (message for message in request.messages if message.role == "assistant")
    is_long = any(len(reply.text) > SHORT_REPLY_CHARS for reply in replies)
    return await asyncio.to_thread(rewritten) if is_long else rewritten()


def _without_thinking(message: Message, marks: tuple[str, ...]) -> Message:
    """Thinking within a reply's text is never sent back, and some servers refuse an empty text."""
    if message.role != "assistant":
        return message
    parts = (
        Text(split_reply(part.text, marks).answer.strip() or "(no answer)")
        if isinstance(part, Text)
        else part
        for part in message.parts
    )
    return Message(message.role, tuple(parts))
