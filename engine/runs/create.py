"""`run`: a run for each model that is to be asked."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from upsolve.data.cache import fingerprint
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.runs import Plan, RunConfig
from upsolve.data.suggestions import suggest
from upsolve.data.text import count
from upsolve.engine import models
from upsolve.engine.benchmarks.base import Benchmark, benchmark_for
from upsolve.engine.config.options import Options
from upsolve.engine.models.prices import EVERY_MODEL
from upsolve.engine.models.providers import split_model, takes_base_url
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.claim import ResolvedRun
from upsolve.engine.runs.selection import select

WHERE_SOLUTIONS_GO = "In a problem package, they are in submissions/accepted/."


def start_run(name: str, options: Options) -> Runner:
    """Ask each model for solutions."""
    return start_runs([(name, options)])


def start_runs(jobs: Sequence[tuple[str, Options]]) -> Runner:
    """Benchmarks, each with its options, as one command: one budget and one pool of judges."""
    with RunBuilder(jobs[0][1]) as setup:
        return setup.begin(apply(setup, jobs))


def apply(setup: RunBuilder, jobs: Sequence[tuple[str, Options]]) -> list[ResolvedRun]:
    """A run for each model of each job. What is quick to check is checked for all of them first."""
    fields = [(options, _entrants(setup, name, options)) for name, options in jobs]
    everyone = [entrant for _, entrants in fields for entrant in entrants]
    check_prices([options for _, options in jobs], [it.benchmark.settings for it in everyone])
    if len({fingerprint([it.benchmark.settings, it.plan.data]) for it in everyone}) < len(everyone):
        raise UpsolveError(
            "Two of these runs have the same model, data and settings.", "Give each a name."
        )
    applications = []
    for options, entrants in fields:
        benchmark, plan = entrants[0].benchmark, entrants[0].plan
        data = setup.read(benchmark, plan)
        problems = setup.prepare(benchmark, plan, select(data.problems, options.command, plan.data))
        _check_problems(
            setup, benchmark, problems, {it.benchmark.settings.model for it in entrants}
        )
        setup.self_test(benchmark, {benchmark.language(problem) for problem in problems})
        applications += [
            dataclasses.replace(
                it,
                label=_label(it, everyone),
                benchmark=it.benchmark.on(data.problems),
                problems=problems,
                data=data,
            )
            for it in entrants
        ]
    return applications


def _check_problems(
    setup: RunBuilder, benchmark: Benchmark[Any], problems: Sequence[Problem], asked: set[str]
) -> None:
    if models.REFERENCE in asked and problems and not any(it.solutions for it in problems):
        raise UpsolveError("These problems have no solutions of their own.", WHERE_SOLUTIONS_GO)
    for problem in problems:
        if asked != {models.REFERENCE} and not problem.statement.strip():
            raise UpsolveError(
                f"Problem {problem.id} has no statement in text, so there is nothing to ask.",
                "Add one, such as statement.md, or choose the others with --problems.",
            )
        benchmark.prompt(problem)
    if notes := [f"{problem.id}: {note}" for problem in problems for note in problem.notes]:
        more = f" ({count(len(notes) - 1, 'more note')} like it; see `upsolve check`)"
        setup.notices.append(f"{notes[0].rstrip('.')}{more * (len(notes) > 1)}.")


def models_for(benchmark: Benchmark[Any], options: Options) -> Sequence[str]:
    given = options.command.models
    if benchmark.baseline() and set(given) - {models.REFERENCE}:
        raise UpsolveError(f"The {benchmark.baseline()} asks no model.", "Leave out --model.")
    if not (given or benchmark.baseline()):
        raise UpsolveError("No model was given.", "Name one with --model.")
    return given or [models.REFERENCE]


def _entrants(setup: RunBuilder, name: str, options: Options) -> list[ResolvedRun]:
    """They have their models, but as yet no problems."""
    benchmark, plan = setup.benchmark(name, options)
    scripts = dict(map(models.identify, models_for(benchmark, options)))
    runs = []
    for model, script in scripts.items():
        settings = replace(benchmark.settings, model=model)
        own = replace(plan, script=script, price=options.price_of(*price_names(settings)))
        runs.append((settings, own if takes_url(model, scripts) else served_at(own, Plan())))
    return [
        ResolvedRun(
            label="",
            benchmark=benchmark_for(settings, plan.judging),
            plan=own,
            problems=(),
            data=None,
            model=model,
            tracker=setup.tracker(settings, own),
        )
        for (settings, own), model in zip(
            runs, setup.open_models(runs, options.api_key), strict=True
        )
    ]


def takes_url(model: str, others: Iterable[str]) -> bool:
    served = [it for it in others if models.is_served(it)]
    return model in served and takes_base_url(model, served)


def served_at(plan: Plan, place: Plan) -> Plan:
    return replace(plan, base_url=place.base_url, replicas=place.replicas)


def price_names(settings: RunConfig) -> list[str]:
    """What `--price NAME=` may call it."""
    model = settings.model
    bare = split_model(model)[1].removeprefix(models.LOCAL)
    return [it for it in (settings.name, model, models.short_name(model), bare) if it]


def check_prices(options: Sequence[Options], runs: Sequence[RunConfig]) -> None:
    known = {name for settings in runs for name in price_names(settings)}
    for name in {name for it in options for name in it.prices} - known - {EVERY_MODEL}:
        raise UpsolveError(f"--price names {name!r}, which is not entered.", suggest(name, known))


def _label(application: ResolvedRun, everyone: Sequence[ResolvedRun]) -> str:
    settings, others = application.benchmark.settings, (it.benchmark.settings for it in everyone)
    model = application.benchmark.baseline() or models.short_name(settings.model)
    shared = any(it.name == settings.name and it.model != settings.model for it in others)
    return f"{settings.name} ({model})" if settings.name and shared else settings.name or model
