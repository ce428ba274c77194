"""A stored run, as each format's writer takes it."""

import json
import time
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any

from msgspec.structs import replace

from upsolve.data.imported import IMPORTED
from upsolve.data.messages import assistant
from upsolve.data.problems import ContestProblem
from upsolve.data.runs import NEVER_SUBMITTED, Attempt, Reply, Run, Sample
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.formats.imported_samples import code_of
from upsolve.engine.formats.reading import imported_attempt
from upsolve.store import Store


class ExportSource:
    """A stored run, as formats write it. If `synced`, only the samples of a tool's command."""

    def __init__(self, store: Store, run: Run, *, synced: bool = False) -> None:
        self.store, self.run = store, run
        self.tool_files = store.tool_files.get(run.id)
        self._limited = synced and bool(self.tool_files.extents)
        self.problem = lru_cache(maxsize=64)(self._problem)
        self.left_out = 0  # samples that a format has no way to write

    @cached_property
    def benchmark(self) -> Benchmark[Any]:
        return benchmark_for(self.run.config, self.run.judge_config)

    def date(self, pattern: str, at: float | None = None) -> str:
        return time.strftime(pattern, time.localtime(at or self.run.created_at))

    def by_problem(self) -> dict[str, list[Sample]]:
        """Group the samples by problem, in the order in which the problems entered the run."""
        grouped: dict[str, list[Sample]] = {}
        for sample in self._samples(as_given=True):
            grouped.setdefault(sample.problem, []).append(sample)
        return grouped

    def samples(self) -> Iterable[Sample]:
        return self._samples(as_given=self.run.config.source != "model")

    def max_samples(self, problem: str) -> int:
        return self.tool_files.extent(problem).samples if self._limited else self.run.target.samples

    def _samples(self, *, as_given: bool) -> Iterator[Sample]:
        for sample in self.store.samples.in_order([self.run.id], as_given=as_given):
            if not self._limited:
                yield sample
            elif sample.number < (extent := self.tool_files.extent(sample.problem)).samples:
                allowed = min(sample.allowed, extent.attempts)
                yield replace(sample, verdicts=sample.verdicts[: extent.attempts], allowed=allowed)

    def attempts(self, sample: Sample) -> list[Attempt]:
        """List a sample's attempts. One that waits for a rejudge has no judgement.

        An agent's are given as answers, and one that never submitted as a single empty answer.
        """
        if not sample.verdicts and sample.verdict is Verdict.NOCODE:
            result = Result(Verdict.NOCODE, NEVER_SUBMITTED)
            return [imported_attempt(1, Reply(assistant("")), result)]
        stored = zip(self.store.judgements.attempts(sample.id), sample.verdicts, strict=False)
        return [
            Attempt(
                attempt.number,
                attempt.prompt,
                attempt.answer,
                attempt.judgement if verdict else None,
            )
            for attempt, verdict in stored
        ]

    def first_attempts(self, *, judged: bool) -> Iterator[tuple[Sample, Attempt]]:
        """Yield first attempts, for formats without repair. With `judged`, skip faults too."""
        for sample in self.samples():
            attempts = self.attempts(sample)
            if attempts and (not judged or scored_result(attempts[0])):
                yield sample, attempts[0]
            else:
                self.left_out += 1

    def code(self, sample: Sample, attempt: Attempt) -> str:
        return code_of(self.benchmark, self.problem(sample.problem), attempt)

    def _problem(self, id: str) -> Any:
        return self.store.problems.get(self.run.id, id, self.benchmark.problem_type)


def scored_result(attempt: Attempt) -> Result | None:
    """Return an attempt's result, or None if it has none or that is a fault."""
    result = attempt.judgement.result if attempt.judgement else None
    return None if result is None or result.verdict.is_fault else result


def original_entry(format: str, attempt: Attempt, *, has_verdict: bool = True) -> Any:
    """Return the entry that an attempt was imported from, unless a rejudge has outdated it."""
    if has_verdict and attempt.judgement and attempt.judgement.environment != IMPORTED:
        return None
    return json.loads(attempt.reply.original or "{}").get(format)


def json_lines(rows: Iterable[object]) -> Iterator[bytes]:
    return (f"{json.dumps(row)}\n".encode() for row in rows)


def example_names(problem: ContestProblem, result: Result) -> set[str]:
    """Name the example tests. A problem imported without data has only the result to go by."""
    named = {case.name for case in problem.tests if case.example}
    return named or {
        outcome.test for outcome in result.outcomes if outcome.test.startswith("sample/")
    }
