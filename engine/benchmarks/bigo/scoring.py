"""BigO(Bench)'s scores. They average over a problem's rows first, and then over problems."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from upsolve.data.complexity import Complexity, parse_class
from upsolve.data.runs import Run, Sample
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.bigo import compatible
from upsolve.engine.scores.tally import course, pass_at_k, usual_up_to

if TYPE_CHECKING:
    from upsolve.store import Store

ByProblem: TypeAlias = dict[str, dict[str, float]]  # by score, what each problem earned


class Mark(NamedTuple):
    """A sample's first attempt."""

    verdict: Verdict
    measures: dict[str, float | str | None]


class Marked(NamedTuple):
    """A row, with its samples."""

    label: str
    marks: dict[int, Mark]  # by sample number; only those that have a verdict
    samples: list[Sample]


ScoreSheet: TypeAlias = dict[str, list[Marked]]  # each problem's rows, the lowest class first
Rule: TypeAlias = Callable[[Mark], bool]


@functools.lru_cache(maxsize=256)
def class_of(label: str) -> Complexity:
    """For a label that was checked when its row was read, or that the profiler printed."""
    found = parse_class(label)
    assert found is not None, label
    return found


def accepted(mark: Mark) -> bool:
    return mark.verdict is Verdict.AC


def marked(store: "Store", run: Run, *, as_text: bool) -> ScoreSheet:
    entries = store.runs.entries(run.id)
    rows = {entry.id: Marked(entry.categories[0], {}, []) for entry in entries}
    measures = store.attempts.first_measures(run.id)
    for sample in store.samples.of_run(run.id):
        row = rows[sample.problem]
        row.samples.append(sample)
        if course(sample).fate.within(1) is not None and (verdict := sample.verdicts[0]):
            row.marks[sample.number] = Mark(verdict, measures.get(sample.id, {}))
    labels = {row.label for row in rows.values()}
    ranks = {it: compatible.rank(it) if as_text else class_of(it).rank for it in labels}
    sheet: ScoreSheet = defaultdict(list)
    for entry in sorted(entries, key=lambda it: ranks[it.categories[0]]):
        sheet[entry.title].append(rows[entry.id])
    return sheet


def every_mark(sheet: ScoreSheet) -> Iterator[Mark]:
    return (mark for rows in sheet.values() for row in rows for mark in row.marks.values())


def scores(sheet: ScoreSheet, run: Run, beside: dict[str, Rule]) -> ByProblem:
    """pass@k, best@k, all@k and refine@k, and a pass@k under each of the rules `beside`."""
    judged = [len(row.marks) for rows in sheet.values() for row in rows if row.marks]
    ks = [] if run.plan.until_solved else usual_up_to(min(judged, default=0))
    series: dict[str, Callable[[list[Marked]], list[list[bool]]]] = {
        "pass": lambda rows: _each(rows, accepted),
        "best": lambda rows: _each(rows[:1], accepted),
        "all": lambda rows: [_jointly(rows)],
    }
    tries = {name: {it: pick(rows) for it, rows in sheet.items()} for name, pick in series.items()}
    for name, rule in beside.items():
        tries[name] = {problem: _each(rows, rule) for problem, rows in sheet.items()}
    made = {
        f"{name}@{k}": means((problem, _estimates(its, k)) for problem, its in problems.items())
        for name, problems in tries.items()
        for k in ks
    }
    attempts = min((it.allowed for rows in sheet.values() for it in rows[0].samples), default=0)
    for k in {*range(1, min(attempts, 100) + 1), attempts} if not run.plan.until_solved else ():
        made[f"refine@{k}"] = means(
            (problem, _estimates([_within(row, k) for row in rows], 1))
            for problem, rows in sheet.items()
        )
    return {name: problems for name, problems in made.items() if problems}


def means(problems: Iterable[tuple[str, Sequence[float]]]) -> dict[str, float]:
    return {problem: fmean(rows) for problem, rows in problems if rows}


def _each(rows: Sequence[Marked], rule: Rule) -> list[list[bool]]:
    return [list(map(rule, row.marks.values())) for row in rows]


def _jointly(rows: Sequence[Marked]) -> list[bool]:
    numbers = set.intersection(*(set(row.marks) for row in rows))
    return [all(accepted(row.marks[number]) for row in rows) for number in numbers]


def _within(row: Marked, attempts: int) -> list[bool]:
    outcomes = (course(sample).fate.within(attempts) for sample in row.samples)
    return [it for it in outcomes if it is not None]


def _estimates(rows: Sequence[Sequence[bool]], k: int) -> list[float]:
    return [pass_at_k(len(it), sum(it), k) for it in rows if len(it) >= k]


def averaging(sheet: ScoreSheet) -> str:
    return (
        f"Scores over {count(sum(map(len, sheet.values())), 'row')} are averaged by problem "
        f"({count(len(sheet), 'problem')}). best@k is of each "
        "problem's lowest class, and all@k needs all of its classes at once."
    )
