"""From a stored reply to its judgement."""

import asyncio
import functools
import json
import platform
from collections import OrderedDict
from typing import TYPE_CHECKING, Any, TypeAlias

from upsolve import __version__
from upsolve.data.cache import fingerprint
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.runs import Judgement, Reply
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.judges.pool import Executor
from upsolve.judges.selftest import JobWithProvenance, SelfTest

if TYPE_CHECKING:
    from upsolve.judges.worker_context import Job

Facts: TypeAlias = dict[str, str]

_REMEMBERED = 4096
_CUT_OFF = "Your reply was cut off at the token limit, so keep the next one shorter."


class Judge:
    """Shared by the runs of one command, so that identical programs are judged once."""

    def __init__(self, pool: Executor) -> None:
        self.pool = pool
        self._results: OrderedDict[str, asyncio.Future[tuple[Result, Facts]]] = OrderedDict()
        self._facts: dict[SelfTest, Facts] = {}
        self._own_facts = functools.cache(lambda benchmark: benchmark.facts())
        self._described = functools.cache(self._describe)

    def self_test(self, benchmark: Benchmark[Any], languages: set[str]) -> None:
        """Raise now if a language cannot be judged here."""
        if not benchmark.runs_code:
            return
        wanted = [self._self_test(benchmark, language) for language in sorted(languages)]
        tests = {it: self.pool.submit(it) for it in wanted if it not in self._facts}
        self._facts |= {key: test.result() for key, test in tests.items()}

    async def grade(self, benchmark: Benchmark[Any], problem: Problem, reply: Reply) -> Judgement:
        language = reply.language or benchmark.language(problem)
        code = reply.text if reply.is_code else benchmark.extract(problem, reply.text, language)
        judge = ""
        if reply.final or not code or code.isspace():
            why = (
                "The reply was cut off." if reply.truncated else "No answer was found in the reply."
            )
            result = Result(Verdict.NOCODE, reply.final or why)
        else:
            try:
                facts = await self._facts_of(benchmark, language)
                job = benchmark.job(problem, code, language)
                found, facts = (job, facts) if isinstance(job, Result) else await self._result(job)
                judge = self._described(benchmark, tuple(facts.items()))
                result = benchmark.settle(problem, found)
            except (JudgeError, OSError) as error:
                result = Result(Verdict.JE, str(error))
            except UpsolveError as error:
                result = Result(Verdict.ENV, str(error))
        feedback = ""
        if result.verdict is not Verdict.AC and not result.verdict.is_fault and not reply.final:
            feedback = benchmark.feedback(problem, result, language)
            feedback = f"{_CUT_OFF}\n{feedback}" if reply.truncated else feedback
        return Judgement(
            code=code or "", language=language, result=result, feedback=feedback, judge=judge
        )

    async def _facts_of(self, benchmark: Benchmark[Any], language: str) -> Facts:
        """Those of a judge that has proved itself in this language."""
        if not benchmark.runs_code:
            return {"upsolve": __version__, "compiler": f"Python {platform.python_version()}"}
        test = self._self_test(benchmark, language)
        if test not in self._facts:
            self._facts[test] = await asyncio.wrap_future(self.pool.submit(test))
        return self._facts[test]

    def _describe(self, benchmark: Benchmark[Any], facts: tuple[tuple[str, str], ...]) -> str:
        judging = benchmark.judging
        limits = {it: getattr(judging, it) for it in ("time_factor", "ignore_time_limits")}
        return json.dumps(dict(facts) | limits | self._own_facts(benchmark))

    def _self_test(self, benchmark: Benchmark[Any], language: str) -> SelfTest:
        libraries = self._own_facts(benchmark).get("libraries", "")
        return SelfTest(benchmark.judging.sandbox, benchmark.toolchain(language), libraries)

    async def _result(self, job: "Job[Result]") -> tuple[Result, Facts]:
        key = fingerprint([type(job).__name__, job])
        if key not in self._results:
            self._results[key] = future = asyncio.wrap_future(
                self.pool.submit(JobWithProvenance(job))
            )
            future.add_done_callback(functools.partial(self._forget_if_failed, key))
            if len(self._results) > _REMEMBERED:
                self._results.popitem(last=False)
        return await asyncio.shield(self._results[key])

    def _forget_if_failed(self, key: str, future: asyncio.Future[Any]) -> None:
        """A full disk or a lost worker says nothing of the next try."""
        if future.cancelled() or future.exception():
            self._results.pop(key, None)
