"""Finds the stored run that a command continues, and reuses replies across edits of its data."""

import dataclasses
from collections.abc import Mapping, Sequence

from upsolve.data.runs import Run, Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.runs.matching import statement_keys
from upsolve.engine.runs.resolved import ResolvedRun
from upsolve.store import Store
from upsolve.store.problems import ProblemState


def find_or_create(store: Store, resolved: ResolvedRun, new: bool) -> ResolvedRun:
    if resolved.run_id:
        return resolved
    config = resolved.request.config
    same_config = [] if new else store.runs.with_config(config)
    resolved = _as_first_asked(store, resolved, same_config)
    run = _continued_run(store, resolved, same_config)
    if run is None:
        lineage = next((run.lineage for run in same_config if _is_version_of(run, resolved)), "")
        run = store.runs.create(config, resolved.name, lineage)
    return dataclasses.replace(resolved, run_id=run.id)


def find(store: Store, resolved: ResolvedRun) -> Run | None:
    """The stored run that `find_or_create` would continue."""
    same_config = store.runs.with_config(resolved.request.config)
    return _continued_run(store, _as_first_asked(store, resolved, same_config), same_config)


def _as_first_asked(store: Store, resolved: ResolvedRun, runs: list[Run]) -> ResolvedRun:
    """With release 0.1.0's statements, if the newest run on this data was sent those."""
    data = resolved.data
    if not (data and runs and (released := data.as_released())):
        return resolved
    for run in runs:
        if run.data_hash == data.hash:
            break
        if run.data_hash != released.hash and not _is_version_of(run, resolved):
            continue
        keys = statement_keys(store.problems.states(run.id))
        if run.data_hash == released.hash or data.was_sent_as_released(keys):
            problems = data.reworded(resolved.problems)
            return dataclasses.replace(resolved, data=released, problems=problems)
        if any(data.keys.get(id) == key != released.keys[id] for id, key in keys.items()):
            break
    return resolved


def _continued_run(store: Store, resolved: ResolvedRun, runs: list[Run]) -> Run | None:
    """The run on the same data, else one on the same file with problems added or removed since.

    A run that has another statement under one of the data's ids is never continued.
    """
    assert resolved.data
    data, location = resolved.data, resolved.request.source.location
    candidates: list[tuple[int, Run]] = []
    for run in runs:
        if run.data_hash != data.hash and not was_read_at(run, location):
            continue
        keys = statement_keys(store.problems.states(run.id))
        shared = keys.keys() & data.keys.keys()
        if any(keys[id] != data.keys[id] for id in shared):
            continue
        if run.data_hash == data.hash:
            return run
        if shared or not keys:
            candidates.append((len(keys) - len(shared), run))
    return min(candidates, key=lambda pair: pair[0])[1] if candidates else None


def _is_version_of(run: Run, resolved: ResolvedRun) -> bool:
    """Whether the command's data is an earlier or a later version of the run's."""
    assert resolved.data
    was_earlier = resolved.data.hash in run.data.earlier_hashes
    return was_earlier or was_read_at(run, resolved.request.source.location)


def was_read_at(run: Run, location: str) -> bool:
    return location in (run.data.location, *run.data.earlier_locations)


def reuse_replies(store: Store, run: Run, keys: Mapping[str, str]) -> dict[int, int]:
    """Copy the replies that other runs of its lineage have for these problems, and it lacks.

    Returns how many came from each run.
    """
    copied: dict[int, int] = {}
    states = store.problems.states(run.id) if run.target.until_solved else {}
    for other in store.runs.with_config(run.config):
        if other.lineage != run.lineage or other.id == run.id:
            continue
        for id, state in store.problems.states(other.id).items():
            if keys.get(id) == state.key:
                samples = store.samples.of_problem(other.id, id)
                if run.target.until_solved:
                    _add_later_samples(store, run.id, id, states[id], samples)
                for ours, theirs in zip(
                    store.samples.of_problem(run.id, id), samples, strict=False
                ):
                    if turns := _copy_further_turns(store, ours, theirs):
                        copied[other.id] = copied.get(other.id, 0) + turns
    return copied


def _add_later_samples(
    store: Store, run: int, problem: str, state: ProblemState, theirs: Sequence[Sample]
) -> None:
    """--until-solved adds samples one by one, which would be too late to copy their replies."""
    had = len(store.samples.of_problem(run, problem))
    for sample in theirs[: state.samples]:
        if sample.turns and sample.number >= had:
            store.samples.add(run, problem, [sample.number], state.attempts)
            store.samples.allow_turns(run, problem, sample.max_turns, raises=False)
        if not sample.turns or Verdict.AC in sample.verdicts[: state.attempts]:
            break


def _copy_further_turns(store: Store, ours: Sample, theirs: Sample) -> int:
    if theirs.turns <= ours.turns or not _has_room(ours):
        return 0
    had, turns = store.replies.turns(ours.id), store.replies.turns(theirs.id)
    if had != turns[: len(had)]:  # the conversations went different ways
        return 0
    for turn in turns[len(had) :]:
        if _has_room(ours):
            ours = store.replies.copy_turn(ours, turn)
    return ours.turns - len(had)


def _has_room(sample: Sample) -> bool:
    has_turns = not sample.max_turns or sample.turns < sample.max_turns
    return has_turns and not sample.closed and len(sample.verdicts) < sample.allowed
