"""Pairs runs problem by problem."""

import math
from collections.abc import Sequence
from statistics import fmean

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.scores import intervals
from upsolve.engine.scores.agents import equal_tokens
from upsolve.engine.scores.mismatches import mismatches
from upsolve.engine.scores.names import brief
from upsolve.engine.scores.points import BEST_ATTEMPT, POINTS, problem_shares
from upsolve.engine.scores.records import Comparison, Difference, EqualTokens, Flip, SampleFilter
from upsolve.engine.scores.scorecards import benchmark_scores, tally_of
from upsolve.engine.scores.tally import Tally
from upsolve.store import Store

_MOST_TO_PERMUTE = 200


def compare(store: Store, runs: Sequence[Run]) -> list[Comparison]:
    """Compare each later run with the first. Raises UpsolveError if two share no problem."""
    if len(runs) < 2:
        raise UpsolveError("Comparing takes two different runs.", "`upsolve list` shows them.")
    base, *others = runs
    tally = tally_of(store, base)
    return [_compare_pair(store, base, tally, other, tally_of(store, other)) for other in others]


def _compare_pair(
    store: Store, base: Run, base_tally: Tally, other: Run, other_tally: Tally
) -> Comparison:
    titles = {
        entry.id: entry.title
        for entry in store.problems.entries(base.id)
        if entry.id in base_tally.problems and entry.id in other_tally.problems
    }
    if not titles:
        raise UpsolveError(
            f"Runs {base.id} and {other.id} have no problem in common, so they cannot be paired.",
            "`upsolve score` and `upsolve report` set any runs side by side.",
        )
    differences = _differences(store, base, base_tally, other, other_tally)
    warnings = mismatches(store, base, other)
    for run, tally in ((base, base_tally), (other, other_tally)):
        if unpaired := len(tally.problems) - len(titles):
            warnings.append(f"Left out: {count(unpaired, 'problem')} that only run {run.id} has.")
        if env := sum(tally.problems[problem].env for problem in titles):
            warnings.append(
                f"Left out: {count(env, 'problem')} that run {run.id} cannot run (ENV)."
            )
        if missing := sum(tally.problems[problem].missing for problem in titles):
            warnings.append(f"Run {run.id} is missing {count(missing, 'sample')}.")
    if not differences:
        warnings.append("No problem has a score in both runs yet.")
    flips = _flips(store, base, base_tally, other, other_tally, titles)
    rows: list[EqualTokens] = []
    if base.config.agent != other.config.agent:
        runs = sorted(
            [(base, base_tally), (other, other_tally)], key=lambda run: run[0].config.agent
        )
        rows, problems = equal_tokens(store, runs[1], runs[0])
        if left_out := len(titles) - problems:
            warnings.append(
                f"Not compared at equal tokens: {count(left_out, 'problem')} with missing samples"
                " or token counts, or sampled --until-solved."
            )
    parts = tuple(differences), tuple(flips), tuple(warnings), tuple(rows)
    return Comparison(base, other, len(titles), *parts)


def _differences(
    store: Store, base: Run, base_tally: Tally, other: Run, other_tally: Tally
) -> list[Difference]:
    base_own, other_own = (
        problem_shares(store, run) | benchmark_scores(store, run).by_problem
        for run in (base, other)
    )
    own = [name for name in base_own if name in other_own]
    supported = other_tally.names()
    names = brief([name for name in base_tally.names() if name in supported])
    repairs = max(base_tally.attempts, other_tally.attempts) > 1
    points = [name for name in ([POINTS, BEST_ATTEMPT] if repairs else [POINTS]) if name in own]
    own_at_1 = [name for name in own if name.endswith("@1") and name != "refine@1"]
    differences = []
    for name in dict.fromkeys([*points, *names, *own_at_1]):
        if name in own:
            scores = base_own[name], other_own[name]
        else:
            scores = _problem_scores(base_tally, name), _problem_scores(other_tally, name)
        if difference := _difference(name, *scores):
            differences.append(difference)
    return differences


def _flips(
    store: Store,
    base: Run,
    base_tally: Tally,
    other: Run,
    other_tally: Tally,
    titles: dict[str, str],
) -> list[Flip]:
    flips = []
    for problem, title in titles.items():
        before, after = base_tally.problems[problem], other_tally.problems[problem]
        loser = after if before.solved else before
        if before.solved != after.solved and not (loser.missing or loser.env):
            unsolved = store.samples.of_problem((other if before.solved else base).id, problem)
            verdicts = [sample.verdict for sample in unsolved if sample.verdict]
            usual = max(verdicts, key=verdicts.count)
            sample_filter = SampleFilter(problems=frozenset([problem]))
            flips.append(
                Flip(problem, title, "lost", Verdict.AC, usual, sample_filter)
                if before.solved
                else Flip(problem, title, "gained", usual, Verdict.AC, sample_filter)
            )
    return flips


def _problem_scores(tally: Tally, name: str) -> dict[str, float]:
    parts = ((problem, summary.part(name)[0]) for problem, summary in tally.problems.items())
    return {problem: part[0] / part[1] for problem, part in parts if part}


def _difference(name: str, base: dict[str, float], other: dict[str, float]) -> Difference | None:
    paired = [(base[problem], other[problem]) for problem in sorted(base) if problem in other]
    if not paired:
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

    nonzero = [change for change in changes if change]
    if all(math.isclose(abs(change), abs(nonzero[0])) for change in nonzero):
        name = "exact McNemar" if all(abs(change) == 1 for change in nonzero) else "sign"
        better = sum(change > 0 for change in nonzero)
        return float(stats.binomtest(better, len(nonzero)).pvalue) if nonzero else 1.0, name
    if len(nonzero) > _MOST_TO_PERMUTE:
        return float(stats.ttest_1samp(changes, 0).pvalue), "paired t"
    result = stats.permutation_test(
        (np.array(nonzero),), np.mean, permutation_type="samples", batch=1000, rng=0
    )
    return float(result.pvalue), "permutation"
