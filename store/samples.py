"""Samples: where each conversation stands."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from upsolve.data.runs import Plan, Sample, Step
from upsolve.data.verdicts import FAULTS, Verdict
from upsolve.store.connection import Connection, slots, to_json

_COLUMNS = (
    "samples.id, samples.run, problem, number, allowed, marks, closed, fault, flagged, tokens,"
    " label"
)
_NEXT_CHANGE = "(SELECT coalesce(max(changed), 0) + 1 FROM samples WHERE run = ?1)"
_UNJUDGED = "?"
# What `Sample` works out, in SQL, so that finished samples are never read.
_FAULTY_MARK = " OR ".join(f"instr(marks, '{fault}')" for fault in sorted(FAULTS))
_OPEN = "NOT closed AND NOT instr(marks, 'AC')"
_ATTEMPTS_LEFT = "length(marks) - length(replace(marks, ' ', '')) + (marks != '') < allowed"
_UNFINISHED = (
    f"fault IS NOT 'ENV' AND (instr(marks, '{_UNJUDGED}') OR {_FAULTY_MARK}"
    f" OR {_OPEN} AND {_ATTEMPTS_LEFT})"
)


class Samples:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    def get(self, sample: int) -> Sample:
        query = f"SELECT {_COLUMNS} FROM samples WHERE id = ?"
        return _sample(*self._db.execute(query, sample).fetchone())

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

    def unfinished(self, run: int) -> Iterator[Sample]:
        """Those with a step left, problem by problem."""
        return self._select(
            "CROSS JOIN problems ON problems.run = samples.run AND problems.id = problem"
            f" WHERE samples.run = ? AND {_UNFINISHED} ORDER BY position, number",
            run,
        )

    def with_faults(self, run: int) -> Iterator[Sample]:
        clause = f"WHERE run = ? AND (fault NOTNULL OR {_FAULTY_MARK}) ORDER BY problem, number"
        return self._select(clause, run)

    def may_need_replies(self, run: int, plan: Plan) -> bool:
        """Now, or once what is stored has been judged."""
        return bool(
            self._db.value(
                f"SELECT 1 FROM samples WHERE run = ?1 AND {_OPEN} AND ({_ATTEMPTS_LEFT} OR ?2"
                " AND (SELECT count(*) < ?3 AND NOT max(instr(marks, 'AC')) FROM samples others"
                " WHERE run = ?1 AND problem = samples.problem)) LIMIT 1",
                *(run, plan.until_solved, plan.samples),
            )
        )

    def complete_problems(self, run: int, plan: Plan) -> set[str]:
        """Those that have every sample and attempt that the plan allows."""
        rows = self._db.execute(
            "SELECT problem FROM samples WHERE run = ?1 AND number < ?2 AND allowed >= ?3"
            " GROUP BY problem HAVING count(*) = ?2",
            *(run, plan.samples, plan.attempts),
        )
        return {problem for (problem,) in rows}

    def are_uneven(self, run: int) -> bool:
        """Whether some problems have more samples than others."""
        counts = "SELECT count(*) AS n FROM samples WHERE run = ? GROUP BY problem"
        return bool(self._db.value(f"SELECT min(n) < max(n) FROM ({counts})", run))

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

    def open_next(self, run: int, problem: str, plan: Plan) -> Sample | None:
        """Under --until-solved, a problem gets another sample only when all so far have failed."""
        samples = self.of_problem(run, problem)
        counted = plan.extent(problem).attempts or None  # a tool's file knows of no later success
        failed = all(
            it.step is Step.DONE and Verdict.AC not in it.verdicts[:counted] and not it.fault
            for it in samples
        )
        if not failed or len(samples) >= plan.samples:
            return None
        self.add(run, problem, [len(samples)], plan.attempts)
        return self.of_problem(run, problem)[-1]

    def add_single(self, run: int, problem: str, number: int, label: str) -> Sample:
        """A sample of one attempt, for an answer that is given rather than asked for."""
        made = self._db.execute(
            "INSERT INTO samples (run, problem, number, allowed, label, changed)"
            f" VALUES (?1, ?2, ?3, 1, ?4, {_NEXT_CHANGE})",
            *(run, problem, number, label),
        )
        assert made.lastrowid
        return Sample(made.lastrowid, run, problem, number, 1, (), False, None, False, None, label)

    def add_answered(self, run: int, rows: Iterable[tuple[str, int, str, int]]) -> None:
        """Problem, number, label and place of samples whose one reply is about to be added."""
        changed = self.last_change(run) + 1
        self._db.each(
            "INSERT INTO samples (run, changed, problem, number, label, place, allowed, marks)"
            f" VALUES (?, ?, ?, ?, ?, ?, 1, '{_UNJUDGED}')",
            ((run, changed, *row) for row in rows),
        )

    def save(self, sample: Sample) -> Sample:
        marks = " ".join(mark or _UNJUDGED for mark in sample.verdicts)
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
