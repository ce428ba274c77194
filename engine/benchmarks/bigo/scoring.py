"""BigO(Bench)'s scores. They average over a problem's rows first, and then over problems."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple, TypeAlias

from upsolve.data.complexity import Complexity, parse_class
from upsolve.data.runs import Sample
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.bigo import compatible
from upsolve.engine.benchmarks.parts import Measures, RunRecords
from upsolve.engine.estimators import pass_at_k, reported_ks, summarize

ByProblem: TypeAlias = dict[str, dict[str, float]]  # by score, what each problem earned


class FirstAttempt(NamedTuple):
    verdict: Verdict
    measures: Measures


class ScoredRow(NamedTuple):
    label: str
    first_attempts: dict[int, FirstAttempt]  # by sample number; only those that have a verdict
    samples: list[Sample]


RowsByProblem: TypeAlias = dict[str, list[ScoredRow]]  # the lowest class first
Success: TypeAlias = Callable[[FirstAttempt], bool]


@functools.lru_cache(maxsize=256)
def class_of(label: str) -> Complexity:
    """Parse a label that is known to be valid: a checked row's, or the profiler's."""
    found = parse_class(label)
    assert found is not None, label
    return found


def accepted(attempt: FirstAttempt) -> bool:
    return attempt.verdict is Verdict.AC


def rows_by_problem(records: RunRecords, *, as_text: bool) -> RowsByProblem:
    rows = {entry.id: ScoredRow(entry.categories[0], {}, []) for entry in records.entries}
    for sample in records.samples:
        row = rows[sample.problem]
        row.samples.append(sample)
        verdict = sample.verdicts[0] if sample.verdicts else sample.verdict
        if verdict and summarize(sample).bounds.within(1) is not None:
            measures = records.first_measures.get(sample.id, {})
            row.first_attempts[sample.number] = FirstAttempt(verdict, measures)
    labels = {row.label for row in rows.values()}
    ranks = {label: compatible.rank(label) if as_text else class_of(label).rank for label in labels}
    problems: RowsByProblem = defaultdict(list)
    for entry in sorted(records.entries, key=lambda entry: ranks[entry.categories[0]]):
        problems[entry.title].append(rows[entry.id])
    return problems


def all_rows(problems: RowsByProblem) -> Iterator[ScoredRow]:
    return (row for rows in problems.values() for row in rows)


def all_measures(problems: RowsByProblem) -> list[Measures]:
    return [first.measures for row in all_rows(problems) for first in row.first_attempts.values()]


def scores(problems: RowsByProblem, until_solved: bool, others: dict[str, Success]) -> ByProblem:
    """Compute pass@k, best@k, all@k and refine@k, and a pass@k for each criterion in `others`."""
    if until_solved:
        return {}
    judged = [len(row.first_attempts) for row in all_rows(problems) if row.first_attempts]
    outcomes = {
        "pass": {title: _outcomes(rows, accepted) for title, rows in problems.items()},
        "best": {title: _outcomes(rows[:1], accepted) for title, rows in problems.items()},
        "all": {title: [_joint_outcomes(rows)] for title, rows in problems.items()},
    }
    for name, success in others.items():
        outcomes[name] = {title: _outcomes(rows, success) for title, rows in problems.items()}
    by_score = {
        f"{name}@{k}": means((title, _estimates(rows, k)) for title, rows in by_title.items())
        for name, by_title in outcomes.items()
        for k in reported_ks(min(judged, default=0))
    }
    allowed = (sample.allowed for rows in problems.values() for sample in rows[0].samples)
    attempts = min(allowed, default=0)
    for k in {*range(1, min(attempts, 100) + 1), attempts}:
        by_score[f"refine@{k}"] = means(
            (title, _estimates([_solved_within(row, k) for row in rows], 1))
            for title, rows in problems.items()
        )
    return {name: by_title for name, by_title in by_score.items() if by_title}


def means(problems: Iterable[tuple[str, Sequence[float]]]) -> dict[str, float]:
    return {problem: fmean(rows) for problem, rows in problems if rows}


def _outcomes(rows: Sequence[ScoredRow], success: Success) -> list[list[bool]]:
    return [list(map(success, row.first_attempts.values())) for row in rows]


def _joint_outcomes(rows: Sequence[ScoredRow]) -> list[bool]:
    numbers = set.intersection(*(set(row.first_attempts) for row in rows))
    return [all(accepted(row.first_attempts[number]) for row in rows) for number in numbers]


def _solved_within(row: ScoredRow, attempts: int) -> list[bool]:
    outcomes = (summarize(sample).bounds.within(attempts) for sample in row.samples)
    return [outcome for outcome in outcomes if outcome is not None]


def _estimates(rows: Sequence[Sequence[bool]], k: int) -> list[float]:
    return [pass_at_k(len(row), sum(row), k) for row in rows if len(row) >= k]


def averaging_note(problems: RowsByProblem) -> str:
    return (
        f"Scores over {count(sum(map(len, problems.values())), 'row')} are averaged by problem "
        f"({count(len(problems), 'problem')}). best@k is of each "
        "problem's lowest class, and all@k needs all of its classes at once."
    )
