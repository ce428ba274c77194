"""The steps that every kind of command takes before its session begins."""

import contextlib
import os
import resource
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from upsolve.data.cache import Cache, download_is_intact
from upsolve.data.cache.index import indexed
from upsolve.data.cache.pruning import sweep_parts
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.files import sweep_folders
from upsolve.data.problems import Problem
from upsolve.data.readers import hub
from upsolve.data.runs import JudgeConfig, Plan, RunConfig
from upsolve.data.shards import read_shard
from upsolve.data.text import count
from upsolve.engine import models
from upsolve.engine.benchmarks import BENCHMARKS, benchmark_name, benchmark_type
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.config.options import Options
from upsolve.engine.judge.cluster import open_executor
from upsolve.engine.judge.judge import Judge
from upsolve.engine.models.base import Model
from upsolve.engine.models.budget import Budget, BudgetTracker
from upsolve.engine.models.local import LocalModel
from upsolve.engine.models.served import ServedModel
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runner.spool import ReplySpool
from upsolve.engine.runs.claim import DataSet, ResolvedRun, claim_run
from upsolve.engine.runs.selection import refuse_unsupported
from upsolve.judges.languages.toolchains import known_languages
from upsolve.store import Store, database_path

BASE_MAX_TOKENS = 1024  # on the completions route, servers otherwise stop after 16
_FEW_TOKENS = 1000
_OTHER_FILES = 32


class RunBuilder:
    """If `dry`, it opens no database and no model."""

    def __init__(self, options: Options, *, dry: bool = False) -> None:
        self.options, self.command, self.dry = options, options.command, dry
        self.cache = Cache.default()
        self.db = database_path(self.command.db)
        self.budget = None if self.command.budget is None else Budget(self.command.budget)
        self.shard = None if self.command.shard is None else read_shard(self.command.shard)
        self.notices: list[str] = []
        self.private = {str(self.db)}  # the paths to hide from judged programs
        self._data: dict[object, DataSet] = {}
        self._grader: Judge | None = None
        if self.budget and not self.budget.in_money and self.budget.limit < _FEW_TOKENS:
            limit = f"{self.budget.limit:g}"
            self.notices.append(f"--budget is {limit} tokens. For money, give {limit}usd.")
        if not dry:
            _make_cache(self.cache)
            sweep_folders()
            sweep_parts(self.cache)
        if not dry and self.db.exists() and self.db.stat().st_size:
            Store(self.db).close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if (error or self.dry) and self._grader:
            self._grader.pool.close()
        if isinstance(error, JudgeError):
            raise UpsolveError(f"The judge does not work here: {error}") from error

    @property
    def _judges(self) -> bool:
        return not (self.dry or self.command.no_judge)

    def benchmark(self, name: str, options: Options | None = None) -> tuple[Benchmark[Any], Plan]:
        kind, options = benchmark_type(name), options or self.options
        defaults = RunConfig(
            benchmark=benchmark_name(name),
            language=kind.default_language,
            prompt=kind.default_prompt,
        )
        draft = kind(options.settings(defaults), JudgeConfig(), self.cache)
        if options.command.protocol:
            options = options.with_defaults(draft.paper())
        if draft.settings.completions:
            options = options.with_defaults({"stop": kind.stops, "max_tokens": BASE_MAX_TOKENS})
        settings = options.settings(defaults)
        if kind.one_language and settings.language != kind.default_language:
            raise UpsolveError(
                f"--language has no meaning for {name}: its answers are in {kind.default_language}."
            )
        plan = options.plan(
            Plan(data=draft.published(), attempts=BENCHMARKS[defaults.benchmark].attempts),
            settings.language,
            self.cache,
        )
        plan = replace(plan, shards=(self.shard,) if self.shard else ())
        self.private.add(plan.data)
        return kind(settings, plan.judging, self.cache), plan

    def open_models(
        self, runs: Sequence[tuple[RunConfig, Plan]], api_key: str
    ) -> list[Model | None]:
        for settings, _ in runs:
            self.notices += [it for it in models.caveats(settings) if it not in self.notices]
        if self.dry:
            return [None] * len(runs)
        places = [(settings.model, plan.base_url) for settings, plan in runs]
        keyed = models.key_owners(places) if api_key else set()
        opened = [
            models.open_model(
                settings,
                plan,
                api_key if place in keyed else "",
                self.cache,
                [settings.language, *known_languages(plan.judging.toolchains)],
            )
            for (settings, plan), place in zip(runs, places, strict=True)
        ]
        for (settings, _), model in zip(runs, opened, strict=True):
            if isinstance(model, ServedModel) and not self._may_continue(settings):
                model.require_key()
        return [*opened]

    def _may_continue(self, settings: RunConfig) -> bool:
        if self.command.new or not (self.db.exists() and self.db.stat().st_size):
            return False
        with Store(self.db) as store:
            return any(run.settings.model == settings.model for run in store.runs.all())

    def tracker(self, settings: RunConfig, plan: Plan) -> BudgetTracker | None:
        if self.budget is None or models.is_scripted(settings.model):
            return None
        return BudgetTracker(self.budget, settings, plan.price)

    def read(self, benchmark: Benchmark[Any], plan: Plan) -> DataSet:
        if not plan.data:
            raise UpsolveError("No data set was given.", "Add --data with a file or a folder.")
        key = type(benchmark), plan.data, plan.revision, *benchmark.settings.variant.items()
        if key not in self._data:
            path, revision = Path(plan.data), ""
            if hub.on_hub(plan.data):
                path, revision = hub.fetch(plan.data, self.cache, plan.revision)
                if not download_is_intact(path):
                    path, revision = hub.fetch(plan.data, self.cache, revision, update=True)
            reader = benchmark.settings.benchmark, benchmark.settings.variant, plan.judging.variant
            sources, read = benchmark.sources(path), partial(benchmark.read, path)
            problems = indexed(self.cache, sources, reader, benchmark.problem_type, read, self.db)
            self._data[key] = DataSet(problems, revision)
        return self._data[key]

    def prepare(
        self, benchmark: Benchmark[Any], plan: Plan, problems: Sequence[Problem]
    ) -> list[Problem]:
        refuse_unsupported(problems)
        if self.shard:
            whole, problems = len(problems), [it for it in problems if self.shard.holds(it.id)]
            self.notices.append(
                f"Shard {self.shard} has {len(problems):,} of {count(whole, 'problem')}."
            )
        if self._grader is None:
            ray, workers = self.command.ray if self._judges else "", self.command.workers
            private = sorted(it for it in {plan.data, *self.private} if it and not hub.on_hub(it))
            pool = open_executor(ray, self.cache, private, workers, self.notices.append)
            self._grader = Judge(pool)
        prepared = benchmark.prepare(problems, self._grader.pool, judges=self._judges)
        if skipped := [problem for problem in prepared if problem.skipped]:
            self.notices.append(
                f"{len(skipped):,} of {count(len(prepared), 'problem')} cannot run here (ENV), "
                f"such as {skipped[0].id}: {skipped[0].skipped}"
            )
        return prepared

    def self_test(self, benchmark: Benchmark[Any], languages: set[str]) -> None:
        assert self._grader
        if self._judges:
            self._grader.self_test(benchmark, languages)

    def begin(self, applications: Sequence[ResolvedRun]) -> Runner:
        assert self._grader
        for application in applications:
            if isinstance(application.model, LocalModel):
                application.model.load()
        _allow_open_files(applications, self._grader.pool.workers)
        entrants = []
        with Store(self.db, create=True) as store:
            with store.writing():
                for application in applications:
                    entrant, notice = claim_run(
                        store, application, new=self.command.new, judges=self._judges
                    )
                    entrants.append(entrant)
                    self.notices += [notice] if notice else []
                spool = ReplySpool(self.db, self.cache, [store.runs.get(it.run) for it in entrants])
                if taken := spool.take_in(store):
                    replies = count(taken, "reply", "replies")
                    self.notices.append(f"Took in {replies} that could not be stored last time.")
                needed = _needed_models(store, entrants)
                store.runs.group([entrant.run for entrant in entrants])
                since = store.attempts.last_event()
            spool.discard()
        for model in needed:
            model.open()
        notices = list(dict.fromkeys(self.notices))
        return Runner(self.db, self._grader, spool, entrants, notices, since)


def _make_cache(cache: Cache) -> None:
    try:
        cache.root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UpsolveError(
            f"The cache cannot be made at {cache.root}: {error.strerror}.",
            "Set UPSOLVE_CACHE to another folder.",
        ) from error


def _needed_models(store: Store, entrants: Sequence[ActiveRun]) -> list[ServedModel]:
    asked = (it for it in entrants if store.samples.may_need_replies(it.run, it.plan))
    models = (it.client.model for it in asked if it.client)
    needed = [model for model in models if isinstance(model, ServedModel)]
    for model in needed:
        model.require_key()
    return needed


def _allow_open_files(applications: Sequence[ResolvedRun], workers: int) -> None:
    """Each request in flight holds a descriptor."""
    served = [it for it in applications if isinstance(it.model, ServedModel)]
    concurrency = max(it.plan.concurrency for it in applications)
    requests = min(concurrency, sum(len(it.problems) * it.plan.samples for it in served))
    others = _OTHER_FILES + 2 * min(workers, os.cpu_count() or 1)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for limit in (hard, max(soft, requests + others)):  # macOS refuses its own hard limit
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
            soft = limit
            break
    if requests and soft != resource.RLIM_INFINITY and soft < requests + others:
        raise UpsolveError(
            f"--concurrency {concurrency} needs {requests + others} open files, but the open-file "
            f"limit here is {soft}.",
            f"Raise the hard limit (ulimit -n), or give --concurrency {max(1, soft - others)}.",
        )
