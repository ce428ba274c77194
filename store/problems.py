"""The problems of each run, as they were asked and judged."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

import msgspec

from upsolve.data.identity import problem_key
from upsolve.data.problems import Problem
from upsolve.data.runs import Entry
from upsolve.store.connection import Connection, to_json

P = TypeVar("P", bound=Problem)


class ProblemState(NamedTuple):
    position: int
    key: str  # of its id and statement
    judge_hash: str  # of what its verdicts rest on
    body: int  # equal for two problems that are the same in every way
    samples: int  # the most that any command has asked of it
    attempts: int


class Problems:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def put(self, run: int, problem: Problem, position: int, judge_hash: str) -> None:
        self._db.execute(
            "INSERT INTO problems (run, id, position, key, title, categories, difficulty, date,"
            " body, judge_hash, max_score) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)"
            " ON CONFLICT (run, id) DO UPDATE SET position = ?3, key = ?4, title = ?5,"
            " categories = ?6, difficulty = ?7, date = ?8, body = ?9, judge_hash = ?10,"
            " max_score = ?11",
            run,
            problem.id,
            position,
            problem_key(problem),
            problem.title,
            to_json(problem.categories),
            problem.difficulty,
            problem.date,
            self._db.text_id(to_json(problem)),
            judge_hash,
            problem.max_score,
        )

    def set_target(self, run: int, problem: str, samples: int, attempts: int) -> None:
        query = "UPDATE problems SET samples = ?, attempts = ? WHERE run = ? AND id = ?"
        self._db.execute(query, samples, attempts, run, problem)

    def get(self, run: int, problem: str, kind: type[P]) -> P:
        query = "SELECT text FROM problems p JOIN texts t ON t.id = body WHERE run = ? AND p.id = ?"
        return msgspec.json.decode(self._db.value(query, run, problem), type=kind)

    def entries(self, run: int) -> list[Entry]:
        rows = self._db.execute(
            "SELECT id, title, categories, difficulty, date, max_score FROM problems WHERE run = ?"
            " ORDER BY position",
            run,
        )
        return [
            Entry(id, title, tuple(msgspec.json.decode(categories)), *others)
            for id, title, categories, *others in rows
        ]

    def show_only(self, chosen: Mapping[int, Iterable[str]]) -> None:
        """By run, the problems that this store is to read from now on."""
        self._db.show_only([(run, id) for run, ids in chosen.items() for id in ids])

    def hidden(self, run: int) -> int:
        """How many problems `show_only` leaves out."""
        count = "(SELECT count(*) FROM {}problems WHERE run = ?1)"
        return int(self._db.value(f"SELECT {count.format('main.')} - {count.format('')}", run))

    def states(self, run: int) -> dict[str, ProblemState]:
        query = f"SELECT id, {', '.join(ProblemState._fields)} FROM problems WHERE run = ?"
        return {id: ProblemState(*state) for id, *state in self._db.execute(query, run)}
