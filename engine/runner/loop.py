"""The repair loop: ask, store, judge, store, and ask again with the feedback."""

import functools
from collections.abc import Callable, Sequence

from upsolve.data.problems import Problem
from upsolve.data.runs import Reply, Sample, Step
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.extraction import split_reasoning
from upsolve.engine.judge.judge import Judge
from upsolve.engine.models.base import FatalProviderError, ModelRequest, RequestFailed
from upsolve.engine.models.client import RequestCancelled
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.writer import StoreWriter


class Loop:
    def __init__(
        self,
        writer: StoreWriter,
        grader: Judge,
        entrants: Sequence[ActiveRun],
        freed: Callable[[], None],
    ) -> None:
        self._writer, self._store, self._grader, self._freed = writer, writer.store, grader, freed
        self._kinds = {it.run: it.benchmark.problem_type for it in entrants}
        self._problem = functools.lru_cache(maxsize=256)(self._load_problem)

    async def step(self, entrant: ActiveRun, sample: Sample) -> Sample | None:
        """The sample after its next step, or None after a fault: it rests until tried again."""
        return await (self._judge if sample.step is Step.JUDGE else self._ask)(entrant, sample)

    async def _ask(self, entrant: ActiveRun, sample: Sample) -> Sample | None:
        assert entrant.client
        writer, store = self._writer, self._store
        question = await writer.read(lambda: self._question(entrant, sample))
        entrant.asking[sample.id] = question.draft
        try:
            reply = await entrant.client.ask(question, lambda: entrant.paused or bool(writer.error))
        except RequestFailed as error:
            fault = sample, Verdict.API, str(error)
            await writer.write(lambda: store.attempts.add_fault(*fault))
        except FatalProviderError as error:
            entrant.client.halted.set()
            await writer.write(functools.partial(store.runs.stop, entrant.run, str(error)))
        except RequestCancelled:
            return sample  # it waits in line, without holding a slot
        else:
            return await writer.add_reply(sample, question.messages[-1], reply)
        return None

    async def _judge(self, entrant: ActiveRun, sample: Sample) -> Sample | None:
        writer, attempts = self._writer, self._store.attempts
        due = [n for n, mark in enumerate(sample.verdicts, 1) if mark is None or mark.is_fault]
        for attempt in due:
            problem, reply = await writer.read(functools.partial(self._answer, sample, attempt))
            judgement = await self._grader.grade(entrant.benchmark, problem, reply)
            if attempt == due[-1]:  # the next sample need not wait for the commit
                entrant.judging.discard(sample.id)
                self._freed()
            add = functools.partial(attempts.add_judgement, sample, attempt, judgement)
            sample = await writer.write(add)
        return None if sample.unjudged else sample

    def _answer(self, sample: Sample, attempt: int) -> tuple[Problem, Reply]:
        _, reply = self._store.attempts.reply(sample.id, attempt)
        return self._problem(sample.run, sample.problem), reply

    def _question(self, entrant: ActiveRun, sample: Sample) -> ModelRequest:
        """The conversation as it really went, and then the newest feedback."""
        problem = self._problem(sample.run, sample.problem)
        if not sample.verdicts:
            return ModelRequest(problem, sample.number, (entrant.benchmark.prompt(problem),))
        attempts = self._store.attempts.of_sample(sample.id)
        assert attempts[-1].judgement
        base = entrant.benchmark.settings.completions  # its text goes on from the prompt as it is
        said = [
            text
            for it in attempts
            for text in (it.prompt, it.reply.text if base else _as_history(it.reply))
        ]
        question = ModelRequest(problem, sample.number, (*said, attempts[-1].judgement.feedback))
        return question.without_oldest(attempts[-1].reply.dropped)

    def _load_problem(self, run: int, problem: str) -> Problem:
        kind: type[Problem] = self._kinds[run]
        return self._store.runs.problem(run, problem, kind)


def _as_history(reply: Reply) -> str:
    """Reasoning is never sent back, and some servers refuse an empty message."""
    return split_reasoning(reply.text)[1].strip() or "(no answer)"
