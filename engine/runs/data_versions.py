"""What a run remembers of its data, so that it is found again and its scores say what changed."""

from collections.abc import Mapping

from msgspec.structs import replace

from upsolve.data.config import DataSource
from upsolve.data.runs import Run
from upsolve.engine.runs.matching import has_same_tests, statement_keys
from upsolve.engine.runs.resolved import DataSet, ResolvedRun
from upsolve.store import Store
from upsolve.store.problems import ProblemState


def data_version(
    store: Store, run: Run, resolved: ResolvedRun, states: Mapping[str, ProblemState]
) -> tuple[DataSource, str]:
    """The run's data source and data hash after this command. `states` are from before it."""
    source, data, before = resolved.request.source, resolved.data, run.data
    if not data:
        return source, run.data_hash
    is_imported = run.config.source == "imported"
    keys = statement_keys(states)
    outdated = [] if is_imported else [id for id in keys if data.keys.get(id) != keys[id]]
    # `resume` adds no problem, so every shard of a run keeps its hash whatever the data now holds.
    hashed = run.data_hash if resolved.resumed and not is_imported else data.hash
    is_whole = resolved.scope.judges and states.keys() <= resolved.scope.problems
    tests_changed = not is_whole and (
        (is_imported and before.tests_changed) or _tests_changed(store, run, resolved, data, keys)
    )
    return replace(
        source,
        revision=data.revision,
        size=len(data.problems),
        outdated=len(outdated),
        tests_changed=tests_changed,
        earlier_locations=_earlier(before.earlier_locations, before.location, source.location),
        earlier_hashes=_earlier(before.earlier_hashes, run.data_hash, hashed),
    ), hashed


def _tests_changed(
    store: Store, run: Run, resolved: ResolvedRun, data: DataSet, keys: Mapping[str, str]
) -> bool:
    """Whether the data has other tests for a problem whose verdicts this command leaves."""
    benchmark, scope = resolved.request.benchmark, resolved.scope
    for problem in data.problems:
        id = problem.id
        if keys.get(id) != data.keys[id] or (scope.judges and id in scope.problems):
            continue
        stored = store.problems.get(run.id, id, benchmark.problem_type)
        if not has_same_tests(benchmark, stored, problem) and any(
            any(sample.verdicts) for sample in store.samples.of_problem(run.id, id)
        ):
            return True
    return False


def _earlier(earlier: tuple[str, ...], last: str, now: str) -> tuple[str, ...]:
    return tuple(value for value in dict.fromkeys((*earlier, last)) if value not in ("", now))
