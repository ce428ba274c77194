"""Brings a stored run up to date with a command: its target, its problems and its samples."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from upsolve.data.config import JudgeConfig, RunTarget
from upsolve.data.identity import judge_hash, problem_key, serving_judge_hashes
from upsolve.data.imported import ProvidedAnswer
from upsolve.data.problems import Problem
from upsolve.data.runs import Run, Sample
from upsolve.data.shards import shard_union
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.models.client import ModelClient
from upsolve.engine.models.pricing import price_table
from upsolve.engine.models.served import ServedModel
from upsolve.engine.models.streaks import FailureStreak
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.control import Action, edited
from upsolve.engine.runner.scope import Scope
from upsolve.engine.runs.data_versions import data_version
from upsolve.engine.runs.lookup import reuse_replies
from upsolve.engine.runs.resolved import ResolvedRun
from upsolve.engine.views.batches import at_provider
from upsolve.store import Store, command_for
from upsolve.store.problems import ProblemState
from upsolve.store.replies import NewAnswer


class Claim(NamedTuple):
    active: ActiveRun
    notices: list[str]
    needs_replies: bool


def claim_run(store: Store, resolved: ResolvedRun) -> Claim:
    """Call it inside a transaction, as the run's owner. It writes only what has changed."""
    assert resolved.run_id
    before, scope = store.runs.get(resolved.run_id), resolved.scope
    states = store.problems.states(before.id)
    notices = [] if scope.rejudges else list(_continuation_notices(store, before, resolved))
    stale = _put_problems(store, before.id, resolved, states)
    if scope.asks:
        _add_samples(store, before.id, resolved.problems, scope, states)
    if scope.asks and before.config.agent:
        _allow_turns(store, before.id, resolved)
    new_answers = {problem.id for problem in resolved.problems} - states.keys()
    _add_answers(store, before.id, resolved.answers, new_answers)
    store.runs.update(_updated(store, before, resolved, states))
    store.runs.tag(before.id, resolved.request.tags)
    if resolved.request.study:
        store.runs.set_study(before.id, resolved.request.study)
    run = store.runs.get(before.id)
    if scope.asks:
        keys = {problem.id: problem_key(problem) for problem in resolved.problems}
        notices += [
            f"Run {run.id} ({run.label}) reuses {count(copied, 'reply', 'replies')} of run {other},"
            f" which is on another version of {run.data.location}."
            for other, copied in reuse_replies(store, run, keys).items()
        ]
    needs_replies = scope.asks and store.samples.may_need_replies(run)
    needs_replies |= bool(resolved.model and store.batches.open(run.id))
    if resolved.model and (waiting := at_provider(store, run.id)) and not scope.cancels:
        notices.append(
            f"Run {run.id} has {count(len(waiting), 'batch', 'batches')} at the provider, which"
            " this command waits for and does not ask for again. To cancel instead:"
            f" {command_for(store.path, 'cancel', run.id)}"
        )
    if (again := _reset_samples(store, run.id, resolved, stale)) and not scope.rejudges:
        notices.append(
            f"Run {run.id}: tests, limits or judge options have changed, so"
            f" {count(again, 'reply', 'replies')} will be judged again."
        )
    client = None
    if resolved.model:
        retries, concurrency = run.execution.retries, run.execution.concurrency
        streak = _failure_streak(store, run, scope) if needs_replies else None
        is_served = isinstance(resolved.model, ServedModel)
        prices = price_table(run.config, run.execution) if is_served else None
        client = ModelClient(resolved.model, retries, concurrency, resolved.tracker, streak, prices)
    return Claim(ActiveRun(run, scope, resolved.request.benchmark, client), notices, needs_replies)


def _failure_streak(store: Store, run: Run, scope: Scope) -> FailureStreak:
    stats = store.replies.stats(run.id)
    prompts = store.samples.problems_to_ask(run.id) & scope.problems
    return FailureStreak(len(prompts), has_replies=stats.replies > stats.final, config=run.config)


def _put_problems(
    store: Store, run: int, resolved: ResolvedRun, states: Mapping[str, ProblemState]
) -> set[str]:
    """Returns the problems whose verdicts no longer hold."""
    scope, judge_config = resolved.scope, resolved.request.benchmark.judge_config
    positions = resolved.data.positions if resolved.data else {}
    stale = set()
    for problem in resolved.problems:
        state = states.get(problem.id)
        if state and not scope.judges and state.key == problem_key(problem):
            continue  # it could not replace the verdicts that it would clear
        position = positions.get(problem.id, state.position if state else 0)
        hashed = judge_hash(problem, judge_config)
        if not state or (state.position, state.judge_hash) != (position, hashed):
            store.problems.put(run, problem, position, hashed)
        if state and (scope.rejudges or not _verdicts_hold(state, hashed, problem, judge_config)):
            stale.add(problem.id)
    return stale


def _verdicts_hold(state: ProblemState, hashed: str, problem: Problem, config: JudgeConfig) -> bool:
    return state.judge_hash == hashed or state.judge_hash in serving_judge_hashes(problem, config)


def _add_samples(
    store: Store,
    run: int,
    problems: Sequence[Problem],
    scope: Scope,
    states: Mapping[str, ProblemState],
) -> None:
    """Only the scope's problems grow, and only to the counts that the command gives."""
    complete = store.samples.complete_problems(run, scope.samples or 0, scope.attempts or 0)
    counts = store.samples.counts(run)
    for id in (problem.id for problem in problems):
        state = states.get(id)
        had = (state.samples, state.attempts) if state else (0, 0)
        target = max(had[0], scope.samples or 1), max(had[1], scope.attempts or 1)
        if target != had:
            store.problems.set_target(run, id, *target)
        if id in complete:
            continue
        existing = counts.get(id, 0)
        if scope.attempts:
            growing = existing if scope.until_solved else min(existing, scope.samples or existing)
            store.samples.add(run, id, range(growing), scope.attempts)
        if scope.until_solved:
            store.samples.open_next(run, id, scope.attempts)
        elif scope.samples:
            store.samples.add(run, id, range(existing, scope.samples), scope.attempts or target[1])


def _allow_turns(store: Store, run: int, resolved: ResolvedRun) -> None:
    scope = resolved.scope
    turns, samples = scope.turns or resolved.request.target.turns, scope.samples
    for problem in resolved.problems:
        store.samples.allow_turns(run, problem.id, turns, samples=samples, raises=bool(scope.turns))


def _add_answers(
    store: Store, run: int, answers: Sequence[ProvidedAnswer], problems: set[str]
) -> None:
    numbers: Counter[str] = Counter()
    new = []
    for place, (problem, reply, label) in enumerate(answers):
        if problem in problems:
            new.append(NewAnswer(problem, numbers[problem], label, place, reply))
            numbers[problem] += 1
    store.replies.add_answers(run, new)


def _updated(
    store: Store, run: Run, resolved: ResolvedRun, states: Mapping[str, ProblemState]
) -> Run:
    request = resolved.request
    source, hashed = data_version(store, run, resolved, states)
    return replace(
        run,
        target=_grown_target(store, run, resolved),
        data=source,
        execution=replace(request.execution, price=request.execution.price or run.execution.price),
        judge_config=request.benchmark.judge_config,
        data_hash=hashed,
    )


def _grown_target(store: Store, run: Run, resolved: ResolvedRun) -> RunTarget:
    had, wanted, scope = run.target, resolved.request.target, resolved.scope
    # A command with no --shard makes the run whole, unless it leaves out some of its problems.
    counts = store.samples.counts(run.id) if had.shards or had.until_solved else {}
    keeps_shards = not wanted.shards and not counts.keys() <= scope.problems
    shards = had.shards if keeps_shards else shard_union([had.shards, wanted.shards])
    target = RunTarget(
        samples=max(had.samples, wanted.samples),
        attempts=max(had.attempts, wanted.attempts),
        turns=max(had.turns, wanted.turns) if run.key else wanted.turns,
        until_solved=had.until_solved or wanted.until_solved,
        shards=shards if run.key else wanted.shards,
    )
    # Until the command has evened them out, a problem's number of samples depends on how they went.
    evens_out = had.until_solved and not wanted.until_solved
    if not (evens_out and set(counts.values()) in ({scope.samples}, {target.samples})):
        return target
    samples = max(counts.values())
    for id, state in store.problems.states(run.id).items():
        store.problems.set_target(run.id, id, samples, state.attempts)
    return replace(target, samples=samples, until_solved=False)


def _reset_samples(store: Store, run: int, resolved: ResolvedRun, stale: set[str]) -> int:
    """Returns how many stored replies are to be judged again."""
    with_faults = {sample.problem for sample in store.samples.with_faults(run)}
    again = 0
    for problem in resolved.problems:
        if (is_stale := problem.id in stale) or problem.skipped or problem.id in with_faults:
            for sample in store.samples.of_problem(run, problem.id):
                again += len(sample.verdicts) - sample.verdicts.count(None) if is_stale else 0
                _reset(store, sample, resolved.scope, problem.skipped, is_stale)
    return again


def _reset(store: Store, sample: Sample, scope: Scope, skipped: str, is_stale: bool) -> None:
    """Clear the verdicts that no longer hold, and the fault if this command tries it again."""
    fresh = replace(sample, fault=None)
    if is_stale:
        fresh = edited(fresh, Action.REJUDGE)
    if skipped:
        if sample.fault is not Verdict.ENV or is_stale:
            store.judgements.add_fault(fresh, Verdict.ENV, skipped)
        return
    if sample.fault is Verdict.API and not scope.would_ask(sample):
        fresh = replace(fresh, fault=sample.fault)
    if fresh != sample:
        store.samples.save(fresh)


def _continuation_notices(store: Store, run: Run, resolved: ResolvedRun) -> Iterator[str]:
    stats = store.replies.stats(run.id)
    if not stats.replies:
        return
    since = time.strftime("%Y-%m-%d %H:%M", time.localtime(stats.first_at))
    replies = count(stats.replies, "stored reply", "stored replies")
    notice = f"Continuing run {run.id} ({run.label}): reusing {replies}, the first from {since}."
    if (resolved.scope.attempts or run.target.attempts) < run.target.attempts:
        notice += f" Its samples so far keep their {run.target.attempts} attempts."
    yield notice
    if isinstance(resolved.model, ServedModel):
        earlier, now = store.replies.servers(run.id).keys(), resolved.model.urls
        if earlier - now and now - earlier:
            yield (
                f"Run {run.id}: the server has changed from {', '.join(earlier)} to"
                f" {', '.join(sorted(now))}. If that is another model, give --name or --new."
            )
