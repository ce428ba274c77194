"""Samples: where each conversation stands."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from upsolve.data.runs import Run, Sample, Step
from upsolve.data.verdicts import FAULTS, Verdict
from upsolve.store.connection import Connection, placeholders, to_json

_COLUMNS = (
    "samples.id, samples.run, problem, number, allowed, verdicts, closed, fault, flagged,"
    " tokens, label, turns, open_calls, max_turns, tool_calls, tool_s"
)
_NEXT_CHANGE = "(SELECT coalesce(max(changed), 0) + 1 FROM samples WHERE run = ?1)"
_UNJUDGED = "?"
# What `Sample` works out, in SQL, so that finished samples are never read.
_HAS_FAULT = " OR ".join(f"instr(verdicts, '{fault}')" for fault in sorted(FAULTS))
_OPEN = "NOT closed AND NOT instr(verdicts, 'AC')"
_ATTEMPTS = "length(verdicts) - length(replace(verdicts, ' ', '')) + (verdicts != '')"
_ATTEMPTS_LEFT = f"{_ATTEMPTS} < allowed"
_TURNS_LEFT = "(NOT max_turns OR turns < max_turns)"
_MAY_ASK = f"{_ATTEMPTS_LEFT} AND {_TURNS_LEFT}"
_UNFINISHED = (
    f"fault IS NOT 'ENV' AND (instr(verdicts, '{_UNJUDGED}') OR {_HAS_FAULT}"
    f" OR {_OPEN} AND {_ATTEMPTS_LEFT} AND (open_calls OR {_TURNS_LEFT}))"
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
            f" WHERE samples.run IN ({placeholders(runs)})"
            f" ORDER BY {'place, samples.id' if as_given else 'position, number, samples.run'}",
            *runs,
        )

    def unfinished(self, run: int) -> Iterator[Sample]:
        """The samples with a step left, problem by problem.

        Samples whose requests have failed come last, so that they cannot hold up the rest again.
        """
        return self._select(
            "CROSS JOIN problems ON problems.run = samples.run AND problems.id = problem"
            f" WHERE samples.run = ? AND {_UNFINISHED} ORDER BY (SELECT max(id) FROM judgements"
            " WHERE sample = samples.id AND reply ISNULL), position, number",
            run,
        )

    def problems_to_ask(self, run: int) -> set[str]:
        """The problems with a sample that may yet get a reply."""
        rows = self._db.execute(
            f"SELECT DISTINCT problem FROM samples WHERE run = ? AND {_OPEN} AND {_MAY_ASK}"
            " AND fault IS NOT 'ENV'",
            run,
        )
        return {problem for (problem,) in rows}

    def with_faults(self, run: int) -> Iterator[Sample]:
        clause = f"WHERE run = ? AND (fault NOTNULL OR {_HAS_FAULT}) ORDER BY problem, number"
        return self._select(clause, run)

    def may_need_replies(self, run: Run) -> bool:
        """Whether a model may have to be asked, now or once the stored replies are judged."""
        return bool(
            self._db.value(
                f"SELECT 1 FROM samples WHERE run = ?1 AND {_OPEN} AND ({_MAY_ASK} OR ?2"
                " AND (SELECT count(*) < (SELECT p.samples FROM problems p WHERE p.run = ?1"
                " AND p.id = samples.problem) AND NOT max(instr(verdicts, 'AC'))"
                " FROM samples others WHERE run = ?1 AND problem = samples.problem)) LIMIT 1",
                run.id,
                run.target.until_solved,
            )
        )

    def complete_problems(self, run: int, samples: int, attempts: int) -> set[str]:
        """The problems that have this many samples, each allowed this many attempts."""
        rows = self._db.execute(
            "SELECT problem FROM samples WHERE run = ?1 AND number < ?2 AND allowed >= ?3"
            " GROUP BY problem HAVING count(*) = ?2",
            run,
            samples,
            attempts,
        )
        return {problem for (problem,) in rows}

    def has_tool_calls(self, run: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM samples WHERE run = ? AND tool_calls", run))

    def counts(self, run: int) -> dict[str, int]:
        """By problem, how many samples it has."""
        query = "SELECT problem, count(*) FROM samples WHERE run = ? GROUP BY problem"
        return dict(self._db.execute(query, run))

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
        self._db.execute_many(
            "INSERT INTO samples (run, problem, number, allowed, changed)"
            f" VALUES (?1, ?2, ?3, ?4, {_NEXT_CHANGE}) ON CONFLICT (run, problem, number)"
            " DO UPDATE SET allowed = ?4, changed = excluded.changed WHERE allowed < ?4",
            ((run, problem, number, allowed) for number in numbers),
        )

    def allow_turns(
        self, run: int, problem: str, turns: int, *, samples: int | None = None, raises: bool = True
    ) -> None:
        """Set the turn limit of a problem's first `samples`, or of all of them.

        With `raises`, a lower limit is raised. Without, only samples that have none get one.
        """
        self._db.execute(
            f"UPDATE samples SET max_turns = ?3, changed = {_NEXT_CHANGE} WHERE run = ?1"
            " AND problem = ?2 AND max_turns < iif(?5, ?3, 1) AND coalesce(number < ?4, true)",
            run,
            problem,
            turns,
            samples,
            raises,
        )

    def open_next(self, run: int, problem: str, attempts: int | None) -> Sample | None:
        """Under --until-solved, add a sample if all so far have failed and the problem may have it.

        A success counts if it came within the attempts that the latest sample has.
        """
        samples = self.of_problem(run, problem)
        failed = all(
            sample.step is Step.DONE
            and not sample.fault
            and Verdict.AC not in sample.verdicts[: samples[-1].allowed]
            for sample in samples
        )
        query = "SELECT samples, attempts FROM problems WHERE run = ? AND id = ?"
        most_samples, most_attempts = self._db.execute(query, run, problem).fetchone()
        if not failed or len(samples) >= most_samples:
            return None
        self.add(run, problem, [len(samples)], attempts or most_attempts)
        if samples and samples[-1].max_turns:
            self.allow_turns(run, problem, samples[-1].max_turns, raises=False)
        return self.of_problem(run, problem)[-1]

    def add_single(self, run: int, problem: str, number: int, label: str) -> Sample:
        """A sample of one attempt, for an answer that no model is asked for."""
        cursor = self._db.execute(
            "INSERT INTO samples (run, problem, number, allowed, label, changed)"
            f" VALUES (?1, ?2, ?3, 1, ?4, {_NEXT_CHANGE})",
            run,
            problem,
            number,
            label,
        )
        assert cursor.lastrowid
        return self.get(cursor.lastrowid)

    def add_answered(self, run: int, rows: Iterable[tuple[str, int, str, int]]) -> None:
        """Problem, number, label and place of samples whose one reply is about to be added."""
        changed = self.last_change(run) + 1
        self._db.execute_many(
            "INSERT INTO samples (run, changed, problem, number, label, place, allowed, turns,"
            f" verdicts) VALUES (?, ?, ?, ?, ?, ?, 1, 1, '{_UNJUDGED}')",
            ((run, changed, *row) for row in rows),
        )

    def save(self, sample: Sample) -> Sample:
        verdicts = " ".join(verdict or _UNJUDGED for verdict in sample.verdicts)
        self._db.execute(
            "UPDATE samples SET verdicts = ?2, closed = ?3, fault = ?4, flagged = ?5, tokens = ?6,"
            f" allowed = ?7, turns = ?8, open_calls = ?9, max_turns = ?10, tool_calls = ?11,"
            f" tool_s = ?12, changed = {_NEXT_CHANGE} WHERE id = ?13",
            sample.run,
            verdicts,
            sample.closed,
            sample.fault,
            sample.flagged,
            sample.tokens,
            sample.allowed,
            sample.turns,
            sample.open_calls,
            sample.max_turns,
            sample.tool_calls,
            sample.tool_s,
            sample.id,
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
    verdicts: str,
    closed: int,
    fault: str | None,
    flagged: int,
    tokens: int | None,
    label: str,
    *counts: Any,
) -> Sample:
    return Sample(
        id,
        run,
        problem,
        number,
        allowed,
        _verdicts(verdicts),
        bool(closed),
        Verdict(fault) if fault else None,
        bool(flagged),
        tokens,
        label,
        *counts,
    )


@functools.lru_cache(maxsize=4096)
def _verdicts(text: str) -> tuple[Verdict | None, ...]:
    return tuple(None if word == _UNJUDGED else Verdict(word) for word in text.split())
