"""Samples: where each conversation stands."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from upsolve.data.runs import Sample
from upsolve.data.verdicts import Verdict
from upsolve.store.connection import Connection, slots, to_json

_COLUMNS = (
    "samples.id, samples.run, problem, number, allowed, marks, closed, fault, flagged, tokens,"
    " label"
)
_NEXT_CHANGE = "(SELECT coalesce(max(changed), 0) + 1 FROM samples WHERE run = ?1)"
_UNJUDGED = "?"


class Samples:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def get(self, sample: int) -> Sample:
        return next(self._select("WHERE id = ?", sample))

    def of_run(self, run: int) -> Iterator[Sample]:
        return self._select("WHERE run = ? ORDER BY problem, number", run)

    def of_problem(self, run: int, problem: str) -> list[Sample]:
        return list(self._select("WHERE run = ? AND problem = ? ORDER BY number", run, problem))

    def in_order(self, runs: Sequence[int], *, as_given: bool = False) -> Iterator[Sample]:
        """Problem by problem with the runs side by side, or else in the order they were added."""
        return self._select(
            "JOIN problems ON problems.run = samples.run AND problems.id = problem"
            f" WHERE samples.run IN ({slots(runs)})"
            f" ORDER BY {'place, samples.id' if as_given else 'position, number, samples.run'}",
            *runs,
        )

    def changed_problems(self, run: int, after: int) -> tuple[set[str], int]:
        """The problems whose samples changed since an earlier call, and `after` for the next."""
        rows = self._db.execute(
            "SELECT problem, changed FROM samples WHERE run = ? AND changed > ?", run, after
        ).fetchall()
        return {row[0] for row in rows}, max((row[1] for row in rows), default=after)

    def last_change(self, run: int) -> int:
        return int(self._db.value("SELECT max(changed) FROM samples WHERE run = ?", run) or 0)

    def problems_of(self, samples: Sequence[int]) -> set[str]:
        rows = self._db.execute(
            "SELECT problem FROM samples WHERE id IN (SELECT value FROM json_each(?))",
            to_json(samples),
        )
        return {problem for (problem,) in rows}

    def add(self, run: int, problem: str, numbers: Iterable[int], allowed: int) -> None:
        """Samples that exist already keep all they have, and never lose attempts."""
        self._db.each(
            "INSERT INTO samples (run, problem, number, allowed, changed)"
            f" VALUES (?1, ?2, ?3, ?4, {_NEXT_CHANGE}) ON CONFLICT (run, problem, number)"
            " DO UPDATE SET allowed = ?4, changed = excluded.changed WHERE allowed < ?4",
            ((run, problem, number, allowed) for number in numbers),
        )

    def add_single(self, run: int, problem: str, number: int, label: str, place: int = 0) -> Sample:
        """A sample of one attempt, for an answer that is given rather than asked for."""
        made = self._db.execute(
            "INSERT INTO samples (run, problem, number, allowed, label, place, changed)"
            f" VALUES (?1, ?2, ?3, 1, ?4, ?5, {_NEXT_CHANGE})",
            *(run, problem, number, label, place),
        )
        assert made.lastrowid
        return Sample(made.lastrowid, run, problem, number, 1, (), False, None, False, None, label)

    def save(self, sample: Sample) -> Sample:
        marks = " ".join(mark or _UNJUDGED for mark in sample.marks)
        self._db.execute(
            "UPDATE samples SET marks = ?2, closed = ?3, fault = ?4, flagged = ?5, tokens = ?6,"
            f" allowed = ?7, changed = {_NEXT_CHANGE} WHERE id = ?8",
            *(sample.run, marks, sample.closed, sample.fault, sample.flagged, sample.tokens),
            *(sample.allowed, sample.id),
        )
        return sample

    def _select(self, clause: str, *values: Any) -> Iterator[Sample]:
        rows = self._db.execute(f"SELECT {_COLUMNS} FROM samples {clause}", *values)
        return (_sample(*row) for row in rows)


def _sample(
    id: int,
    run: int,
    problem: str,
    number: int,
    allowed: int,
    marks: str,
    closed: int,
    fault: str | None,
    flagged: int,
    tokens: int | None,
    label: str,
) -> Sample:
    return Sample(
        *(id, run, problem, number, allowed, _marks(marks), bool(closed)),
        *(Verdict(fault) if fault else None, bool(flagged), tokens, label),
    )


@functools.lru_cache(maxsize=4096)
def _marks(text: str) -> tuple[Verdict | None, ...]:
    return tuple(None if word == _UNJUDGED else Verdict(word) for word in text.split())
