"""`run`: a run for each model that is to be asked."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from upsolve.data.cache import fingerprint
from upsolve.data.command_options import OPTIONS
from upsolve.data.config import Api, ExecutionOptions, Price, RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.suggestions import suggest
from upsolve.data.text import count
from upsolve.engine import models
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.config.options import Options
from upsolve.engine.config.prices import EVERY_MODEL
from upsolve.engine.models.apis import default_api
from upsolve.engine.models.base import Model
from upsolve.engine.models.budget import BudgetTracker
from upsolve.engine.models.providers import canonical, split_model, takes_base_url
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runner.scope import Scope
from upsolve.engine.runs.builder import RunBuilder, shard_of
from upsolve.engine.runs.lookup import was_read_at
from upsolve.engine.runs.resolved import DataSet, ResolvedRun, RunRequest
from upsolve.engine.runs.selection import select
from upsolve.store import Store
from upsolve.store.files import has_content

WHERE_SOLUTIONS_GO = "In a problem package, they are in submissions/accepted/."


class _Opened(NamedTuple):
    request: RunRequest
    model: Model | None
    tracker: BudgetTracker | None


def start_run(name: str, options: Options) -> Runner:
    """Ask each model for solutions."""
    return start_runs([(name, options)])


def start_runs(jobs: Sequence[tuple[str, Options]]) -> Runner:
    """Benchmarks, each with its options, as one command: one budget and one pool of judges."""
    with RunBuilder(jobs[0][1]) as builder:
        return builder.claim(resolve_runs(builder, jobs))


def resolve_runs(builder: RunBuilder, jobs: Sequence[tuple[str, Options]]) -> list[ResolvedRun]:
    """A run for each model of each job. What is quick to check is checked for all of them first."""
    opened = [(options, _open_models(builder, name, options)) for name, options in jobs]
    requests = [run.request for _, runs in opened for run in runs]
    configs = [request.config for request in requests]
    check_prices([options for _, options in jobs], configs)
    identities = {fingerprint([request.config, request.source.location]) for request in requests}
    if len(identities) < len(requests):
        raise UpsolveError(
            "Two of these runs have the same model, data and settings.", "Give each a name."
        )
    resolved = []
    for options, runs in opened:
        first = runs[0].request
        benchmark, target = first.benchmark, first.target
        data = builder.read(benchmark, first.source)
        chosen = select(data.problems, options.command, first.source.location, builder.notices)
        problems = builder.prepare(benchmark, builder.in_shard(chosen, shard_of(options)))
        _check_problems(builder, benchmark, problems, {run.request.config.model for run in runs})
        builder.self_test(benchmark, {benchmark.language(problem) for problem in problems})
        scope = Scope(
            problems=frozenset(problem.id for problem in problems),
            samples=target.samples,
            attempts=target.attempts,
            turns=target.turns,
            until_solved=target.until_solved,
            judges=builder.judges,
        )
        resolved += [
            ResolvedRun(
                request=with_data_variant(request, data),
                name=_name(request, configs),
                scope=scope,
                problems=problems,
                data=data,
                model=model,
                tracker=tracker,
            )
            for request, model, tracker in runs
        ]
    return resolved


def with_config(request: RunRequest, **changes: Any) -> RunRequest:
    config, judge_config = replace(request.config, **changes), request.benchmark.judge_config
    return dataclasses.replace(request, benchmark=benchmark_for(config, judge_config))


def with_data_variant(request: RunRequest, data: DataSet) -> RunRequest:
    """With the benchmark's options that the data decides."""
    implied = request.benchmark.defaults.variant(data.problems)
    return with_config(request, variant=request.config.variant | implied)


def _check_problems(
    builder: RunBuilder, benchmark: Benchmark[Any], problems: Sequence[Problem], asked: set[str]
) -> None:
    has_solutions = any(problem.solutions for problem in problems)
    if models.REFERENCE in asked and problems and not has_solutions:
        raise UpsolveError("These problems have no solutions of their own.", WHERE_SOLUTIONS_GO)
    for problem in problems:
        if problem.unsupported:
            continue
        if asked != {models.REFERENCE} and not problem.statement.strip():
            raise UpsolveError(
                f"Problem {problem.id} has no statement in text, so there is nothing to ask.",
                "Add one, such as statement.md, or choose the others with --problems.",
            )
        benchmark.prompt(problem)
    if notes := [f"{problem.id}: {note}" for problem in problems for note in problem.notes]:
        more = f" ({count(len(notes) - 1, 'more note')} like it; see `upsolve check`)"
        builder.notices.append(f"{notes[0].rstrip('.')}{more if len(notes) > 1 else ''}.")


def models_for(benchmark: Benchmark[Any], options: Options) -> Sequence[str]:
    given, baseline = options.command.models, benchmark.defaults.baseline()
    if baseline and set(given) - {models.REFERENCE}:
        raise UpsolveError(f"The {baseline} asks no model.", "Leave out --model.")
    if not (given or baseline):
        raise UpsolveError("No model was given.", "Name one with --model.")
    return given or [models.REFERENCE]


def _open_models(builder: RunBuilder, name: str, options: Options) -> list[_Opened]:
    shared = builder.request(name, options)
    _check_agent(shared.benchmark, options)
    scripts = dict(map(models.identify, models_for(shared.benchmark, options)))
    requests = []
    for model, script in scripts.items():
        request = with_config(shared, model=model)
        request = with_config(request, api=_api_of(builder, request, options))
        price = price_of(options, request.config)
        execution = replace(shared.execution, script=script, price=price)
        if not takes_url(model, scripts):
            execution = with_servers_of(execution, ExecutionOptions())
        requests.append(dataclasses.replace(request, execution=execution))
    opened = builder.open_models(requests, options.command.api_key)
    return [
        _Opened(request, model, builder.tracker(request))
        for request, model in zip(requests, opened, strict=True)
    ]


def _api_of(builder: RunBuilder, request: RunRequest, options: Options) -> Api:
    config = request.config
    if not models.is_served(config.model):
        return "chat"
    if options.has("api"):
        return config.api
    live, in_batches = (default_api(config, batch) for batch in (False, True))
    if live == in_batches:
        return live
    earlier = _earlier_apis(builder, request)
    has_live_run = live in earlier
    if not request.execution.batch:  # so that leaving out --batch finishes that run
        return in_batches if earlier.get(in_batches) and not has_live_run else live
    if has_live_run:
        builder.notices.append(
            f"{config.model} takes batches only in the {in_batches} API, so its run in the {live}"
            f" API is not continued. To finish this one without --batch, give --api {in_batches}."
        )
    return in_batches


def _earlier_apis(builder: RunBuilder, request: RunRequest) -> dict[Api, bool]:
    """The APIs in which this command already has a run, and whether it was asked in batches."""
    if builder.dry or builder.command.new or not has_content(builder.db):
        return {}
    config, apis = request.config, dict[Api, bool]()
    with Store(builder.db) as store:
        batched = store.batches.runs()
        for run in store.runs.all():
            variant = run.config.variant | config.variant  # the data decides some of it
            is_same = run.config == replace(config, api=run.config.api, variant=variant)
            if is_same and was_read_at(run, request.source.location):
                apis[run.config.api] = apis.get(run.config.api) or run.id in batched
    return apis


def _check_agent(benchmark: Benchmark[Any], options: Options) -> None:
    config = benchmark.config
    if not config.agent:
        if given := [name for name in ("turns", "tool_time") if options.has(name)]:
            raise UpsolveError(f"{OPTIONS[given[0]].flag} is for agents.", "Add --agent.")
        return
    if refusal := benchmark.trials.refusal:
        raise UpsolveError(f"--agent cannot be used on {config.benchmark}: {refusal}.")
    if config.completions:
        raise UpsolveError("--agent needs a chat model, since --completions has no tools.")
    if any(model.startswith(models.LOCAL) for model in options.command.models):
        raise UpsolveError(
            "--agent needs a server that reads tool calls, which hf:NAME is not.",
            "Serve the model with vLLM or llama.cpp, and give --base-url.",
        )
    if "tools" in config.extra_body:
        raise UpsolveError("--extra-body may not set 'tools' with --agent, which has its own.")


def takes_url(model: str, others: Iterable[str]) -> bool:
    served = list(filter(models.is_served, others))
    return model in served and takes_base_url(model, served)


def with_servers_of(execution: ExecutionOptions, other: ExecutionOptions) -> ExecutionOptions:
    return replace(execution, base_url=other.base_url, replicas=other.replicas)


def price_of(options: Options, config: RunConfig) -> Price | None:
    prices = {canonical(name): price for name, price in options.prices.items()}
    names = *_price_names(config), EVERY_MODEL
    return next((prices[name] for name in names if name in prices), None)


def check_prices(jobs: Sequence[Options], configs: Sequence[RunConfig]) -> None:
    known = {name for config in configs for name in _price_names(config)}
    given = {canonical(name) for options in jobs for name in options.prices}
    if unknown := sorted(given - known - {EVERY_MODEL}):
        raise UpsolveError(
            f"--price: {unknown[0]!r} is not one of this command's models.",
            suggest(unknown[0], known),
        )


def _price_names(config: RunConfig) -> list[str]:
    """What `--price NAME=` may call a run."""
    bare = split_model(config.model)[1].removeprefix(models.LOCAL)
    return list(filter(None, (config.name, config.model, models.short_name(config.model), bare)))


def _name(request: RunRequest, configs: Sequence[RunConfig]) -> str:
    config = request.config
    model = request.benchmark.defaults.baseline() or models.short_name(config.model)
    shared = any(other.name == config.name and other.model != config.model for other in configs)
    model += " agent" if config.agent and "agent" not in model else ""
    return f"{config.name} ({model})" if config.name and shared else config.name or model
