"""The repair loop: ask, store, judge, store, and ask again with the feedback."""

import asyncio
import functools
from collections.abc import Mapping

from upsolve.data.problems import Problem
from upsolve.data.runs import Plan, Reply, Sample, Step
from upsolve.data.verdicts import Verdict
from upsolve.engine.entrant import Entrant
from upsolve.engine.extraction import split_reasoning
from upsolve.engine.grading import Grader
from upsolve.engine.models.asking import Withdrawn
from upsolve.engine.models.base import NoReply, Question, Refused
from upsolve.store import Store


class Loop:
    def __init__(self, store: Store, grader: Grader, entrants: Mapping[int, Entrant]) -> None:
        self._store, self._grader, self._entrants = store, grader, entrants
        self.requests = asyncio.Semaphore(max(it.plan.concurrency for it in entrants.values()))
        self.judges = asyncio.Semaphore(2 * grader.pool.workers)  # so that no worker is ever idle
        self._problem = functools.lru_cache(maxsize=256)(self._load_problem)

    async def play(self, entrant: Entrant, sample: Sample) -> None:
        """Take a sample as far as it goes. After a fault it rests until it is tried again."""
        while entrant.wants(sample) and not entrant.stopping:
            step = self._judge if sample.step is Step.JUDGE else self._ask
            if (moved := await step(entrant, sample)) is None:
                return
            sample = moved

    async def _ask(self, entrant: Entrant, sample: Sample) -> Sample | None:
        assert entrant.asker
        if entrant.asker.halted.is_set():
            return None
        async with entrant.turn(self.requests):
            question = self._question(entrant, sample)
            try:
                with entrant.paying(sample, question.draft):
                    reply = await entrant.asker.ask(question)
                return self._store.attempts.add_reply(sample, question.messages[-1], reply)
            except NoReply as error:
                self._store.attempts.add_fault(sample, Verdict.API, str(error))
            except Refused as error:
                entrant.asker.halted.set()
                self._store.runs.stop(entrant.run, str(error))
            except Withdrawn:
                if not entrant.asker.halted.is_set():
                    return sample  # it waits out the pause without holding a slot
        return None

    async def _judge(self, entrant: Entrant, sample: Sample) -> Sample | None:
        async with entrant.judge_turn(self.judges, sample):
            problem = self._problem(sample.run, sample.problem)
            for attempt, mark in enumerate(sample.marks, 1):
                if mark is None or mark.is_fault:
                    _, reply = self._store.attempts.reply(sample.id, attempt)
                    judgement = await self._grader.grade(entrant.benchmark, problem, reply)
                    sample = self._store.attempts.add_judgement(sample, attempt, judgement)
        return None if sample.step is Step.JUDGE else sample

    def _question(self, entrant: Entrant, sample: Sample) -> Question:
        """The conversation as it really went, and then the newest feedback."""
        problem = self._problem(sample.run, sample.problem)
        if not sample.marks:
            return Question(problem, sample.number, (entrant.benchmark.prompt(problem),))
        attempts = self._store.attempts.of_sample(sample.id)
        assert attempts[-1].judgement
        base = entrant.benchmark.settings.completions  # its text goes on from the prompt as it is
        said = [
            text
            for it in attempts
            for text in (it.prompt, it.reply.text if base else as_history(it.reply))
        ]
        question = Question(problem, sample.number, (*said, attempts[-1].judgement.feedback))
        return question.without_oldest(attempts[-1].reply.dropped)

    def _load_problem(self, run: int, problem: str) -> Problem:
        kind: type[Problem] = self._entrants[run].benchmark.problem_type
        return self._store.runs.problem(run, problem, kind)


def as_history(reply: Reply) -> str:
    """Reasoning is never sent back, and some servers refuse an empty message."""
    return split_reasoning(reply.text)[1].strip() or "(no answer)"


def open_next_sample(store: Store, run: int, problem: str, plan: Plan) -> Sample | None:
    """Under --until-solved, a problem gets another sample only when all so far have failed."""
    samples = store.samples.of_problem(run, problem)
    failed = all(it.step is Step.DONE and not it.solved_at and not it.fault for it in samples)
    if not failed or len(samples) >= plan.samples:
        return None
    with store.writing():
        store.samples.add(run, problem, [len(samples)], plan.attempts)
    return store.samples.of_problem(run, problem)[-1]
