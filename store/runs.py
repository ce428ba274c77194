"""Runs, with their labels and tags."""

import functools
import logging
import time
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from upsolve import __version__
from upsolve.data.cache import fingerprint
from upsolve.data.config import RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.data.identity import run_key
from upsolve.data.labels import labels_of
from upsolve.data.runs import Run
from upsolve.data.suggestions import suggest
from upsolve.store.connection import Connection, to_json

NEXT_ID = (
    "(SELECT coalesce(max(id), 0) + 1"
    " FROM (SELECT id FROM main.runs UNION ALL SELECT id FROM main.deleted_runs))"
)

_FIELDS = [field for field in msgspec.structs.fields(Run) if field.name != "label"]
_SOURCES = {"config": "settings", "tags": "(SELECT json_group_array(tag) FROM tags WHERE run = id)"}
_COLUMNS = ", ".join(_SOURCES.get(field.name, field.name) for field in _FIELDS)

_log = logging.getLogger(__name__)


class Runs:
    def __init__(self, connection: Connection) -> None:
        self._db = connection
        self._labels: tuple[str, dict[int, str]] = "", {}  # with what they were made from

    def all(self) -> list[Run]:
        return self._select("ORDER BY id")

    def get(self, run: int) -> Run:
        if found := self._select("WHERE id = ?", run):
            return found[0]
        raise UpsolveError(f"Run {run} has been deleted.")

    def remaining(self, ids: Iterable[int]) -> list[Run]:
        """The runs with these ids, less any that have been deleted."""
        order = {id: place for place, id in enumerate(ids)}
        found = self._select("WHERE id IN (SELECT value FROM json_each(?))", to_json(list(order)))
        return sorted(found, key=lambda run: order[run.id])

    def latest(self) -> list[Run]:
        """The runs of the latest command."""
        return self._select("WHERE command = (SELECT max(command) FROM runs) ORDER BY id")

    def named(
        self, names: Sequence[str | int], tags: Sequence[str] = (), *, exact: bool = False
    ) -> list[Run]:
        """By id, key, name, label or model, and by tag or study. With none, the latest command's.

        A name that fits several runs means the newest, or is refused if it must be `exact`.
        """
        runs, found = self.all(), {}
        if not runs:
            raise UpsolveError(f"{self._db.path} has no runs yet.", "Try `upsolve demo`.")
        for name in map(str, names):
            fitting = [run for run in runs if name == str(run.id)] or [
                run
                for run in runs
                if name and name in (run.key, run.name, run.renamed, run.label, run.config.model)
            ]
            if not fitting:
                raise UpsolveError(
                    f"{self._db.path} has no run {name!r}.", "`upsolve list` shows them."
                )
            ids = ", ".join(str(run.id) for run in fitting)
            if len(fitting) > 1 and exact:
                raise UpsolveError(f"{name!r} fits runs {ids}.", "Give the number of one of them.")
            if len(fitting) > 1:
                _log.warning("%r names runs %s. Taking the newest, %d.", name, ids, fitting[-1].id)
            found[fitting[-1].id] = fitting[-1]
        for tag in tags:
            if not (tagged := [run for run in runs if tag and tag in (*run.tags, run.study)]):
                known = {name for run in runs for name in (*run.tags, run.study) if name}
                raise UpsolveError(f"No run has the tag {tag!r}.", suggest(tag, known))
            found |= {run.id: run for run in tagged}
        return list(found.values()) or self.latest()

    def with_config(self, config: RunConfig) -> list[Run]:
        """The runs with this config, on any data, newest first."""
        return self._select("WHERE settings_hash = ? ORDER BY id DESC", fingerprint(config))

    def create(self, config: RunConfig, name: str, lineage: str = "") -> Run:
        id = self._db.execute(
            "INSERT INTO runs (id, key, data_hash, target, data, execution, judge_config, settings,"
            f" settings_hash, lineage, version, created_at) VALUES ({NEXT_ID},"
            " '', '', '{}', '{}', '{}', '{}', ?, ?, ?, ?, ?)",
            to_json(config),
            fingerprint(config),
            lineage or uuid.uuid4().hex,
            __version__,
            time.time(),
        ).lastrowid
        assert id
        self._db.execute("INSERT INTO labels (run, name) VALUES (?, ?)", id, name)
        return self.get(id)

    def update(self, run: Run) -> None:
        """Store its target, its defaults and its data's hash. It no longer counts as stopped."""
        self._db.execute(
            "UPDATE runs SET target = ?, data = ?, execution = ?, judge_config = ?, data_hash = ?,"
            " key = ?, stopped = '' WHERE id = ?",
            *map(to_json, (run.target, run.data, run.execution, run.judge_config)),
            run.data_hash,
            run_key(run.config, run.data_hash),
            run.id,
        )

    def set_latest(self, runs: Sequence[int]) -> None:
        """Make these the runs of the latest command."""
        command = self._db.value("SELECT max(command) + 1 FROM runs")
        query = "UPDATE runs SET command = ? WHERE id = ?"
        self._db.execute_many(query, ((command, run) for run in runs))

    def rename(self, run: int, label: str) -> None:
        """An empty label gives the run its original name again."""
        self._db.execute(
            "UPDATE labels SET renamed = coalesce(nullif(?, name), '') WHERE run = ?", label, run
        )

    def tag(self, run: int, add: Iterable[str], remove: Iterable[str] = ()) -> None:
        self._db.execute_many("INSERT OR IGNORE INTO tags VALUES (?, ?)", ((run, t) for t in add))
        self._db.execute_many(
            "DELETE FROM tags WHERE run = ? AND tag = ?", ((run, t) for t in remove)
        )

    def set_study(self, run: int, study: str) -> None:
        self._db.execute("UPDATE labels SET study = ? WHERE run = ?", study, run)

    def stop(self, run: int, reason: str) -> None:
        with self._db.writing():
            self._db.execute("UPDATE runs SET stopped = ? WHERE id = ?", reason, run)

    def _select(self, clause: str, *values: Any) -> list[Run]:
        runs, labels = self._unlabelled(clause, *values), self._current_labels()
        return [replace(run, label=labels.get(run.id, run.name)) for run in runs]

    def _unlabelled(self, clause: str, *values: Any) -> list[Run]:
        query = f"SELECT {_COLUMNS} FROM runs JOIN labels ON labels.run = id {clause}"
        return [_run(tuple(row)) for row in self._db.execute(query, *values)]

    def _current_labels(self) -> dict[int, str]:
        """A label depends on the other runs, so all are made again when one comes or changes."""
        state = self._db.value(
            "SELECT group_concat(id || ':' || data_hash || renamed)"
            " FROM runs JOIN labels ON run = id"
        )
        if state != self._labels[0]:
            self._labels = (
                state,
                labels_of([run.subject for run in self._unlabelled("ORDER BY id")]),
            )
        return self._labels[1]


@functools.lru_cache(maxsize=4096)
def _run(row: tuple[Any, ...]) -> Run:
    fields: dict[str, Any] = {
        field.name: value
        if field.type in (str, int, float)
        else msgspec.json.decode(value, type=field.type)
        for field, value in zip(_FIELDS, row, strict=True)
    }
    return Run(**fields)
