"""Opens the stored runs that a command names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from upsolve.cli.output import say
from upsolve.data.command_options import CHOICES
from upsolve.data.runs import Run
from upsolve.engine.config.options import Options
from upsolve.engine.runs.selection import show_chosen
from upsolve.store import Store, database_path


@contextmanager
def open_runs(names: Sequence[str], given: Mapping[str, Any]) -> Iterator[tuple[Store, list[Run]]]:
    """`given` has the values of `flags.stored_runs`. The store shows only the chosen problems."""
    command = Options({name: given[name] for name in CHOICES}, {}).command
    with Store(database_path(given["db"])) as store:
        runs = store.runs.named(names, given.get("tags", ()))
        for notice in show_chosen(store, runs, command):
            say(notice)
        yield store, runs
