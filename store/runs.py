"""Runs and their problems."""

import logging
import time
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from upsolve import __version__
from upsolve.data.cache import fingerprint
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.runs import Entry, Plan, Run, RunConfig
from upsolve.store.connection import Connection, to_json

P = TypeVar("P", bound=Problem)

_RUNS = "SELECT id, key, label, settings, plan, data_hash, version, created_at, stopped FROM runs"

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
                run for run in runs if name in (run.key, run.label, run.settings.model)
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

    def alike(self, settings: RunConfig) -> list[Run]:
        """Runs with these settings on any data, newest first."""
        return self._select("WHERE settings_hash = ? ORDER BY id DESC", fingerprint(settings))

    def create(self, settings: RunConfig, label: str) -> int:
        made = self._db.execute(
            "INSERT INTO runs (key, label, settings, plan, data_hash, version, created_at,"
            " settings_hash) VALUES ('', ?, ?, '{}', '', ?, ?, ?)",
            *(label, to_json(settings), __version__, time.time(), fingerprint(settings)),
        )
        assert made.lastrowid
        return made.lastrowid

    def update(self, run: Run, plan: Plan, data_hash: str) -> None:
        self._db.execute(
            "UPDATE runs SET plan = ?, data_hash = ?, key = ?, stopped = '' WHERE id = ?",
            *(to_json(plan), data_hash, fingerprint([run.settings, data_hash]), run.id),
        )

    def group(self, runs: Sequence[int]) -> None:
        """Make these the runs of the latest command."""
        command = self._db.value("SELECT max(command) + 1 FROM runs")
        self._db.each("UPDATE runs SET command = ? WHERE id = ?", ((command, it) for it in runs))

    def stop(self, run: int, reason: str) -> None:
        with self._db.writing():
            self._db.execute("UPDATE runs SET stopped = ? WHERE id = ?", reason, run)

    def enter(self, run: int, problem: Problem, position: int, basis: str) -> bool:
        """Add or update a problem. True if its verdicts so far rest on something else."""
        before = self._db.value(
            "SELECT basis FROM problems WHERE run = ? AND id = ?", run, problem.id
        )
        self._db.execute(
            "INSERT INTO problems VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT"
            " (run, id) DO UPDATE SET position = ?3, key = ?4, title = ?5, categories = ?6,"
            " difficulty = ?7, date = ?8, body = ?9, basis = ?10",
            *(run, problem.id, position, problem_key(problem), problem.title),
            *(to_json(problem.categories), problem.difficulty, problem.date),
            *(self._db.text_id(to_json(problem)), basis),
        )
        return before not in (None, basis)

    def entries(self, run: int) -> list[Entry]:
        rows = self._db.execute(
            "SELECT id, title, categories, difficulty, date FROM problems WHERE run = ?"
            " ORDER BY position",
            run,
        )
        return [
            Entry(id, title, tuple(msgspec.json.decode(categories)), difficulty, date)
            for id, title, categories, difficulty, date in rows
        ]

    def positions(self, run: int) -> dict[str, int]:
        return dict(self._db.execute("SELECT id, position FROM problems WHERE run = ?", run))

    def bases(self, run: int) -> dict[str, tuple[int, str]]:
        """By problem, the position and the basis that it was entered with."""
        rows = self._db.execute("SELECT id, position, basis FROM problems WHERE run = ?", run)
        return {id: (position, basis) for id, position, basis in rows}

    def problem_keys(self, run: int) -> set[str]:
        return {key for (key,) in self._db.execute("SELECT key FROM problems WHERE run = ?", run)}

    def grounds(self, run: int) -> dict[str, tuple[str, int]]:
        """By problem, what identifies its statement, and all of it with its tests and limits."""
        rows = self._db.execute("SELECT id, key, body FROM problems WHERE run = ?", run)
        return {id: (key, body) for id, key, body in rows}

    def problem(self, run: int, problem: str, kind: type[P]) -> P:
        body = self._db.value(
            "SELECT text FROM problems JOIN texts ON texts.id = body"
            " WHERE run = ? AND problems.id = ?",
            *(run, problem),
        )
        return msgspec.json.decode(body, type=kind)

    def _select(self, clause: str, *values: Any) -> list[Run]:
        decode = msgspec.json.decode
        return [
            Run(id, key, label, decode(settings, type=RunConfig), decode(plan, type=Plan), *rest)
            for id, key, label, settings, plan, *rest in self._db.execute(
                f"{_RUNS} {clause}", *values
            )
        ]


def problem_key(problem: Problem) -> str:
    """What a model is asked. Tests and limits are no part of it."""
    return fingerprint([problem.id, problem.statement])
