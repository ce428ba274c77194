"""Turns a command into a session. Whatever can be wrong is found before the store is touched."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.runs import Plan, Reply, Run, Settings
from upsolve.data.text import count
from upsolve.engine import models
from upsolve.engine.benchmarks import benchmark_type
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.enrolment import Application, DataSet, Given
from upsolve.engine.lookup import find_runs
from upsolve.engine.models.providers import base_url_for
from upsolve.engine.options import Options
from upsolve.engine.preparing import Starter
from upsolve.engine.selection import refuse_unsupported, select, suggest
from upsolve.engine.session import Session
from upsolve.judges.toolchains import known_languages
from upsolve.store import Store


def start_run(name: str, options: Options) -> Session:
    """Ask each model for solutions."""
    with Starter(options) as starter:
        benchmark, plan = starter.benchmark(name)
        names = list(dict.fromkeys(options.command.models))
        if not names:
            raise UpsolveError("No model was given.", "Add --model.")
        entrants = []
        for model in names:
            identity, script = models.identify(model)
            url = base_url_for(model, [it for it in names if models.is_served(it)], plan.base_url)
            own_plan = replace(plan, script=script, base_url=url if models.is_served(model) else "")
            entrants.append((replace(benchmark.settings, model=identity), own_plan))
        opened = starter.open_models(entrants)
        data = starter.read(benchmark, plan)
        problems = starter.prepare(
            benchmark, plan, select(data.problems, options.command, plan.data)
        )
        for problem in problems:
            if not problem.statement.strip() and names != [models.REFERENCE]:
                raise UpsolveError(
                    f"Problem {problem.id} has no statement in text, so there is nothing to ask.",
                    "Add one as Markdown or LaTeX, or choose the others with --problems.",
                )
            benchmark.prompt(problem)
        starter.prove(benchmark, {benchmark.language(problem) for problem in problems})
        return starter.begin(
            [
                Application(
                    label=_label(settings, len(names)),
                    benchmark=type(benchmark)(settings, plan.judging, starter.cache),
                    plan=own_plan,
                    problems=problems,
                    data=data,
                    model=model,
                )
                for (settings, own_plan), model in zip(entrants, opened, strict=True)
            ]
        )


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
        plans = [options.plan(run.plan, run.settings.language, starter.cache) for run in runs]
        asking = [
            (run, plan)
            for run, plan in zip(runs, plans, strict=True)
            if not rejudge and _may_ask(store, run, plan)
        ]
        opened = starter.open_models([(run.settings, plan) for run, plan in asking])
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
                    rejudge=rejudge,
                )
            )
        return starter.begin(applications)


def _may_ask(store: Store, run: Run, plan: Plan) -> bool:
    if run.settings.source != "model":
        return False
    grows = plan.samples > run.plan.samples or plan.attempts > run.plan.attempts
    return grows or any(
        not (sample.solved_at or sample.closed)
        and (
            len(sample.marks) < sample.allowed
            or (plan.until_solved and sample.number + 1 < plan.samples)
        )
        for sample in store.samples.of_run(run.id)
    )


def _problems_now(
    starter: Starter, store: Store, run: Run, benchmark: Benchmark[Any], plan: Plan
) -> tuple[DataSet | None, list[Problem]]:
    """A run's problems as its data has them now, or else as they were stored."""
    data = None
    if plan.data != run.plan.data or os.path.exists(plan.data):
        data = starter.read(benchmark, plan)
    else:
        starter.notices.append(f"{plan.data} is gone, so the tests come from the cache.")
    fresh = {problem.id: problem for problem in data.problems} if data else {}
    ids = [entry.id for entry in store.runs.entries(run.id)]
    if data and (lost := [it for it in ids if it not in fresh]):
        if len(lost) == len(ids):
            raise UpsolveError(f"{plan.data} holds none of the problems of run {run.id}.")
        starter.notices.append(
            f"{plan.data} no longer holds {count(len(lost), 'problem')} of run {run.id}, such as "
            f"{lost[0]}. Those keep their old tests."
        )
    kind = benchmark.problem_type
    return data, [fresh.get(it) or store.runs.problem(run.id, it, kind) for it in ids]


def _label(settings: Settings, entrants: int) -> str:
    model = models.short_name(settings.model)
    return (
        f"{settings.name} ({model})" if settings.name and entrants > 1 else settings.name or model
    )
