"""The steps that every kind of command takes before its `Runner` starts."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias

from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.cache.index import indexed
from upsolve.data.cache.pruning import remove_partial_files
from upsolve.data.config import DataSource, ExecutionOptions, JudgeConfig, RunConfig, RunTarget
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.files import remove_stale_folders
from upsolve.data.problems import Problem, with_unique_ids
from upsolve.data.readers import remote
from upsolve.data.shards import Shard, read_shard
from upsolve.data.text import count, storable
from upsolve.engine import models
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.registry import benchmark_or_plugin, benchmark_type, spec_of
from upsolve.engine.config.options import Options
from upsolve.engine.judge.judge import EngineJudge
from upsolve.engine.models.apis import check_api
from upsolve.engine.models.base import Model
from upsolve.engine.models.budget import Budget, BudgetTracker
from upsolve.engine.models.local import LocalModel
from upsolve.engine.models.pricing import price_table
from upsolve.engine.models.served import ServedModel
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runner.spool import ReplySpool
from upsolve.engine.runs.claim import claim_run
from upsolve.engine.runs.housekeeping import checked_tags
from upsolve.engine.runs.lookup import find_or_create
from upsolve.engine.runs.open_files import require_open_files
from upsolve.engine.runs.resolved import DataSet, ResolvedRun, RunRequest
from upsolve.engine.runs.selection import unchosen_notices, unsupported_notices
from upsolve.judges.languages.toolchains import known_languages
from upsolve.store import Store, database_path
from upsolve.store.files import has_content

BASE_MAX_TOKENS = 1024  # on the completions route, servers otherwise stop after 16
_FEW_TOKENS = 1000

Lookup: TypeAlias = Callable[[Store, ResolvedRun, bool], ResolvedRun]


class RunBuilder:
    """Holds what the runs of one command share. If `dry`, it opens no database, model or judge."""

    def __init__(self, options: Options, *, dry: bool = False) -> None:
        self.options, self.command, self.dry = options, options.command, dry
        self.judges = not (dry or self.command.no_judge)
        self.cache = Cache.default()
        self.db = database_path(self.command.db)
        self.budget = None if self.command.budget is None else Budget(self.command.budget)
        self.workers = options.workers
        self.notices: list[str] = []
        self.private = {str(self.db)}  # the paths to hide from judged programs
        self._data: dict[object, DataSet] = {}
        self._judge: EngineJudge | None = None
        if self.budget and not self.budget.in_money and self.budget.limit < _FEW_TOKENS:
            limit = f"{self.budget.limit:g}"
            self.notices.append(f"--budget is {limit} tokens. For money, give {limit}usd.")
        if not dry:
            _make_cache(self.cache)
            remove_stale_folders()
            remove_partial_files(self.cache)
        if not dry and has_content(self.db):
            with Store(self.db) as store:
                store.require_writable()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error and self._judge:
            self._judge.close()
        if isinstance(error, JudgeError) and not isinstance(error, UpsolveError):
            raise UpsolveError(f"The judge does not work here: {error}") from error

    @property
    def judge(self) -> EngineJudge:
        """Started on first use, by when `private` must hold the path of every data set."""
        if self._judge is None:
            ray = self.command.ray if self.judges else ""
            warn = self.notices.append
            self._judge = EngineJudge(self.workers, ray=ray, private=self.private, warn=warn)
        return self._judge

    def request(self, name: str, options: Options | None = None) -> RunRequest:
        """What the options ask of a benchmark, with its own defaults for the rest."""
        name, options = benchmark_or_plugin(name), options or self.options
        kind, spec = benchmark_type(name), spec_of(name)
        if foreign := options.foreign(own := spec.declarations):
            raise UpsolveError(f"{foreign[0].flag} has no meaning for {name}.")
        defaults = RunConfig(
            benchmark=name, language=kind.default_language, prompt=kind.default_prompt
        )
        draft = kind(options.run_config(defaults, own), JudgeConfig(), self.cache)
        if options.command.protocol:
            options = options.with_defaults(draft.defaults.paper())
        if draft.config.completions:
            base_model = {"stop": draft.base_model.stops, "max_tokens": BASE_MAX_TOKENS}
            options = options.with_defaults(base_model)
        config = options.run_config(defaults, own)
        if kind.one_language and config.language != kind.default_language:
            raise UpsolveError(
                f"--language has no meaning for {name}: its answers are in {kind.default_language}."
            )
        judge_config = options.judge_config(JudgeConfig(), config.language, self.cache, own)
        shard = shard_of(options)
        source = options.data(DataSource(location=draft.defaults.data()))
        self.private.add(source.location)
        return RunRequest(
            benchmark=kind(config, judge_config, self.cache),
            target=options.target(
                RunTarget(attempts=spec.attempts, shards=(shard,) if shard else ())
            ),
            source=source,
            execution=self.execution(options, ExecutionOptions(plugin_file=spec.file)),
            tags=checked_tags(options.command.tags),
            study=storable(options.command.study),
        )

    def execution(self, options: Options, defaults: ExecutionOptions) -> ExecutionOptions:
        """A cluster's number of workers is no default for this machine."""
        execution = options.execution(defaults)
        return replace(execution, workers=defaults.workers) if self.command.ray else execution

    def open_models(self, requests: Sequence[RunRequest], api_key: str) -> list[Model | None]:
        for request in requests:
            self.notices += models.caveats(request.config)
            if models.is_served(request.config.model):
                check_api(request.config, request.execution)
            elif request.execution.batch:
                self.notices.append(f"--batch has no meaning for {request.config.model}.")
        if self.dry:
            return [None] * len(requests)
        places = [(request.config.model, request.execution.base_url) for request in requests]
        keyed = models.key_owners(places) if api_key else set()
        opened: list[Model | None] = []
        for request, place in zip(requests, places, strict=True):
            config, toolchains = request.config, request.benchmark.judge_config.toolchains
            languages = [config.language, *known_languages(toolchains)]
            key = api_key if place in keyed else ""
            opened.append(models.open_model(config, request.execution, key, self.cache, languages))
        for request, model in zip(requests, opened, strict=True):
            if isinstance(model, ServedModel) and not self._may_continue(request.config):
                model.require_key()
        return opened

    def _may_continue(self, config: RunConfig) -> bool:
        if self.command.new or not has_content(self.db):
            return False
        with Store(self.db) as store:
            return any(run.config.model == config.model for run in store.runs.all())

    def tracker(self, request: RunRequest) -> BudgetTracker | None:
        if self.budget is None or models.is_scripted(request.config.model):
            return None
        config, execution = request.config, request.execution
        table = price_table(config, execution) if self.budget.in_money else None
        batch = execution.batch and models.is_served(config.model)
        return BudgetTracker(self.budget, config, execution.price, table, batch=batch)

    def read(self, benchmark: Benchmark[Any], source: DataSource) -> DataSet:
        location, config = source.location, benchmark.config
        if not location:
            raise UpsolveError("No data set was given.", "Add --data with a file or a folder.")
        key = type(benchmark), location, source.revision, *config.variant.items()
        if key not in self._data:
            path, revision = Path(location), ""
            if remote.is_remote(location):
                files = benchmark.defaults.files()
                path, revision = remote.fetch(location, self.cache, source.revision, files)
            reader = config.benchmark, config.variant, benchmark.judge_config.variant
            # Editing a plug-in's file must make its data be read again.
            sources = [*benchmark.sources(path), Path(inspect.getfile(type(benchmark)))]
            problems = indexed(
                self.cache,
                sources,
                reader,
                benchmark.problem_type,
                lambda: with_unique_ids(benchmark.read(path)),
                self.db,
            )
            self.notices += benchmark.defaults.notices(path)
            self._data[key] = DataSet(problems, revision)
        return self._data[key]

    def fetch(self, name: str) -> dict[str, str]:
        """Download the newest revision of a benchmark's data, and say where it is."""
        request = self.request(name)
        data, files = request.source.location, request.benchmark.defaults.files()
        if not remote.is_remote(data):
            raise UpsolveError(
                f"There is nothing to download: {data} is on this machine.",
                "Give --data hf:OWNER/NAME[:SPLIT].",
            )
        fetched = remote.fetch(data, self.cache, files=files, update=True)
        return {"data": data, "revision": fetched.revision, "path": str(fetched.path)}

    def in_shard(self, problems: Sequence[Problem], shard: Shard | None) -> list[Problem]:
        chosen = [problem for problem in problems if not shard or shard.holds(problem.id)]
        if shard:
            whole = count(len(problems), "problem")
            self.notices.append(f"Shard {shard} has {len(chosen):,} of {whole}.")
        return chosen

    def prepare(self, benchmark: Benchmark[Any], problems: Sequence[Problem]) -> list[Problem]:
        """Set their limits, and mark as skipped those that cannot be judged."""
        if self.judges:
            prepared = self.judge.prepare(benchmark, problems)
        else:
            prepared = benchmark.preparation.prepare(problems, None)
        self.notices += benchmark.preparation.notices
        self.notices += unsupported_notices(prepared, bool(self.command.problems))
        if self.judges and (skipped := [problem for problem in prepared if problem.skipped]):
            self.notices.append(
                f"{len(skipped):,} of {count(len(prepared), 'problem')} cannot run here (ENV), "
                f"such as {skipped[0].id}: {skipped[0].skipped}"
            )
        return [
            replace(problem, skipped=f"It cannot be judged: {problem.unsupported}.")
            if problem.unsupported
            else problem
            for problem in prepared
        ]

    def self_test(self, benchmark: Benchmark[Any], languages: Iterable[str]) -> None:
        if self.judges:
            self.judge.self_test(benchmark, languages)

    def claim(self, runs: Sequence[ResolvedRun], lookup: Lookup = find_or_create) -> Runner:
        """Store the runs and claim them, all in one transaction. `lookup` says which they are."""
        for resolved in runs:
            if isinstance(resolved.model, LocalModel):
                resolved.model.load()
        served = [run for run in runs if isinstance(run.model, ServedModel)]
        require_open_files(
            concurrency=max(run.request.execution.concurrency for run in runs),
            samples=sum(len(run.problems) * run.request.target.samples for run in served),
            workers=self.judge.workers,
        )
        with Store(self.db, create=True) as store:
            with store.writing():
                claims, needed = [], []
                runs = [lookup(store, resolved, self.command.new) for resolved in runs]
                stored = [store.runs.get(resolved.run_id or 0) for resolved in runs]
                for run in stored:
                    store.owners.claim(run.id)
                spool = ReplySpool(self.db, self.cache, stored)
                if restored := spool.restore(store):
                    replies = count(restored, "reply", "replies")
                    self.notices.append(f"Took in {replies} that could not be stored last time.")
                for resolved in runs:
                    claims.append(claim := claim_run(store, resolved))
                    self.notices += claim.notices
                    self.notices += unchosen_notices(
                        store, claim.active.run, resolved.scope.problems, self.command
                    )
                    if claim.needs_replies and isinstance(resolved.model, ServedModel):
                        resolved.model.require_key()
                        needed.append(resolved.model)
                store.runs.set_latest([run.id for run in stored])
                since = store.judgements.last_event()
            spool.remove_files()
        for model in needed:
            model.open()
        active_runs, notices = [claim.active for claim in claims], list(dict.fromkeys(self.notices))
        return Runner(self.db, self.judge, spool, active_runs, notices, since)


def shard_of(options: Options) -> Shard | None:
    return None if options.command.shard is None else read_shard(options.command.shard)


def _make_cache(cache: Cache) -> None:
    try:
        cache.root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UpsolveError(
            f"The cache cannot be made at {cache.root}: {error.strerror}.",
            "Set UPSOLVE_CACHE to another folder.",
        ) from error
