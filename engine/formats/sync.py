"""Keeps another tool's file up to date with the run that stands in for that tool."""

import itertools
import os
from pathlib import Path

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.engine.formats import export, imported_samples, read_begun
from upsolve.engine.formats.records import ExportSource
from upsolve.store import Store


class SyncedExport:
    """It never writes over a reply that the run lacks."""

    def __init__(self, run: Run, format: str, path: Path) -> None:
        self.run, self.format, self.path = run, format, path
        self.left_out = 0
        self._written: tuple[object, int] | None = None  # the file's state and the run's

    def is_held(self, store: Store) -> bool:
        """Whether the run has all that the file has."""
        try:
            imported_run = read_begun(self.path, self.format)
        except UpsolveError:
            return False
        if imported_run is None:
            return True
        benchmark = ExportSource(store, self.run).benchmark
        imported_run = imported_samples.renamed(
            benchmark, imported_run, store.problems.entries(self.run.id)
        )
        return not imported_samples.Overlap(store, self.run.id, benchmark, imported_run).news

    def update(self, store: Store) -> Path | None:
        """Returns where the old file went, if it had to be set aside."""
        state, change = self._state(), store.samples.last_change(self.run.id)
        if self._written == (state, change):
            return None
        aside = None
        ours = self._written and self._written[0] == state
        if state and not ours and (self.path.is_dir() or not self.is_held(store)):
            names = (Path(f"{self.path}.{number}.bak") for number in itertools.count(1))
            aside = self.path.rename(next(it for it in names if not os.path.lexists(it)))
        self.left_out = export(store, self.run, self.format, self.path, synced=True)
        self._written = self._state(), change
        return aside

    def _state(self) -> object:
        if not (self.path.is_file() or self.path.is_dir()):
            return None
        stat = self.path.stat()
        return stat.st_ino, stat.st_mtime_ns, stat.st_size
