"""Runs and their labels."""

import logging
import time
import uuid
from collections.abc import Sequence
from typing import Any

import msgspec

from upsolve import __version__
from upsolve.data.cache import fingerprint
from upsolve.data.config import RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.data.identity import run_key
from upsolve.data.runs import Run
from upsolve.store.connection import Connection, to_json

_FIELDS = msgspec.structs.fields(Run)
_COLUMNS = ", ".join("settings" if field.name == "config" else field.name for field in _FIELDS)

_log = logging.getLogger(__name__)


class Runs:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def all(self) -> list[Run]:
        return self._select("ORDER BY id")

    def get(self, run: int) -> Run:
        return self._select("WHERE id = ?", run)[0]

    def latest(self) -> list[Run]:
        """The runs of the latest command."""
        return self._select("WHERE command = (SELECT max(command) FROM runs) ORDER BY id")

    def named(self, names: Sequence[str | int]) -> list[Run]:
        """By id, key, label or model; the newest if several fit. No names: the latest command's."""
        runs, found = self.all(), {}
        if not runs:
            raise UpsolveError(f"{self._db.path} has no runs yet.", "Try `upsolve demo`.")
        for name in map(str, names):
            fitting = [run for run in runs if name == str(run.id)] or [
                run for run in runs if name in (run.key, run.label, run.config.model)
            ]
            if not fitting:
                raise UpsolveError(
                    f"{self._db.path} has no run {name!r}.", "`upsolve list` shows them."
                )
            if len(fitting) > 1:
                ids = ", ".join(str(run.id) for run in fitting)
                _log.warning("%r names runs %s. Taking the newest, %d.", name, ids, fitting[-1].id)
            found[fitting[-1].id] = fitting[-1]
        return list(found.values()) or self.latest()

    def with_config(self, config: RunConfig) -> list[Run]:
        """On any data, newest first."""
        return self._select("WHERE settings_hash = ? ORDER BY id DESC", fingerprint(config))

    def create(self, config: RunConfig, label: str, lineage: str = "") -> Run:
        id = self._db.execute(
            "INSERT INTO runs (key, data_hash, target, data, execution, judge_config, settings,"
            " settings_hash, lineage, version, created_at)"
            " VALUES ('', '', '{}', '{}', '{}', '{}', ?, ?, ?, ?, ?)",
            to_json(config),
            fingerprint(config),
            lineage or uuid.uuid4().hex,
            __version__,
            time.time(),
        ).lastrowid
        assert id
        self._db.execute("INSERT INTO labels VALUES (?, ?)", id, label)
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

    def stop(self, run: int, reason: str) -> None:
        with self._db.writing():
            self._db.execute("UPDATE runs SET stopped = ? WHERE id = ?", reason, run)

    def _select(self, clause: str, *values: Any) -> list[Run]:
        query = f"SELECT {_COLUMNS} FROM runs JOIN labels ON run = id {clause}"
        return [_run(row) for row in self._db.execute(query, *values)]


def _run(row: Sequence[Any]) -> Run:
    fields: dict[str, Any] = {
        field.name: msgspec.json.decode(value, type=field.type)
        if issubclass(field.type, msgspec.Struct)
        else value
        for field, value in zip(_FIELDS, row, strict=True)
    }
    return Run(**fields)
