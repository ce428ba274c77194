"""Turns a command into a session. Whatever can be wrong is found before the store is touched."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from upsolve.data.cache import fingerprint
from upsolve.data.errors import UpsolveError
from upsolve.data.hub import on_hub
from upsolve.data.problems import Problem
from upsolve.data.runs import Plan, Reply, Run, Settings
from upsolve.data.text import count
from upsolve.engine import models
from upsolve.engine.adoption import WITHOUT_DATA, matched
from upsolve.engine.benchmarks import benchmark_type
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.enrolment import Application, DataSet, Given
from upsolve.engine.lookup import find_runs
from upsolve.engine.models.providers import split_model, takes_base_url
from upsolve.engine.options import Options
from upsolve.engine.preparing import Starter
from upsolve.engine.prices import EVERY_MODEL
from upsolve.engine.selection import refuse_unsupported, select, suggest
from upsolve.engine.session import Session
from upsolve.judges.languages.toolchains import known_languages
from upsolve.store import Store


def start_run(name: str, options: Options) -> Session:
    """Ask each model for solutions."""
    return start_runs([(name, options)])


def start_runs(jobs: Sequence[tuple[str, Options]]) -> Session:
    """Benchmarks, each with its options, as one command: one budget and one pool of judges."""
    with Starter(jobs[0][1]) as starter:
        return starter.begin(apply(starter, jobs))


def apply(starter: Starter, jobs: Sequence[tuple[str, Options]]) -> list[Application]:
    """A run for each model of each job. What is quick to check is checked for all of them first."""
    fields = [(options, _entrants(starter, name, options)) for name, options in jobs]
    everyone = [entrant for _, entrants in fields for entrant in entrants]
    _check_prices([options for _, options in jobs], [it.benchmark.settings for it in everyone])
    if len({fingerprint([it.benchmark.settings, it.plan.data]) for it in everyone}) < len(everyone):
        raise UpsolveError(
            "Two of these runs have the same model, data and settings.", "Give each a name."
        )
    applications = []
    for options, entrants in fields:
        benchmark, plan = entrants[0].benchmark, entrants[0].plan
        data = starter.read(benchmark, plan)
        problems = starter.prepare(
            benchmark, plan, select(data.problems, options.command, plan.data)
        )
        asks = any(it.benchmark.settings.model != models.REFERENCE for it in entrants)
        for problem in problems:
            if asks and not problem.statement.strip():
                raise UpsolveError(
                    f"Problem {problem.id} has no statement in text, so there is nothing to ask.",
                    "Add one as Markdown or LaTeX, or choose the others with --problems.",
                )
            benchmark.prompt(problem)
        starter.prove(benchmark, {benchmark.language(problem) for problem in problems})
        applications += [
            dataclasses.replace(it, label=_label(it, everyone), problems=problems, data=data)
            for it in entrants
        ]
    return applications


def _entrants(starter: Starter, name: str, options: Options) -> list[Application]:
    """They have their models, but as yet no problems."""
    benchmark, plan = starter.benchmark(name, options)
    scripts = dict(map(models.identify, benchmark.models(options.command.models)))
    if not scripts:
        raise UpsolveError("No model was given.", "Add --model.")
    runs = []
    for model, script in scripts.items():
        settings = replace(benchmark.settings, model=model)
        own = replace(plan, script=script, price=options.price_of(*_names(settings)))
        runs.append((settings, own if _takes_url(model, scripts) else _at(own, Plan())))
    return [
        Application(
            label="",
            benchmark=type(benchmark)(settings, plan.judging, starter.cache),
            plan=own,
            problems=(),
            data=None,
            model=model,
            meter=starter.meter(settings, own),
        )
        for (settings, own), model in zip(
            runs, starter.open_models(runs, options.api_key), strict=True
        )
    ]


def _takes_url(model: str, others: Iterable[str]) -> bool:
    served = [it for it in others if models.is_served(it)]
    return model in served and takes_base_url(model, served)


def _at(plan: Plan, place: Plan) -> Plan:
    return replace(plan, base_url=place.base_url, replicas=place.replicas)


def _names(settings: Settings) -> list[str]:
    """What `--price NAME=` may call it."""
    model = settings.model
    bare = split_model(model)[1].removeprefix(models.LOCAL)
    return [it for it in (settings.name, model, models.short_name(model), bare) if it]


def _check_prices(options: Sequence[Options], runs: Sequence[Settings]) -> None:
    known = {name for settings in runs for name in _names(settings)}
    for name in {name for it in options for name in it.prices} - known - {EVERY_MODEL}:
        raise UpsolveError(f"--price names {name!r}, which is not entered.", suggest(name, known))


def start_judge(name: str, options: Options) -> Session:
    """Judge answers that were made elsewhere."""
    with Starter(options) as starter:
        benchmark, plan = starter.benchmark(name)
        path = Path(options.command.answers).expanduser()
        answers = list(benchmark.read_answers(path))
        data = starter.read(benchmark, plan)
        chosen = {problem.id for problem in select(data.problems, options.command, plan.data)}
        languages = known_languages(plan.judging.toolchains)
        given, strangers = [], []
        ids = {benchmark.plain_id(problem.id): problem.id for problem in data.problems}
        for answer in answers:
            if answer.problem not in data.positions:
                known = ids.get(benchmark.plain_id(answer.problem), answer.problem)
                answer = replace(answer, problem=known)
            if answer.problem not in data.positions:
                strangers.append(answer)
            elif answer.problem in chosen:
                if answer.language and answer.language not in languages:
                    raise UpsolveError(
                        f"{answer.where}: there is no language called {answer.language!r}.",
                        f"Choose from {', '.join(languages)}.",
                    )
                language = answer.language or ""
                reply = Reply(text=answer.text, is_code=answer.is_code, language=language)
                given.append(Given(answer.problem, reply))
        if strangers and given and benchmark.comes_in_parts:
            starter.notices.append(
                f"Left out {count(len(strangers), 'answer')} to problems that are not in the "
                f"chosen data, such as {strangers[0].problem}."
            )
        elif strangers:
            raise UpsolveError(
                f"{strangers[0].where}: {plan.data} has no problem {strangers[0].problem!r}.",
                suggest(strangers[0].problem, data.positions),
            )
        if not given:
            raise UpsolveError(f"{path} has no answer to the chosen problems.")
        return starter.begin_given(benchmark, plan, data, given, "answers", path.name)


def start_check(name: str, options: Options) -> Session:
    """Judge the data set's own solutions, on every test."""
    with Starter(options) as starter:
        benchmark, plan = starter.benchmark(name)
        plan = replace(plan, judging=replace(plan.judging, all_tests=True))
        data = starter.read(benchmark, plan)
        problems = select(data.problems, options.command, plan.data)
        refuse_unsupported(problems)
        given = []
        for problem in problems:
            starter.notices += [f"{problem.id}: {note}" for note in problem.notes]
            for solution in problem.solutions:
                if not benchmark.can_run(solution.language):
                    starter.notices.append(
                        f"{problem.id}: skipped {solution.name}, as there is no compiler for "
                        f"{solution.language} here."
                    )
                    continue
                code = starter.cache.read(solution.code).decode(errors="replace")
                reply = Reply(text=code, is_code=True, language=solution.language)
                given.append(Given(problem.id, reply, solution.name))
        if not given:
            said = " ".join(starter.notices[:3])
            raise UpsolveError(f"{plan.data} has no solutions of its own that can run here.", said)
        if bare := len(problems) - len({it.problem for it in given}):
            starter.notices.append(
                f"Not checked, for lack of a solution: {count(bare, 'problem')}."
            )
        return starter.begin_given(benchmark, plan, data, given, "solutions", "own solutions")


def start_again(names: Sequence[str], options: Options, *, rejudge: bool = False) -> Session:
    """Continue stored runs, or judge their replies again."""
    with Starter(options) as starter, Store(starter.db) as store:
        runs = find_runs(store, names)
        _check_prices([options], [run.settings for run in runs])
        plans = [_plan_again(starter, run, runs) for run in runs]
        asking = [
            (run, plan)
            for run, plan in zip(runs, plans, strict=True)
            if not rejudge and _may_ask(store, run, plan)
        ]
        opened = starter.open_models(
            [(run.settings, plan) for run, plan in asking], options.api_key
        )
        model_of = {run.id: model for (run, _), model in zip(asking, opened, strict=True)}
        applications = []
        for run, plan in zip(runs, plans, strict=True):
            benchmark = benchmark_type(run.settings.benchmark)(
                run.settings, plan.judging, starter.cache
            )
            data, problems = _problems_now(starter, store, run, benchmark, plan)
            problems = starter.prepare(
                benchmark, plan, select(problems, options.command, f"Run {run.id}")
            )
            own = {benchmark.language(problem) for problem in problems}
            named = store.attempts.languages(run.id) or {""}
            starter.prove(benchmark, (named - {""}) | (own if "" in named else set()))
            applications.append(
                Application(
                    label=run.label,
                    benchmark=benchmark,
                    plan=plan,
                    problems=problems,
                    data=data,
                    run=run,
                    model=model_of.get(run.id),
                    meter=starter.meter(run.settings, plan) if run.id in model_of else None,
                    rejudge=rejudge,
                )
            )
        return starter.begin(applications)


def _plan_again(starter: Starter, run: Run, runs: Sequence[Run]) -> Plan:
    options = starter.options
    plan = options.plan(run.plan, run.settings.language, starter.cache)
    starter.private.add(plan.data)
    # A new address is for the runs that had one, and must not draw another provider's key.
    moved = [it for it in runs if it.plan.base_url]
    named = (it.settings.model for it in runs if it.settings.source == "model")
    if not (run in moved if moved else _takes_url(run.settings.model, named)):
        plan = _at(plan, run.plan)
    return replace(plan, price=options.price_of(*_names(run.settings)) or plan.price)


def _may_ask(store: Store, run: Run, plan: Plan) -> bool:
    if run.settings.source != "model":
        return False
    grows = plan.samples > run.plan.samples or plan.attempts > run.plan.attempts
    return grows or store.samples.may_need_replies(run.id, plan)


def _problems_now(
    starter: Starter, store: Store, run: Run, benchmark: Benchmark[Any], plan: Plan
) -> tuple[DataSet | None, list[Problem]]:
    """A run's problems as its data has them now, or else as they were stored."""
    data = None
    if not plan.data:
        raise UpsolveError(f"Run {run.id} was imported without its data.", "Give --data.")
    if plan.data != run.plan.data or os.path.exists(plan.data):
        data = starter.read(benchmark, plan)
    elif on_hub(plan.data):
        try:
            data = starter.read(benchmark, plan)
        except UpsolveError as error:
            starter.notices.append(f"{error.message} The tests come from the cache.")
    else:
        starter.notices.append(f"{plan.data} is gone, so the tests come from the cache.")
    entries = store.runs.entries(run.id)
    fresh = {problem.id: problem for problem in data.problems} if data else {}
    if data and run.settings.source == "imported":
        fresh = {
            id: replace(it, id=id) for id, it in matched(benchmark, entries, data.problems).items()
        }
    ids = [entry.id for entry in entries]
    if data and (lost := [it for it in ids if it not in fresh]):
        if len(lost) == len(ids):
            raise UpsolveError(f"{plan.data} holds none of the problems of run {run.id}.")
        starter.notices.append(
            f"{plan.data} no longer holds {count(len(lost), 'problem')} of run {run.id}, such as "
            f"{lost[0]}. Those keep their old tests."
        )
    kind = benchmark.problem_type
    problems = (fresh.get(it) or store.runs.problem(run.id, it, kind) for it in ids)
    return data, [problem for problem in problems if problem.unsupported != WITHOUT_DATA]


def _label(application: Application, everyone: Sequence[Application]) -> str:
    settings, others = application.benchmark.settings, (it.benchmark.settings for it in everyone)
    model = models.short_name(settings.model)
    shared = any(it.name == settings.name and it.model != settings.model for it in others)
    return f"{settings.name} ({model})" if settings.name and shared else settings.name or model
