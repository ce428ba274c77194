"""Rewrites the files that a replaced tool's command asked for, while a session lasts."""

import contextlib
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from upsolve.cli.commands.export_import import wrote
from upsolve.cli.output import say
from upsolve.data.errors import UpsolveError
from upsolve.engine.formats.sync import SyncedExport
from upsolve.engine.runner.runner import Runner
from upsolve.store import Store, StoreError

_LEAST_PAUSE_S = 1.0
_PAUSE_FACTOR = 20  # so that a large file takes little of the run's time


@contextlib.contextmanager
def keeping(store: Store, runner: Runner, *, asked: bool) -> Iterator[None]:
    """Unless the files were `asked` for just now, only those that still are the run's are kept."""
    runs = [store.runs.get(run) for run in runner.runs]
    files = [
        SyncedExport(run, it, Path(path)) for run in runs for it, path in run.plan.files.items()
    ]
    files = [it for it in files if asked or (it.path.is_file() and it.is_held(store))]
    ended = threading.Event()

    def follow() -> None:
        pause_s = _LEAST_PAUSE_S
        with Store(runner.db) as own:
            while not ended.wait(pause_s):
                began = time.monotonic()
                with contextlib.suppress(UpsolveError, OSError, StoreError):  # told at the end
                    _update(own, files)
                pause_s = max(_LEAST_PAUSE_S, _PAUSE_FACTOR * (time.monotonic() - began))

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
            say(wrote(file.path, file.left_out))


def _update(store: Store, files: list[SyncedExport]) -> None:
    for file in files:
        if aside := file.update(store):
            say(f"{file.path} held what this run does not, so it is now {aside}.")
