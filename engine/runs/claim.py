"""Finds or creates a command's runs in the store, and brings them up to date with its data."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from upsolve.data.cache import fingerprint
from upsolve.data.imported import ImportedRun
from upsolve.data.problems import Problem
from upsolve.data.runs import Plan, Reply, Run, Sample
from upsolve.data.shards import together
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.formats.imported_samples import Overlap, blank, continue_from
from upsolve.engine.models.base import Model
from upsolve.engine.models.budget import BudgetTracker
from upsolve.engine.models.client import ModelClient
from upsolve.engine.runner.active_run import ActiveRun
from upsolve.engine.runner.control import Action, edited
from upsolve.store import Store
from upsolve.store.runs import problem_key


class ProvidedAnswer(NamedTuple):
    """An answer that no model has to be asked for."""

    problem: str
    reply: Reply
    label: str = ""


class DataSet:
    def __init__(self, problems: Sequence[Problem], revision: str = "") -> None:
        self.problems, self.revision = problems, revision
        self.keys = {problem_key(problem) for problem in problems}
        self.hash = fingerprint(sorted(self.keys))
        self.positions = {problem.id: position for position, problem in enumerate(problems)}


@dataclass(frozen=True, slots=True, kw_only=True)
class ResolvedRun:
    """A run that has passed every check, and has not yet touched the store."""

    label: str
    benchmark: Benchmark[Any]
    plan: Plan
    problems: Sequence[Problem]
    data: DataSet | None  # None if it can no longer be read
    run: Run | None = None  # if it was named
    model: Model | None = None
    tracker: BudgetTracker | None = None
    given: Sequence[ProvidedAnswer] = ()
    rejudge: bool = False
    earlier: ImportedRun | None = None  # a file to go on from, with the ids of `data`


def claim_run(
    store: Store, entry: ResolvedRun, *, new: bool, judges: bool
) -> tuple[ActiveRun, str]:
    """The run, claimed, and what the user should be told of it."""
    settings, plan = entry.benchmark.settings, entry.plan
    found = entry.run or (None if new else _find(store, entry))
    if found and entry.earlier and Overlap(store, found.id, entry.benchmark, entry.earlier).clashes:
        found = None  # the file is of another run, and the stored one stays as it is
    run = found or store.runs.get(store.runs.create(settings, entry.label))
    store.owners.claim(run.id)
    if entry.data:
        plan = replace(plan, revision=entry.data.revision, data_size=len(entry.data.problems))
    plan = replace(plan, price=plan.price or run.plan.price)
    if found and not entry.run:
        plan = replace(plan, shards=together([run.plan.shards, plan.shards]))
    data_hash = entry.data.hash if entry.data else run.data_hash
    store.runs.update(run, plan, data_hash)
    positions: Mapping[str, int] = store.runs.positions(run.id)
    added = {problem.id for problem in entry.problems} - positions.keys()
    if entry.data:
        positions = {**positions, **entry.data.positions}
    if entry.earlier:
        entry = _go_on_from(store, run.id, entry, entry.earlier)
    again = _enter(store, run.id, entry, plan, positions, added)
    stopped_early = run.plan.until_solved or (entry.earlier and entry.earlier.plan.until_solved)
    if stopped_early and not plan.until_solved and store.samples.are_uneven(run.id):
        # How many samples a problem has still depends on how they went, which would bias pass@k.
        store.runs.update(run, replace(plan, until_solved=True), data_hash)
    client = (
        ModelClient(entry.model, plan.retries, plan.concurrency, entry.tracker)
        if entry.model
        else None
    )
    entrant = ActiveRun(
        run.id, plan, entry.benchmark, {it.id for it in entry.problems}, client, judges
    )
    return entrant, _notice(store, run, plan, again) if found and not entry.rejudge else ""


def _enter(
    store: Store,
    run: int,
    entry: ResolvedRun,
    plan: Plan,
    positions: Mapping[str, int],
    added: set[str],
) -> int:
    """Write only what has changed. It returns how many replies are to be judged again."""
    bases, complete = store.runs.bases(run), store.samples.complete_problems(run, plan)
    faulty = {sample.problem for sample in store.samples.with_faults(run)}
    stale = set()
    for problem in entry.problems:
        now = positions[problem.id], fingerprint([problem, plan.judging])
        changed = bases.get(problem.id) != now and store.runs.enter(run, problem, *now)
        if (changed or entry.rejudge) and problem.id not in added:
            stale.add(problem.id)
        if entry.model and problem.id not in complete:
            _add_samples(store, run, problem.id, plan)
    _add_given(store, run, entry.given, added)
    again = 0
    for problem in entry.problems:
        if (redo := problem.id in stale) or problem.skipped or problem.id in faulty:
            for sample in store.samples.of_problem(run, problem.id):
                again += len(sample.verdicts) * redo
                _reset(store, sample, problem.skipped, redo)
    return again


def _find(store: Store, entry: ResolvedRun) -> Run | None:
    """The same settings on the same data, or on the same file with problems added since."""
    assert entry.data
    runs = store.runs.alike(entry.benchmark.settings)
    same = [run for run in runs if run.data_hash == entry.data.hash]
    grown = (
        run
        for run in runs
        if run.plan.data == entry.plan.data and store.runs.problem_keys(run.id) <= entry.data.keys
    )
    return same[0] if same else next(grown, None)


def _go_on_from(store: Store, run: int, entry: ResolvedRun, earlier: ImportedRun) -> ResolvedRun:
    """Take in all that the file holds. The problems that it has finished are not played again."""
    assert entry.data
    benchmark, entered = entry.benchmark, store.runs.positions(run)
    known = {it.id: blank(benchmark.problem_type, it) for it in earlier.problems}
    known |= {it.id: it for it in (*entry.data.problems, *entry.problems) if it.id in known}
    for place, problem in enumerate(known.values(), len(entry.data.problems)):
        if problem.id not in entered:
            position = entry.data.positions.get(problem.id, place)
            store.runs.enter(run, problem, position, fingerprint([problem, entry.plan.judging]))
    continue_from(store, run, benchmark, entry.plan, Overlap(store, run, benchmark, earlier), known)
    left = [problem for problem in entry.problems if problem.id not in earlier.finished]
    return dataclasses.replace(entry, problems=left)


def _add_samples(store: Store, run: int, problem: str, plan: Plan) -> None:
    if plan.until_solved:
        store.samples.add(
            run, problem, range(len(store.samples.of_problem(run, problem))), plan.attempts
        )
        store.samples.open_next(run, problem, plan)
    else:
        store.samples.add(run, problem, range(plan.samples), plan.attempts)


def _add_given(
    store: Store, run: int, answers: Sequence[ProvidedAnswer], problems: set[str]
) -> None:
    numbers: dict[str, int] = {}
    rows = []
    for place, answer in enumerate(answers):
        if answer.problem in problems:
            numbers[answer.problem] = number = numbers.get(answer.problem, -1) + 1
            rows.append((answer.problem, number, answer.label, place, answer.reply))
    store.attempts.add_given(run, rows)


def _reset(store: Store, sample: Sample, skipped: str, rejudge: bool) -> None:
    """Clear the faults that are to be tried again, and the verdicts that no longer hold."""
    fresh = replace(sample, fault=None)
    if rejudge:
        fresh = edited(fresh, Action.REJUDGE)
    if skipped:
        if sample.fault is not Verdict.ENV or rejudge:
            store.attempts.add_fault(fresh, Verdict.ENV, skipped)
    elif fresh != sample:
        store.samples.save(fresh)


def _notice(store: Store, run: Run, plan: Plan, again: int) -> str:
    bought = store.attempts.bought(run.id)
    if not bought.replies:
        return ""
    since = time.strftime("%Y-%m-%d %H:%M", time.localtime(bought.first_at))
    replies = count(bought.replies, "stored reply", "stored replies")
    notice = f"Continuing run {run.id} ({run.label}): reusing {replies}, the first from {since}."
    if plan.attempts < run.plan.attempts:
        notice += f" Its samples so far keep their {run.plan.attempts} attempts."
    if again:
        notice += (
            f" Tests, limits or judge options have changed, so {again:,} will be judged again."
        )
    return notice
