"""Points. As at the IOI, a sample keeps its best score on each subtask across its attempts."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple, TypeAlias

from upsolve.data.runs import Run, Sample
from upsolve.data.scoring import share_of
from upsolve.data.verdicts import Result, SubtaskResult, Verdict
from upsolve.engine.estimators import summarize
from upsolve.engine.scores.records import Metric
from upsolve.engine.scores.tally import Tally, metric
from upsolve.store import Store

POINTS, BEST_ATTEMPT = "points", "best_attempt"

Shares: TypeAlias = dict[str, dict[str, float]]  # by score and then by problem


class SamplePoints(NamedTuple):
    score: float
    best_attempt: float
    subtasks: tuple[SubtaskResult, ...] = ()  # those that make up `score`


def combined(results: Sequence[Result], max_score: float) -> SamplePoints:
    """Sum the best score of each subtask over the attempts.

    An attempt whose subtasks do not add up to its score, as under a custom grader, counts whole.
    """
    scores = [
        (result.score or max_score) if result.verdict is Verdict.AC else result.score or 0.0
        for result in results
    ]
    best_attempt = max(scores, default=0.0)
    best: dict[str, SubtaskResult] = {}
    for subtask in (each for result in results if result.adds_up for each in result.subtasks):
        if subtask.group not in best or subtask.score >= best[subtask.group].score:
            best[subtask.group] = subtask
    mixed = round(math.fsum(subtask.score for subtask in best.values()), 9)
    if best and mixed > best_attempt + 1e-6:
        return SamplePoints(mixed, best_attempt, tuple(best.values()))
    subtasks = results[scores.index(best_attempt)].subtasks if results else ()
    return SamplePoints(best_attempt, best_attempt, subtasks)


def sample_points(store: Store, sample: Sample, max_score: float) -> SamplePoints:
    """A sample's points, over the attempts that have a verdict so far."""
    verdicts = dict(enumerate(sample.verdicts[: sample.attempts], 1))
    results = [
        result
        for attempt, result in store.judgements.scores(sample.id)
        if (verdict := verdicts.get(attempt)) and not verdict.is_fault
    ]
    return combined(results, max_score)


def sample_shares(store: Store, samples: Sequence[Sample], max_score: float | None) -> list[float]:
    """Each sample's share of full marks. Empty for a problem without points."""
    if not max_score:
        return []
    return [
        share_of(sample_points(store, sample, max_score).score, max_score) for sample in samples
    ]


def max_scores(store: Store, run: int) -> dict[str, float]:
    """The full marks of those of a run's problems that have points."""
    return {entry.id: entry.max_score for entry in store.problems.entries(run) if entry.max_score}


def problem_shares(store: Store, run: Run) -> Shares:
    """By score and problem, the finished samples' mean share of full marks. Empty without points.

    A pass-fail problem among those with points gives full marks or none.
    """
    if not (full := max_scores(store, run.id)):
        return {}
    shares: Shares = {POINTS: {}, BEST_ATTEMPT: {}}
    for problem, group in groupby(store.samples.of_run(run.id), attrgetter("problem")):
        samples = list(group)[: 1 if run.target.until_solved else None]
        earned = [
            sample_points(store, sample, full[problem])[:2]
            if problem in full
            else (float(sample.verdict is Verdict.AC),) * 2
            for sample in samples
            if is_counted(sample)
        ]
        for name, scores in zip(shares, zip(*earned, strict=True), strict=False):
            shares[name][problem] = fmean(share_of(score, full.get(problem, 1)) for score in scores)
    return shares


def is_counted(sample: Sample) -> bool:
    """Whether its outcome is known: it is solved, or has ended unsolved and is not ENV."""
    summary = summarize(sample)
    return summary.verdict is Verdict.AC or (summary.done and not summary.env)


def point_metrics(
    shares: Shares, tally: Tally, among: frozenset[str] | None = None
) -> list[Metric]:
    problems = [problem for problem in tally.problems if among is None or problem in among]
    missing = sum(tally.problems[problem].missing for problem in problems)
    env = sum(tally.problems[problem].env for problem in problems)
    return [
        metric(name, parts, missing, env, among)
        for name, by_problem in shares.items()
        if (parts := Counter((by_problem[id], 1.0) for id in problems if id in by_problem))
    ]
