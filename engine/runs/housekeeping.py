"""Renaming, tagging and deleting runs. None of it touches another run, or asks a model."""

from collections.abc import Iterable, Sequence

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.data.text import count, storable
from upsolve.engine import models
from upsolve.engine.views.batches import at_provider
from upsolve.store import Store, command_for

_LONGEST = 200


def rename(store: Store, run: Run, label: str) -> Run:
    """An empty label gives the run back its name."""
    label = label.strip() and _checked(label, "label")
    if label.isdecimal():
        raise UpsolveError(f"The label {label} would be taken for a run's number.", "Add a letter.")
    with store.writing():
        store.runs.rename(run.id, label)
    return store.runs.get(run.id)


def tag(store: Store, runs: Sequence[Run], add: Iterable[str], remove: Iterable[str]) -> list[Run]:
    add, remove = checked_tags(add), checked_tags(remove)
    if both := set(add) & set(remove):
        raise UpsolveError(f"The tag {min(both)!r} is to be both added and removed.")
    if add or remove:
        with store.writing():
            for run in runs:
                store.runs.tag(run.id, add, remove)
    return [store.runs.get(run.id) for run in runs]


def checked_tags(tags: Iterable[str]) -> tuple[str, ...]:
    return tuple(_checked(name, "tag") for name in tags)


def paid_replies(store: Store, runs: Iterable[Run]) -> int:
    """How many of these runs' replies came from a model, and not from a script or a file."""
    asked = (run for run in runs if run.config.source == "model")
    paid = (run for run in asked if not models.is_scripted(run.config.model))
    return sum(store.replies.stats(run.id).replies for run in paid)


def deletion_warning(store: Store, runs: Sequence[Run]) -> str:
    """Say what would be lost. Raise if one of the runs cannot be deleted now."""
    _require_idle(store, runs)
    paid = paid_replies(store, runs)
    others = sum(store.replies.stats(run.id).replies for run in runs) - paid
    which = f"run {runs[0].id} ({runs[0].label})" if len(runs) == 1 else count(len(runs), "run")
    more = f" and {count(others, 'scripted or imported answer')}" if others else ""
    return f"Deleting {which} removes {count(paid, 'paid reply', 'paid replies')}{more} for good."


def delete(store: Store, runs: Sequence[Run]) -> None:
    with store.deletion.transaction():
        _require_idle(store, runs)
        for run in runs:
            store.deletion.remove(store.runs.get(run.id).id)  # another process may have been first


def _require_idle(store: Store, runs: Iterable[Run]) -> None:
    for run in runs:
        if owner := store.owners.get(run.id):
            raise UpsolveError(
                f"Run {run.id} is live, in process {owner.pid} on {owner.host}.", "Stop it first."
            )
        if at_provider(store, run.id):
            raise UpsolveError(
                f"Run {run.id} has a batch at the provider, which would go on being billed.",
                f"Cancel it first: {command_for(store.path, 'cancel', run.id)}",
            )


def _checked(text: str, kind: str) -> str:
    if not 0 < len(text := storable(text.strip())) <= _LONGEST:
        raise UpsolveError(f"A {kind} has from 1 to {_LONGEST} characters.")
    return text
