"""The dialogs that rename, tag and delete runs."""

from collections.abc import Callable, Sequence

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.data.text import count
from upsolve.engine.runs import housekeeping
from upsolve.store import Store
from upsolve.tui.notices import notify
from upsolve.tui.screens.base import View
from upsolve.tui.screens.dialogs import InputDialog, PickDialog


def rename(view: View, ids: Sequence[int]) -> None:
    if len(ids) > 1:
        raise UpsolveError("A study cannot be renamed.", "Move the cursor to one of its runs.")
    run = view.app.store.runs.get(ids[0])

    def answered(label: str | None) -> None:
        if label is not None:
            _change(
                view, lambda store: f"It is now {housekeeping.rename(store, run, label).label}."
            )

    question = f"Its new label. An empty one gives it back the name {run.name}."
    view.app.push_screen(InputDialog(f"Rename run {run.id}", question, run.renamed), answered)


def tag(view: View, ids: Sequence[int]) -> None:
    runs = _runs(view, ids)
    shared = [name for name in runs[0].tags if all(name in run.tags for run in runs)]

    def retag(store: Store, typed: str) -> str:
        wanted = [name.strip() for name in typed.split(",") if name.strip()]
        housekeeping.tag(store, runs, wanted, set(shared) - set(wanted))
        return f"Tagged {count(len(runs), 'run')}."

    def answered(typed: str | None) -> None:
        if typed is not None and typed != ", ".join(shared):
            _change(view, lambda store: retag(store, typed))

    title, question = f"Tag {count(len(runs), 'run')}", "Tags, with commas between them."
    view.app.push_screen(InputDialog(title, question, ", ".join(shared), "paper, draft"), answered)


def delete(view: View, ids: Sequence[int]) -> None:
    runs = _runs(view, ids)
    warning, these = housekeeping.deletion_warning(view.app.store, runs), count(len(runs), "run")

    def remove(store: Store) -> str:
        housekeeping.delete(store, runs)
        return f"Deleted {these}."

    def answered(choice: str | None) -> None:
        if choice == "Delete":
            _change(view, remove)

    choices = {"Keep": "Nothing changes.", "Delete": "It cannot be undone."}
    view.app.push_screen(PickDialog(f"Delete {these}?", choices, warning), answered)


def _runs(view: View, ids: Sequence[int]) -> list[Run]:
    return list(map(view.app.store.runs.get, ids))


def _change(view: View, work: Callable[[Store], str]) -> None:
    view.with_store(work, lambda message: notify(view, message))
