"""Keeps a replaced tool's file up to date with its run."""

import itertools
import os
from pathlib import Path

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.engine.formats import export, imported_samples, read_if_started
from upsolve.engine.formats.writing import ExportSource
from upsolve.store import Store


class SyncedExport:
    """An export that follows its run. It never overwrites a reply that the run lacks."""

    def __init__(self, run: Run, format: str, path: Path) -> None:
        self.run, self.format, self.path = run, format, path
        self.left_out = 0
        self._written: tuple[object, int] | None = None  # the file's state and the run's

    def is_contained_in_run(self, store: Store) -> bool:
        """Whether the run has all that the file has."""
        try:
            imported_run = read_if_started(self.path, self.format)
        except UpsolveError:
            return False
        if imported_run is None:
            return True
        benchmark = ExportSource(store, self.run).benchmark
        imported_run = imported_samples.renamed(
            benchmark, imported_run, store.problems.entries(self.run.id)
        )
        return not imported_samples.Overlap(store, self.run.id, benchmark, imported_run).new_replies

    def update(self, store: Store) -> Path | None:
        """Rewrite the file if it is stale. Return the old file's backup, if one was needed."""
        state, change = self._state(), store.samples.last_change(self.run.id)
        if self._written == (state, change):
            return None
        backup = None
        written_by_us = self._written and self._written[0] == state
        if (
            state
            and not written_by_us
            and (self.path.is_dir() or not self.is_contained_in_run(store))
        ):
            names = (Path(f"{self.path}.{number}.bak") for number in itertools.count(1))
            backup = self.path.rename(next(name for name in names if not os.path.lexists(name)))
        self.left_out = export(store, self.run, self.format, self.path, synced=True)
        self._written = self._state(), change
        return backup

    def _state(self) -> object:
        if not (self.path.is_file() or self.path.is_dir()):
            return None
        stat = self.path.stat()
        return stat.st_ino, stat.st_mtime_ns, stat.st_size
