"""The repair loop: ask, store, judge, store, and ask again with the feedback."""

import functools
from collections.abc import Callable, Sequence

from upsolve.data.problems import Problem
from upsolve.data.runs import Reply, Sample, Step
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.extraction import split_reasoning
from upsolve.engine.judge.judge import Grader
from upsolve.engine.models.base import NoReply, Question, Refused
from upsolve.engine.models.client import Withdrawn
from upsolve.engine.runner.active_run import Entrant
from upsolve.engine.runner.writer import Scribe


class Loop:
    def __init__(
        self, scribe: Scribe, grader: Grader, entrants: Sequence[Entrant], freed: Callable[[], None]
    ) -> None:
        self._scribe, self._store, self._grader, self._freed = scribe, scribe.store, grader, freed
        self._kinds = {it.run: it.benchmark.problem_type for it in entrants}
        self._problem = functools.lru_cache(maxsize=256)(self._load_problem)

    async def step(self, entrant: Entrant, sample: Sample) -> Sample | None:
        """The sample after its next step, or None after a fault: it rests until tried again."""
        return await (self._judge if sample.step is Step.JUDGE else self._ask)(entrant, sample)

    async def _ask(self, entrant: Entrant, sample: Sample) -> Sample | None:
        assert entrant.asker
        scribe, store = self._scribe, self._store
        question = await scribe.read(lambda: self._question(entrant, sample))
        entrant.asking[sample.id] = question.draft
        try:
            reply = await entrant.asker.ask(question, lambda: entrant.paused or bool(scribe.error))
        except NoReply as error:
            fault = sample, Verdict.API, str(error)
            await scribe.write(lambda: store.attempts.add_fault(*fault))
        except Refused as error:
            entrant.asker.halted.set()
            await scribe.write(functools.partial(store.runs.stop, entrant.run, str(error)))
        except Withdrawn:
            return sample  # it waits in line, without holding a slot
        else:
            return await scribe.add_reply(sample, question.messages[-1], reply)
        return None

    async def _judge(self, entrant: Entrant, sample: Sample) -> Sample | None:
        scribe, attempts = self._scribe, self._store.attempts
        due = [n for n, mark in enumerate(sample.marks, 1) if mark is None or mark.is_fault]
        for attempt in due:
            problem, reply = await scribe.read(functools.partial(self._answer, sample, attempt))
            judgement = await self._grader.grade(entrant.benchmark, problem, reply)
            if attempt == due[-1]:  # the next sample need not wait for the commit
                entrant.judging.discard(sample.id)
                self._freed()
            add = functools.partial(attempts.add_judgement, sample, attempt, judgement)
            sample = await scribe.write(add)
        return None if sample.unjudged else sample

    def _answer(self, sample: Sample, attempt: int) -> tuple[Problem, Reply]:
        _, reply = self._store.attempts.reply(sample.id, attempt)
        return self._problem(sample.run, sample.problem), reply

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
            for text in (it.prompt, it.reply.text if base else _as_history(it.reply))
        ]
        question = Question(problem, sample.number, (*said, attempts[-1].judgement.feedback))
        return question.without_oldest(attempts[-1].reply.dropped)

    def _load_problem(self, run: int, problem: str) -> Problem:
        kind: type[Problem] = self._kinds[run]
        return self._store.runs.problem(run, problem, kind)


def _as_history(reply: Reply) -> str:
    """Reasoning is never sent back, and some servers refuse an empty message."""
    return split_reasoning(reply.text)[1].strip() or "(no answer)"
