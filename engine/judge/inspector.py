"""Judges a stored attempt again, or profiles it, for display. Nothing here counts in a score."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from upsolve.data.errors import UpsolveError
from upsolve.data.messages import assistant
from upsolve.data.problems import Problem
from upsolve.data.profiles import Profile
from upsolve.data.runs import Judgement, Reply, Run
from upsolve.data.verdicts import Failure
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.judge.judge import EngineJudge
from upsolve.judges.contest.job import ContestJob

_WHOLE_BYTES = 16 << 20


class AttemptInspector:
    """Its methods block, and may be called from any thread."""

    def __init__(self, db: Path, run: Run, problem: Problem, open_judges: set[EngineJudge]) -> None:
        self._open_judges = open_judges  # the caller closes these to stop work under way
        self._private, self._problem = (run.data.location, str(db)), problem
        self._benchmark = benchmark_for(run.config, run.judge_config)

    def file_name(self, language: str) -> str:
        return self._benchmark.toolchain(language).source

    def grade(self, code: str, language: str) -> Judgement:
        reply = Reply(assistant(code), is_code=True, language=language)
        with self._judge() as judge:
            return judge.grade(self._benchmark, self._problem, reply)

    def untruncated_failure(self, judgement: Judgement) -> Failure:
        """Only the ends of a long test are stored, so this runs it again."""
        job = self._benchmark.job(self._problem, judgement.code, judgement.language)
        failure = judgement.result.failure
        if not failure or not isinstance(job, ContestJob):
            raise UpsolveError("There is no failing test with input and output to read.")
        tests = tuple(case for case in job.tests if case.name == failure.test)
        with self._judge() as judge:
            result = judge.submit(replace(job, tests=tests, excerpt_bytes=_WHOLE_BYTES)).result()
        if not result.failure:
            raise UpsolveError(f"This time {failure.test} gave {result.verdict}.", result.message)
        return result.failure

    def profile(self, judgement: Judgement) -> Profile:
        job = self._benchmark.profile_job(self._problem, judgement.code, judgement.language)
        if job is None:
            raise UpsolveError(
                "This attempt cannot be profiled.",
                "The profiler takes Python, C++ and Java, on tests that are inputs or arguments.",
            )
        with self._judge() as judge:
            return judge.submit(job).result()

    @contextlib.contextmanager
    def _judge(self) -> Iterator[EngineJudge]:
        with EngineJudge(1, private=self._private) as judge:
            self._open_judges.add(judge)
            try:
                yield judge
            finally:
                self._open_judges.discard(judge)
