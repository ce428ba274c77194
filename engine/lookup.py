"""Finds runs by what a user calls them."""

from collections.abc import Sequence

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.store import Store


def find_runs(store: Store, names: Sequence[str]) -> list[Run]:
    """By id, key, label or model; the newest if several fit. No names: the latest command's."""
    if not names:
        if latest := store.runs.latest():
            return latest
        raise UpsolveError(f"{store.path} has no runs yet.", "Try `upsolve demo`.")
    runs, found = store.runs.all(), {}
    for name in map(str, names):
        fitting = [run for run in runs if name == str(run.id)] or [
            run for run in runs if name in (run.key, run.label, run.settings.model)
        ]
        if not fitting:
            raise UpsolveError(f"{store.path} has no run {name!r}.", "`upsolve list` shows them.")
        found[fitting[-1].id] = fitting[-1]
    return list(found.values())
