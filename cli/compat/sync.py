"""Keeps a replaced tool's output files up to date while its run is in progress."""

import contextlib
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from upsolve.cli.commands.export_import import wrote_message
from upsolve.cli.output import say
from upsolve.data.errors import UpsolveError
from upsolve.engine.formats.sync import SyncedExport
from upsolve.engine.runner.runner import Runner
from upsolve.store import Store, StoreError

_MIN_PAUSE_S = 1.0
_PAUSE_FACTOR = 20  # so that a large file takes little of the run's time


def syncing(store: Store, runner: Runner) -> AbstractContextManager[None]:
    return _syncing(store, _exports(store, runner))


def syncing_resumed(store: Store, runner: Runner) -> AbstractContextManager[None]:
    """Sync the files of resumed runs, except those that hold replies which the run lacks."""
    for active in runner.active_runs:
        files, scope = store.tool_files.get(active.run.id), active.scope
        samples, attempts = (
            max(files.samples, scope.samples or 0),
            max(files.attempts, scope.attempts or 0),
        )
        if files.paths and (samples, attempts) != (files.samples, files.attempts):
            # Unlike a replaced tool, `resume` takes up every problem again.
            extents = {id: replace(extent, given_up=False) for id, extent in files.extents.items()}
            grown = replace(files, samples=samples, attempts=attempts, extents=extents)
            store.tool_files.put(active.run.id, grown)
    exports = _exports(store, runner)
    return _syncing(
        store, [file for file in exports if file.path.is_file() and file.is_contained_in_run(store)]
    )


def _exports(store: Store, runner: Runner) -> list[SyncedExport]:
    return [
        SyncedExport(active.run, format, Path(path))
        for active in runner.active_runs
        for format, path in store.tool_files.get(active.run.id).paths.items()
    ]


@contextlib.contextmanager
def _syncing(store: Store, files: list[SyncedExport]) -> Iterator[None]:
    ended = threading.Event()

    def follow() -> None:
        pause_s = _MIN_PAUSE_S
        with Store(store.path) as own:
            while not ended.wait(pause_s):
                began = time.monotonic()
                with contextlib.suppress(UpsolveError, OSError, StoreError):  # reported at the end
                    _update(own, files)
                pause_s = max(_MIN_PAUSE_S, _PAUSE_FACTOR * (time.monotonic() - began))

    _update(store, files)
    thread = threading.Thread(target=follow, name="files", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        _update(store, files)
        for file in files:
            say(wrote_message(file.path, file.left_out))


def _update(store: Store, files: list[SyncedExport]) -> None:
    for file in files:
        if backup := file.update(store):
            say(f"{file.path} held results that this run lacks, so it was moved to {backup}.")
