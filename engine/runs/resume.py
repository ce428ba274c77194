"""`resume` and `rejudge`: more work on runs that are already stored."""

import dataclasses
import os
from collections.abc import Sequence

from msgspec.structs import replace

from upsolve.data.cache.index import blobs_of
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.identity import problem_key
from upsolve.data.problems import Problem
from upsolve.data.readers.remote import is_remote
from upsolve.data.runs import Run
from upsolve.data.text import count
from upsolve.engine import models
from upsolve.engine.benchmarks.registry import spec_of
from upsolve.engine.benchmarks.stored import MissingBenchmark, benchmark_for
from upsolve.engine.config.options import Options
from upsolve.engine.models.base import Model
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runner.scope import Scope
from upsolve.engine.runs.builder import RunBuilder, shard_of
from upsolve.engine.runs.create import check_prices, price_of, takes_url, with_servers_of
from upsolve.engine.runs.matching import (
    WITHOUT_DATA,
    match_problems,
    statement_hash,
    statement_keys,
)
from upsolve.engine.runs.resolved import DataSet, ResolvedRun, RunRequest
from upsolve.engine.runs.selection import select
from upsolve.store import Store, command_on


def resume_runs(
    names: Sequence[str], options: Options, *, rejudge: bool = False, cancel: bool = False
) -> Runner:
    """Finish all that was asked of stored runs, grow them, or judge their replies again.

    To `cancel` is to stop their batches, and to judge what those have finished.
    """
    with RunBuilder(options) as builder, Store(builder.db) as store:
        runs = store.runs.named(names, options.command.tags)
        check_prices([options], [run.config for run in runs])
        _require_benchmarks(store, runs, "rejudge" if rejudge else "cancel" if cancel else "resume")
        requests = {run.id: _request(builder, run, runs) for run in runs}
        if not (builder.workers or builder.command.ray):
            limits = (run.execution.workers for run in runs)
            builder.workers = min(filter(None, limits), default=None)
        asking = [
            run.id
            for run in runs
            if not rejudge and _may_ask(store, run, requests[run.id], options)
        ]
        opened = builder.open_models([requests[id] for id in asking], options.command.api_key)
        model_of = dict(zip(asking, opened, strict=True))
        resolved = [
            _resolve(builder, store, run, requests[run.id], model_of.get(run.id), rejudge)
            for run in runs
        ]
        return builder.claim(list(map(_cancelling, resolved)) if cancel else resolved)


def _require_benchmarks(store: Store, runs: Sequence[Run], command: str) -> None:
    for run in runs:
        if not isinstance(stored := benchmark_for(run.config, run.judge_config), MissingBenchmark):
            continue
        if not run.execution.plugin_file:
            stored.refuse()
        raise UpsolveError(
            f"Run {run.id} is of {run.config.benchmark}, a benchmark from a file, and upsolve runs"
            " only the files that you name.",
            f"If you trust the file: {command_on(store.path, command, runs)}",
        )


def _cancelling(resolved: ResolvedRun) -> ResolvedRun:
    scope = dataclasses.replace(resolved.scope, asks=False, cancels=True)
    return dataclasses.replace(resolved, scope=scope)


def _request(builder: RunBuilder, run: Run, runs: Sequence[Run]) -> RunRequest:
    options, config = builder.options, run.config
    spec = spec_of(config.benchmark)
    own = spec.declarations
    builder.notices += [
        f"{option.flag} has no meaning for run {run.id}, which is of {config.benchmark}."
        for option in options.foreign(own)
    ]
    target = options.target(run.target)
    if config.source != "model" and target != run.target:
        builder.notices.append(f"Run {run.id} has no model to ask for more samples or attempts.")
        target = run.target
    if options.has("turns") and not config.agent:
        builder.notices.append(
            f"--turns has no meaning for run {run.id}, which was made without --agent."
        )
        target = replace(target, turns=run.target.turns)
    source = options.data(run.data)
    builder.private.add(source.location)
    execution = builder.execution(options, run.execution)
    # A new address is for the runs that had one, and must not draw another provider's key.
    with_url = [other for other in runs if other.execution.base_url]
    asked = (other.config.model for other in runs if other.config.source == "model")
    if not (run in with_url if with_url else takes_url(config.model, asked)):
        execution = with_servers_of(execution, run.execution)
    judge_config = options.judge_config(run.judge_config, config.language, builder.cache, own)
    if judge_config.sandbox == "none" and builder.judges and not options.has("sandbox"):
        builder.notices.append(
            f"Run {run.id} keeps its --sandbox none, so its programs run with no protection."
            " --sandbox auto confines them."
        )
    return RunRequest(
        benchmark=benchmark_for(config, judge_config),
        target=target,
        source=source,
        execution=replace(
            execution, price=price_of(options, config) or execution.price, plugin_file=spec.file
        ),
    )


def _grows(options: Options) -> bool:
    return any(map(options.has, ("samples", "attempts", "turns")))


def _may_ask(store: Store, run: Run, request: RunRequest, options: Options) -> bool:
    """A served model costs nothing to open, and a changed verdict may yet call for a repair."""
    if run.config.source != "model":
        return False
    return (
        _grows(options)
        or models.is_served(request.config.model)
        or store.samples.may_need_replies(run)
    )


def _resolve(
    builder: RunBuilder,
    store: Store,
    run: Run,
    request: RunRequest,
    model: Model | None,
    rejudge: bool,
) -> ResolvedRun:
    options, benchmark, target = builder.options, request.benchmark, request.target
    data = _read_data(builder, run, request)
    if data and _was_sent_as_released(store, run, data):
        data = data.as_released()
    current = _current_problems(builder, store, run, request, data) if data else {}
    problems = [
        current.get(entry.id) or store.problems.get(run.id, entry.id, benchmark.problem_type)
        for entry in store.problems.entries(run.id)
    ]
    problems = [problem for problem in problems if problem.unsupported != WITHOUT_DATA]
    problems = select(problems, options.command, f"Run {run.id}", builder.notices, is_stored=True)
    problems = builder.in_shard(problems, shard_of(options))
    changes_all = rejudge or _grows(options) or benchmark.judge_config != run.judge_config
    if builder.judges:
        testlib = benchmark.judge_config.testlib
        has_work = changes_all or next(store.samples.unfinished(run.id), None)
        if testlib and has_work and not builder.cache.holds(testlib):
            raise UpsolveError(
                f"Run {run.id} cannot be judged: its testlib.h is no longer in the cache.",
                "Give --testlib FILE.",
            )
        problems = _without_lost_tests(builder, store, run, problems, set(current), changes_all)
    try:
        problems = builder.prepare(benchmark, problems)
    except JudgeError as error:
        if data:
            raise
        raise _data_needed(run, str(error)) from error
    named = store.replies.languages(run.id) or {""}
    usual = {benchmark.language(problem) for problem in problems} if "" in named else set()
    builder.self_test(benchmark, usual | named - {""})
    return ResolvedRun(
        request=request,
        name=run.name,
        scope=Scope(
            problems=frozenset(problem.id for problem in problems),
            samples=target.samples if options.has("samples") else None,
            attempts=target.attempts if options.has("attempts") else None,
            turns=target.turns if options.has("turns") else None,
            until_solved=target.until_solved,
            asks=run.config.source == "model" and not rejudge,
            judges=builder.judges,
            rejudges=rejudge,
        ),
        problems=problems,
        data=data,
        run_id=run.id,
        resumed=True,
        model=model,
        tracker=builder.tracker(request) if model else None,
    )


def _read_data(builder: RunBuilder, run: Run, request: RunRequest) -> DataSet | None:
    """None if the data is no longer where the run had it."""
    location = request.source.location
    if not location:
        raise UpsolveError(f"Run {run.id} was imported without its data.", "Give --data.")
    if location != run.data.location or os.path.exists(location):
        return builder.read(request.benchmark, request.source)
    if not is_remote(location):
        builder.notices.append(f"{location} is gone, so the tests come from the cache.")
        return None
    try:
        return builder.read(request.benchmark, request.source)
    except UpsolveError as error:
        builder.notices.append(f"{error.message} The tests come from the cache.")
        return None


def _was_sent_as_released(store: Store, run: Run, data: DataSet) -> bool:
    if run.config.source != "imported":
        return data.was_sent_as_released(statement_keys(store.problems.states(run.id)))
    stored = (store.problems.get(run.id, id, Problem) for id in store.problems.states(run.id))
    return data.was_sent_as_released({problem.id: statement_hash(problem) for problem in stored})


def _current_problems(
    builder: RunBuilder, store: Store, run: Run, request: RunRequest, data: DataSet
) -> dict[str, Problem]:
    """The data's version of each of the run's problems that still has the same statement."""
    location, entries = request.source.location, store.problems.entries(run.id)
    problems = {problem.id: problem for problem in data.problems}
    keys = statement_keys(store.problems.states(run.id))
    if run.config.source == "imported":
        matches = match_problems(request.benchmark, entries, data.problems)
        problems = {id: replace(problem, id=id) for id, problem in matches.items()}
        stored = (store.problems.get(run.id, entry.id, Problem) for entry in entries)
        keys = {problem.id: key for problem in stored if (key := statement_hash(problem))}
    removed = [entry.id for entry in entries if entry.id not in problems]
    reworded = [id for id in keys if id in problems and problem_key(problems[id]) != keys[id]]
    if entries and len(removed) == len(entries):
        raise UpsolveError(f"{location} holds none of the problems of run {run.id}.")
    for ids, change in ((removed, "no longer holds"), (reworded, "has another statement for")):
        if ids:
            builder.notices.append(
                f"{location} {change} {count(len(ids), 'problem')} of run {run.id}, such as "
                f"{ids[0]}. Those keep their old statements and tests."
            )
    return {id: problem for id, problem in problems.items() if id not in reworded}


def _without_lost_tests(
    builder: RunBuilder,
    store: Store,
    run: Run,
    problems: list[Problem],
    in_data: set[str],
    changes_all: bool,
) -> list[Problem]:
    """Leave out those whose tests neither the data nor the cache has. Raise if they have work."""
    lost = {
        problem.id
        for problem in problems
        if problem.id not in in_data
        and not all(map(builder.cache.holds, blobs_of([replace(problem, solutions=())])))
    }
    unfinished = {sample.problem for sample in store.samples.unfinished(run.id)} if lost else set()
    due = lost if changes_all else lost & unfinished
    if due:
        raise _data_needed(
            run, f"the tests of {min(due)} are neither in its data nor in the cache."
        )
    return [problem for problem in problems if problem.id not in lost]


def _data_needed(run: Run, reason: str) -> UpsolveError:
    return UpsolveError(
        f"Run {run.id} cannot be judged: {reason}",
        "Give --data with the problems as they were asked, or choose others with --problems.",
    )
