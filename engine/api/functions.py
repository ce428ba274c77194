"""The Python API. It returns plain dictionaries with the keys that `--json` prints."""

import logging
import os
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeAlias

import msgspec

from upsolve.engine.api import profiling
from upsolve.engine.api.correctness import check_correctness as check_correctness
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.answers import start_judge
from upsolve.engine.runs.create import start_run
from upsolve.engine.runs.options import read_options
from upsolve.engine.views import summaries
from upsolve.store import Store, database_path

File: TypeAlias = str | os.PathLike[str]

_log = logging.getLogger(__name__)


def run(
    benchmark: str, data: File | None = None, model: str | Sequence[str] = (), **options: Any
) -> dict[str, Any]:
    """As `upsolve run`. Options are its flags, with `_` for `-`. The same call again continues."""
    return _finish(start_run(benchmark, read_options(data=data, models=model, **options)))


def judge(
    benchmark: str, data: File | None = None, answers: File | None = None, **options: Any
) -> dict[str, Any]:
    """As `upsolve judge`."""
    return _finish(start_judge(benchmark, read_options(data=data, answers=answers, **options)))


def profile(program: File, input: File | Sequence[File] = (), **options: Any) -> dict[str, Any]:
    """As `upsolve profile`."""
    return _plain(profiling.profile(program, input, **options))


def open_store(db: File | None = None) -> "Database":
    """Open an existing database to read: `db`, else $UPSOLVE_DB, else ./upsolve.db."""
    return Database(Store(database_path(db)))


class Database:
    """Read access to stored runs. A run is named by its id, key, label or model."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    def runs(self) -> list[dict[str, Any]]:
        """As `upsolve list`."""
        return [_plain(summaries.summary(self._store, run)) for run in self._store.runs.all()]

    def score(self, run: int | str) -> dict[str, Any]:
        """As `upsolve score`."""
        return _plain(summaries.summary(self._store, *self._store.runs.named([run])))

    def results(self, run: int | str) -> Iterator[dict[str, Any]]:
        """The lines of `--results`."""
        return map(_plain, summaries.result_lines(self._store, *self._store.runs.named([run])))

    def attempts(self, run: int | str, problem: str) -> list[dict[str, Any]]:
        """As `upsolve show RUN PROBLEM`."""
        [found] = self._store.runs.named([run])
        return list(map(_plain, summaries.attempt_lines(self._store, found, problem)))


def _finish(runner: Runner) -> dict[str, Any]:
    for notice in runner.notices:
        _log.warning(notice)
    runner.start()
    interruption = None
    while True:
        try:
            runner.wait()
            break
        except KeyboardInterrupt as error:  # as on the command line: the first one waits
            runner.stop(now=interruption is not None)
            interruption = error
    runner.check()
    if interruption:
        raise interruption
    with Store(runner.db) as store:
        objects = [summaries.summary(store, store.runs.get(run)) for run in runner.runs]
    return _plain(objects[0] if len(objects) == 1 else {"runs": objects})


def _plain(value: object) -> dict[str, Any]:
    """Round-trip a value through JSON, so that it holds only built-in types."""
    return msgspec.json.decode(msgspec.json.encode(value), type=dict[str, Any])
