"""The steps that every kind of command takes before its session begins."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from msgspec.structs import replace

from upsolve.data.cache import Cache, fingerprint
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.runs import Plan, Settings
from upsolve.data.text import count
from upsolve.engine import models
from upsolve.engine.benchmarks import benchmark_name, benchmark_type
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.enrolment import Application, DataSet, Given, enrol
from upsolve.engine.grading import Grader
from upsolve.engine.models.base import Model
from upsolve.engine.options import Options
from upsolve.engine.selection import refuse_unsupported
from upsolve.engine.session import Session
from upsolve.judges.pool import Pool
from upsolve.judges.toolchains import known_languages
from upsolve.store import Store, database_path


class Starter:
    def __init__(self, options: Options) -> None:
        self.options, self.command = options, options.command
        self.cache = Cache.default()
        self.db = database_path(self.command.db)
        self.notices: list[str] = []
        self._data: dict[object, DataSet] = {}
        self._grader: Grader | None = None
        if self.db.exists() and self.db.stat().st_size:
            Store(self.db).close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error and self._grader:
            self._grader.pool.close()
        if isinstance(error, JudgeError):
            raise UpsolveError(f"The judge does not work here: {error}") from error

    def benchmark(self, name: str) -> tuple[Benchmark[Any], Plan]:
        kind = benchmark_type(name)
        settings = self.options.settings(
            Settings(
                benchmark=benchmark_name(name),
                language=kind.default_language,
                prompt=kind.default_prompt,
            )
        )
        plan = self.options.plan(
            Plan(attempts=kind.default_attempts), settings.language, self.cache
        )
        return kind(settings, plan.judging, self.cache), plan

    def open_models(self, runs: Sequence[tuple[Settings, Plan]]) -> list[Model]:
        keyed = models.key_owners(runs) if self.options.api_key else set()
        return [
            models.open_model(
                settings,
                plan,
                self.options.api_key if settings.model in keyed else "",
                self.cache,
                [settings.language, *known_languages(plan.judging.toolchains)],
            )
            for settings, plan in runs
        ]

    def read(self, benchmark: Benchmark[Any], plan: Plan) -> DataSet:
        if not plan.data:
            raise UpsolveError("No data set was given.", "Add --data with a file or a folder.")
        key = type(benchmark), plan.data, *benchmark.settings.variant.items()
        if key not in self._data:
            self._data[key] = DataSet(list(benchmark.read(Path(plan.data))))
        return self._data[key]

    def prepare(
        self, benchmark: Benchmark[Any], plan: Plan, problems: Sequence[Problem]
    ) -> list[Problem]:
        refuse_unsupported(problems)
        if self._grader is None:
            workers = self.command.workers or _cores()
            self._grader = Grader(Pool(self.cache, (plan.data, str(self.db)), workers))
        prepared = benchmark.prepare(problems, self._grader.pool, judges=not self.command.no_judge)
        if skipped := [problem for problem in prepared if problem.skipped]:
            self.notices.append(
                f"{len(skipped):,} of {count(len(prepared), 'problem')} cannot run here (ENV), "
                f"such as {skipped[0].id}: {skipped[0].skipped}"
            )
        return prepared

    def prove(self, benchmark: Benchmark[Any], languages: set[str]) -> None:
        assert self._grader
        if not self.command.no_judge:
            self._grader.prove(benchmark, languages)

    def begin_given(
        self,
        benchmark: Benchmark[Any],
        plan: Plan,
        data: DataSet,
        given: Sequence[Given],
        source: Literal["answers", "solutions"],
        label: str,
    ) -> Session:
        counts = Counter(answer.problem for answer in given)
        settings = replace(benchmark.settings, source=source, model=fingerprint(given), prompt="")
        plan = replace(plan, attempts=1, samples=max(counts.values()))
        benchmark = type(benchmark)(settings, plan.judging, self.cache)
        answered = [problem for problem in data.problems if problem.id in counts]
        problems = {problem.id: problem for problem in self.prepare(benchmark, plan, answered)}
        self.prove(
            benchmark,
            {it.reply.language or benchmark.language(problems[it.problem]) for it in given},
        )
        application = Application(
            label=settings.name or label,
            benchmark=benchmark,
            plan=plan,
            problems=list(problems.values()),
            data=data,
            given=given,
            rejudge=source == "solutions",  # the question is what they earn here and now
        )
        return self.begin([application])

    def begin(self, applications: Sequence[Application]) -> Session:
        assert self._grader
        entrants = []
        with Store(self.db, create=True) as store, store.writing():
            for application in applications:
                entrant, notice = enrol(
                    store, application, new=self.command.new, judges=not self.command.no_judge
                )
                entrants.append(entrant)
                self.notices += [notice] if notice else []
            store.runs.group([entrant.run for entrant in entrants])
            since = store.attempts.last_event()
        return Session(self.db, self._grader, entrants, self.notices, since)


def _cores() -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return len(allowed) or os.cpu_count() or 1
