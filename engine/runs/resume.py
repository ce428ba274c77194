"""`resume` and `rejudge`: more work on runs that are already stored."""

import os
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.readers.hub import on_hub
from upsolve.data.runs import Plan, Run
from upsolve.data.text import count
from upsolve.engine.benchmarks.base import Benchmark, benchmark_for
from upsolve.engine.config.options import Options
from upsolve.engine.formats.imported_samples import WITHOUT_DATA, matched
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.claim import DataSet, ResolvedRun
from upsolve.engine.runs.create import check_prices, price_names, served_at, takes_url
from upsolve.engine.runs.selection import select
from upsolve.store import Store


def resume_runs(names: Sequence[str], options: Options, *, rejudge: bool = False) -> Runner:
    """Continue stored runs, or judge their replies again."""
    with RunBuilder(options) as setup, Store(setup.db) as store:
        runs = store.runs.named(names)
        check_prices([options], [run.settings for run in runs])
        plans = [_plan_again(setup, run, runs) for run in runs]
        asking = [
            (run, plan)
            for run, plan in zip(runs, plans, strict=True)
            if not rejudge and _may_ask(store, run, plan)
        ]
        opened = setup.open_models([(run.settings, plan) for run, plan in asking], options.api_key)
        model_of = {run.id: model for (run, _), model in zip(asking, opened, strict=True)}
        applications = []
        for run, plan in zip(runs, plans, strict=True):
            benchmark = benchmark_for(run.settings, plan.judging)
            data, problems = _problems_now(setup, store, run, benchmark, plan)
            problems = setup.prepare(
                benchmark, plan, select(problems, options.command, f"Run {run.id}")
            )
            own = {benchmark.language(problem) for problem in problems}
            named = store.attempts.languages(run.id) or {""}
            setup.self_test(benchmark, (named - {""}) | (own if "" in named else set()))
            applications.append(
                ResolvedRun(
                    label=run.label,
                    benchmark=benchmark,
                    plan=plan,
                    problems=problems,
                    data=data,
                    run=run,
                    model=model_of.get(run.id),
                    tracker=setup.tracker(run.settings, plan) if run.id in model_of else None,
                    rejudge=rejudge,
                )
            )
        return setup.begin(applications)


def _plan_again(setup: RunBuilder, run: Run, runs: Sequence[Run]) -> Plan:
    options = setup.options
    plan = options.plan(run.plan, run.settings.language, setup.cache)
    setup.private.add(plan.data)
    # A new address is for the runs that had one, and must not draw another provider's key.
    moved = [it for it in runs if it.plan.base_url]
    named = (it.settings.model for it in runs if it.settings.source == "model")
    if not (run in moved if moved else takes_url(run.settings.model, named)):
        plan = served_at(plan, run.plan)
    if _grows(run, plan):  # unlike a replaced tool, `resume` takes up every problem again
        filed = {id: replace(it, given_up=False) for id, it in plan.filed.items()}
        plan = replace(plan, filed=filed)
    return replace(plan, price=options.price_of(*price_names(run.settings)) or plan.price)


def _may_ask(store: Store, run: Run, plan: Plan) -> bool:
    if run.settings.source != "model":
        return False
    return _grows(run, plan) or store.samples.may_need_replies(run.id, plan)


def _grows(run: Run, plan: Plan) -> bool:
    return plan.samples > run.plan.samples or plan.attempts > run.plan.attempts


def _problems_now(
    setup: RunBuilder, store: Store, run: Run, benchmark: Benchmark[Any], plan: Plan
) -> tuple[DataSet | None, list[Problem]]:
    """A run's problems as its data has them now, or else as they were stored."""
    data = None
    if not plan.data:
        raise UpsolveError(f"Run {run.id} was imported without its data.", "Give --data.")
    if plan.data != run.plan.data or os.path.exists(plan.data):
        data = setup.read(benchmark, plan)
    elif on_hub(plan.data):
        try:
            data = setup.read(benchmark, plan)
        except UpsolveError as error:
            setup.notices.append(f"{error.message} The tests come from the cache.")
    else:
        setup.notices.append(f"{plan.data} is gone, so the tests come from the cache.")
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
        setup.notices.append(
            f"{plan.data} no longer holds {count(len(lost), 'problem')} of run {run.id}, such as "
            f"{lost[0]}. Those keep their old tests."
        )
    kind = benchmark.problem_type
    problems = (fresh.get(it) or store.runs.problem(run.id, it, kind) for it in ids)
    return data, [problem for problem in problems if problem.unsupported != WITHOUT_DATA]
