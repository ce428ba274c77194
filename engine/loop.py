"""The repair loop: ask, store, judge, store, and ask again with the feedback."""

import asyncio
import functools
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from upsolve.data.problems import Problem
from upsolve.data.runs import Gauges, Plan, Reply, Sample, Step
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.extraction import split_reasoning
from upsolve.engine.grading import Grader
from upsolve.engine.models.asking import Asker, Withdrawn
from upsolve.engine.models.base import NoReply, Question, Refused
from upsolve.store import Store

_MOST_WAITING = 4096  # samples that wait for a judge, before asking waits too


@dataclass(slots=True)
class Entrant:
    """A run as one command works on it."""

    run: int
    plan: Plan
    benchmark: Benchmark[Any]
    problems: set[str]
    asker: Asker | None  # None if nothing is to be asked
    judges: bool = True
    asking: set[int] = field(default_factory=set)
    judging: set[int] = field(default_factory=set)
    queued: int = 0

    def wants(self, sample: Sample) -> bool:
        if sample.problem not in self.problems or sample.number >= self.plan.samples:
            return False
        if sample.step is Step.ASK:
            return self.asker is not None
        return sample.step is Step.JUDGE and self.judges


class Loop:
    def __init__(self, store: Store, grader: Grader, entrants: Iterable[Entrant]) -> None:
        self._store, self._grader = store, grader
        self._entrants = {entrant.run: entrant for entrant in entrants}
        concurrency = max(entrant.plan.concurrency for entrant in self._entrants.values())
        self._requests = asyncio.Semaphore(concurrency)
        self._judges = asyncio.Semaphore(2 * grader.pool.workers)  # so that none is ever idle
        self._room = asyncio.Semaphore(concurrency + _MOST_WAITING)
        self._interruptible: set[asyncio.Task[Any]] = set()
        self._problem = functools.lru_cache(maxsize=256)(self._load_problem)
        self.stopping = False

    async def play(self) -> None:
        waiting = {Step.ASK: array("q"), Step.JUDGE: array("q")}
        for sample in self._store.samples.in_order(list(self._entrants)):
            if self._entrants[sample.run].wants(sample):
                waiting[sample.step].append(sample.id)
        async with asyncio.TaskGroup() as self._tasks:
            self._spawn(self._admit(waiting[Step.ASK], self._requests))
            self._spawn(self._admit(waiting[Step.JUDGE], self._judges))

    async def _play_sample(self, entrant: Entrant, sample: Sample) -> None:
        while entrant.wants(sample) and not self.stopping:
            if sample.step is Step.JUDGE:
                sample, failed = await self._judge(entrant, sample)
            else:
                sample, failed = await self._ask(entrant, sample)
            if failed:  # resuming tries it again
                return
            if entrant.plan.until_solved and sample.step is Step.DONE and not sample.solved_at:
                sample = self._next_sample(entrant, sample)

    async def _ask(self, entrant: Entrant, sample: Sample) -> tuple[Sample, bool]:
        assert entrant.asker
        async with self._requests:
            question = self._question(entrant, sample)
            task = asyncio.current_task()
            self._interruptible.discard(task)  # from here on, the reply may be paid for
            entrant.asking.add(sample.id)
            try:
                reply = await entrant.asker.ask(question)
                return self._store.attempts.add_reply(sample, question.messages[-1], reply), False
            except NoReply as error:
                self._store.attempts.add_fault(sample, Verdict.API, str(error))
            except Refused as error:
                entrant.asker.halted.set()
                self._store.runs.stop(entrant.run, str(error))
            except Withdrawn:
                pass
            finally:
                entrant.asking.discard(sample.id)
                self._interruptible.add(task)  # type: ignore[arg-type]
        return sample, True

    async def _judge(self, entrant: Entrant, sample: Sample) -> tuple[Sample, bool]:
        entrant.queued += 1
        try:
            await self._judges.acquire()
        finally:
            entrant.queued -= 1
        entrant.judging.add(sample.id)
        try:
            problem = self._problem(sample.run, sample.problem)
            for attempt, mark in enumerate(sample.marks, 1):
                if mark is None or mark.is_fault:
                    _, reply = self._store.attempts.reply(sample.id, attempt)
                    judgement = await self._grader.grade(entrant.benchmark, problem, reply)
                    sample = self._store.attempts.add_judgement(sample, attempt, judgement)
            return sample, sample.step is Step.JUDGE
        finally:
            entrant.judging.discard(sample.id)
            self._judges.release()

    def _question(self, entrant: Entrant, sample: Sample) -> Question:
        """The conversation as it really went, and then the newest feedback."""
        problem = self._problem(sample.run, sample.problem)
        if not sample.marks:
            return Question(problem, sample.number, (entrant.benchmark.prompt(problem),))
        attempts = self._store.attempts.of_sample(sample.id)
        assert attempts[-1].judgement
        said = [text for it in attempts for text in (it.prompt, as_history(it.reply))]
        return Question(problem, sample.number, (*said, attempts[-1].judgement.feedback))

    def _next_sample(self, entrant: Entrant, last: Sample) -> Sample:
        with self._store.writing():
            return open_next_sample(self._store, last.run, last.problem, entrant.plan) or last

    def _load_problem(self, run: int, problem: str) -> Problem:
        kind: type[Problem] = self._entrants[run].benchmark.problem_type
        return self._store.runs.problem(run, problem, kind)

    async def _admit(self, samples: Iterable[int], slots: asyncio.Semaphore) -> None:
        """Start each sample once a slot is free, so that those under way always go first."""
        for sample_id in samples:
            await self._room.acquire()
            async with slots:
                sample = self._store.samples.get(sample_id)
            task = self._spawn(self._play_sample(self._entrants[sample.run], sample))
            task.add_done_callback(lambda _: self._room.release())
            await asyncio.sleep(0)  # lets it take the slot

    def _spawn(self, work: Any) -> asyncio.Task[None]:
        task: asyncio.Task[None] = self._tasks.create_task(work)
        self._interruptible.add(task)
        task.add_done_callback(self._interruptible.discard)
        return task

    def stop(self) -> None:
        """Start nothing more. Replies in flight are still awaited and stored."""
        self.stopping = True
        for entrant in self._entrants.values():
            if entrant.asker:
                entrant.asker.halted.set()
        for task in self._interruptible:
            task.cancel()

    def gauges(self, entrant: Entrant) -> Gauges:
        return Gauges(
            asking=tuple(sorted(entrant.asking)),
            judging=tuple(sorted(entrant.judging)),
            queued=entrant.queued,
            stopping=self.stopping,
            trouble=entrant.asker.trouble if entrant.asker else "",
        )


def open_next_sample(store: Store, run: int, problem: str, plan: Plan) -> Sample | None:
    """Under --until-solved, a problem gets another sample only when all so far have failed."""
    samples = store.samples.of_problem(run, problem)
    failed = all(it.step is Step.DONE and not it.solved_at and not it.fault for it in samples)
    if not failed or len(samples) >= plan.samples:
        return None
    store.samples.add(run, problem, [len(samples)], plan.attempts)
    return store.samples.of_problem(run, problem)[-1]


def as_history(reply: Reply) -> str:
    """Reasoning is never sent back, and some servers refuse an empty message."""
    return split_reasoning(reply.text)[1].strip() or "(no answer)"
