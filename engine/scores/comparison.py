"""Pairs runs problem by problem."""

import math
from collections.abc import Sequence
from statistics import fmean

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.scores import intervals
from upsolve.engine.scores.mismatches import mismatches
from upsolve.engine.scores.names import brief
from upsolve.engine.scores.records import Comparison, Difference, Flip, SampleFilter
from upsolve.engine.scores.scorecards import benchmark_scores, tally_of
from upsolve.engine.scores.tally import Tally
from upsolve.store import Store

_MOST_TO_PERMUTE = 200


def compare(store: Store, runs: Sequence[Run]) -> list[Comparison]:
    """Each later run against the first. It raises UpsolveError if two share no problem."""
    if len(runs) < 2:
        raise UpsolveError("Comparing takes two different runs.", "`upsolve list` shows them.")
    base, *others = runs
    tally = tally_of(store, base)
    return [_pair(store, base, tally, other, tally_of(store, other)) for other in others]


def _pair(store: Store, base: Run, ours: Tally, other: Run, theirs: Tally) -> Comparison:
    titles = {
        entry.id: entry.title
        for entry in store.problems.entries(base.id)
        if entry.id in ours.problems and entry.id in theirs.problems
    }
    if not titles:
        raise UpsolveError(
            f"Runs {base.id} and {other.id} have no problem in common, so they cannot be paired.",
            "`upsolve score` and `upsolve report` set any runs side by side.",
        )
    ours_own, theirs_own = (benchmark_scores(store, run).by_problem for run in (base, other))
    own = [name for name in ours_own if name in theirs_own]
    supported = theirs.names()
    names = brief([name for name in ours.names() if name in supported])
    differences = []
    for name in dict.fromkeys(
        [*names, *(it for it in own if it.endswith("@1") and it != "refine@1")]
    ):
        if name in own:
            earned = ours_own[name], theirs_own[name]
        else:
            earned = _earned(ours, name), _earned(theirs, name)
        if made := _difference(name, *earned):
            differences.append(made)
    warnings = mismatches(store, base, other)
    for run, tally in ((base, ours), (other, theirs)):
        if alone := len(tally.problems) - len(titles):
            warnings.append(f"Left out: {count(alone, 'problem')} that only run {run.id} has.")
        if env := sum(tally.problems[it].env for it in titles):
            warnings.append(
                f"Left out: {count(env, 'problem')} that run {run.id} cannot run (ENV)."
            )
        if missing := sum(tally.problems[it].missing for it in titles):
            warnings.append(f"Run {run.id} is missing {count(missing, 'sample')}.")
    if not differences:
        warnings.append("No problem has a score in both runs yet.")
    flips = []
    for problem, title in titles.items():
        before, after = ours.problems[problem], theirs.problems[problem]
        loser = after if before.solved else before
        if before.solved != after.solved and not (loser.missing or loser.env):
            unsolved = store.samples.of_problem((other if before.solved else base).id, problem)
            verdicts = [it.verdict for it in unsolved if it.verdict]
            usual, sample_filter = (
                max(verdicts, key=verdicts.count),
                SampleFilter(problems=frozenset([problem])),
            )
            flips.append(
                Flip(problem, title, "lost", Verdict.AC, usual, sample_filter)
                if before.solved
                else Flip(problem, title, "gained", usual, Verdict.AC, sample_filter)
            )
    return Comparison(base, other, len(titles), tuple(differences), tuple(flips), tuple(warnings))


def _earned(tally: Tally, name: str) -> dict[str, float]:
    parts = ((problem, standing.part(name)[0]) for problem, standing in tally.problems.items())
    return {problem: part[0] / part[1] for problem, part in parts if part}


def _difference(name: str, ours: dict[str, float], theirs: dict[str, float]) -> Difference | None:
    if not (paired := [(ours[it], theirs[it]) for it in sorted(ours) if it in theirs]):
        return None
    changes = [b - a for a, b in paired]
    mean, (p_value, test) = fmean(changes), paired_test(changes)
    return Difference(
        name=name,
        problems=len(paired),
        base=fmean(a for a, _ in paired),
        other=fmean(b for _, b in paired),
        difference=mean,
        interval=intervals.agreeing_with_test(intervals.difference(changes), mean, p_value),
        p_value=p_value,
        test=test,
        better=sum(change > 0 for change in changes),
        worse=sum(change < 0 for change in changes),
    )


def paired_test(changes: Sequence[float]) -> tuple[float, str]:
    """The two-sided p-value of a mean difference of zero, and the name of the test."""
    import numpy as np
    from scipy import stats

    moved = [it for it in changes if it]
    if all(math.isclose(abs(it), abs(moved[0])) for it in moved):
        name = "exact McNemar" if all(abs(it) == 1 for it in moved) else "sign"
        better = sum(it > 0 for it in moved)
        return float(stats.binomtest(better, len(moved)).pvalue) if moved else 1.0, name
    if len(moved) > _MOST_TO_PERMUTE:
        return float(stats.ttest_1samp(changes, 0).pvalue), "paired t"
    result = stats.permutation_test(
        (np.array(moved),), np.mean, permutation_type="samples", batch=1000, rng=0
    )
    return float(result.pvalue), "permutation"
