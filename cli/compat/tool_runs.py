"""Runs a replaced tool's command as a client of the engine: import its file, run, and export."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from msgspec.structs import replace

from upsolve.cli.output import say
from upsolve.data.identity import judge_hash
from upsolve.data.imported import ImportedRun, ImportedSample
from upsolve.data.problems import Problem
from upsolve.data.runs import Step
from upsolve.data.text import count
from upsolve.data.tool_files import Extent, ToolFiles
from upsolve.data.verdicts import Verdict
from upsolve.engine.config.options import Options
from upsolve.engine.formats.imported_samples import Overlap, continue_from, renamed
from upsolve.engine.formats.writing import scored_result
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.create import resolve_runs
from upsolve.engine.runs.lookup import find_or_create
from upsolve.engine.runs.matching import placeholder
from upsolve.engine.runs.resolved import ResolvedRun
from upsolve.store import Store


class ToolFile(NamedTuple):
    """The file that a tool's command writes for one run."""

    format: str
    path: Path
    earlier: ImportedRun | None  # what to go on from, with the ids of the run's data
    problems: Sequence[Problem] | None = None  # those that it is for, besides the earlier ones
    header: dict[str, Any] | None = None


Adapt: TypeAlias = Callable[[ResolvedRun], tuple[ResolvedRun, ToolFile]]


def start(jobs: Sequence[tuple[str, Options]], adapt: Adapt) -> Runner:
    with RunBuilder(jobs[0][1]) as builder:
        pairs = list(map(adapt, resolve_runs(builder, jobs)))
        files = {id(resolved): file for resolved, file in pairs}
        return builder.claim([resolved for resolved, _ in pairs], functools.partial(_lookup, files))


def to_continue(
    resolved: ResolvedRun, imported: ImportedRun | None, path: Path
) -> ImportedRun | None:
    """Return a file's replies under the data's problem ids, so that they are not bought again."""
    if imported is None or not imported.samples:
        return None
    assert resolved.data
    replies = sum(len(sample.attempts) for sample in imported.samples)
    say(f"Continuing {path}, which holds {count(replies, 'reply', 'replies')}.")
    return renamed(resolved.request.benchmark, imported, resolved.data.problems)


def narrowed(resolved: ResolvedRun, problems: Sequence[Problem]) -> ResolvedRun:
    ids = frozenset(problem.id for problem in problems)
    scope = dataclasses.replace(resolved.scope, problems=ids)
    return dataclasses.replace(resolved, problems=problems, scope=scope)


def _lookup(
    files: dict[int, ToolFile], store: Store, resolved: ResolvedRun, new: bool
) -> ResolvedRun:
    file, target = files[id(resolved)], resolved.request.target
    found = find_or_create(store, resolved, new)
    assert found.run_id
    if file.earlier and Overlap(store, found.run_id, found.request.benchmark, file.earlier).clashes:
        # The file is of another run, and the stored one stays as it is.
        found = find_or_create(store, resolved, new=True)
    run = found.run_id
    assert run
    state = ToolFiles(
        paths={file.format: str(file.path.absolute())},
        header=file.header or {},
        samples=target.samples,
        attempts=target.attempts,
        extents=_extents(file),
    )
    store.tool_files.put(run, state)
    if earlier := file.earlier:
        _import(store, run, found, earlier)
        left = [problem for problem in found.problems if problem.id not in earlier.finished]
        found = narrowed(found, left)
    if target.until_solved:
        for problem in found.problems:
            _resample_if_solved_late(store, run, problem.id, state)
    return found


def _import(store: Store, run: int, resolved: ResolvedRun, earlier: ImportedRun) -> None:
    assert resolved.data
    data, request, stored = resolved.data, resolved.request, store.problems.states(run)
    benchmark = request.benchmark
    known = {
        heading.id: placeholder(benchmark.problem_type, heading) for heading in earlier.problems
    }
    real = *data.problems, *resolved.problems
    known |= {problem.id: problem for problem in real if problem.id in known}
    for place, problem in enumerate(known.values(), len(data.problems)):
        if problem.id not in stored:
            position = data.positions.get(problem.id, place)
            store.problems.put(run, problem, position, judge_hash(problem, benchmark.judge_config))
    overlap = Overlap(store, run, benchmark, earlier)
    continue_from(store, run, benchmark, request.target, overlap, known)
    if earlier.target.until_solved:
        before = store.runs.get(run)
        target = before.target if before.key else request.target
        store.runs.update(replace(before, target=replace(target, until_solved=True)))


def _extents(file: ToolFile) -> dict[str, Extent]:
    """Work out how much of each problem the file holds: what is asked now, and what it had."""
    if file.problems is None:
        return {}
    extents = {problem.id: Extent() for problem in file.problems}
    if earlier := file.earlier:
        solved = {sample.problem for sample in earlier.samples if _is_solved(sample)}
        for sample in earlier.samples:
            had = extents.get(sample.problem, Extent())
            extents[sample.problem] = Extent(
                samples=had.samples + 1,
                attempts=max(had.attempts, len(sample.attempts)),
                given_up=sample.problem in earlier.finished and sample.problem not in solved,
            )
    return extents


def _is_solved(sample: ImportedSample) -> bool:
    results = filter(None, map(scored_result, sample.attempts))
    return any(result.verdict is Verdict.AC for result in results)


def _resample_if_solved_late(store: Store, run: int, problem: str, files: ToolFiles) -> None:
    """Add a sample if the problem was solved only at an attempt beyond the file's limit."""
    samples, attempts = store.samples.of_problem(run, problem), files.extent(problem).attempts
    successes = [sample.solved_at for sample in samples if sample.solved_at]
    finished = all(sample.step is Step.DONE and not sample.fault for sample in samples)
    if finished and successes and min(successes) > attempts > 0 and len(samples) < files.samples:
        store.samples.add(run, problem, [len(samples)], files.attempts)
