"""Reduces a run's samples to a small record for each problem, and computes metrics from those."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from upsolve.data.runs import Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.estimators import NEVER, SolveBounds, pass_at_k, reported_ks, summarize
from upsolve.engine.scores import intervals
from upsolve.engine.scores.intervals import Part
from upsolve.engine.scores.records import Metric, SampleFilter

_LONGEST_CURVE = 100


class ProblemSummary(NamedTuple):
    """One problem's samples. Many problems have equal summaries, and are scored together."""

    bounds: tuple[tuple[SolveBounds, int], ...]  # each with its number of independent samples
    series: SolveBounds  # of its samples, in order
    samples: int
    missing: int
    env: bool

    @property
    def solved(self) -> bool:
        return self.series.solved_at < NEVER

    @property
    def independent(self) -> int:
        """How many of its samples were drawn whatever became of the others."""
        return sum(number for _, number in self.bounds)

    def within(self, k: int) -> tuple[int, int, int]:
        """Count the samples solved within k attempts, those with a known outcome, and the rest."""
        solved = known = unknown = 0
        for bounds, number in self.bounds:
            if (outcome := bounds.within(k)) is None:
                unknown += number
            else:
                known += number
                if outcome:
                    solved += number
        return solved, known, unknown

    def part(self, name: str) -> tuple[Part | None, int]:
        """The problem's part of a metric, if known, and the number of samples missing from it."""
        family, _, number = name.partition("@")
        k = int(number)
        if family == "solved":
            outcome = self.series.within(k)
            return (None, self.missing) if outcome is None else ((outcome, 1), 0)
        solved, known, unknown = self.within(1 if family == "pass" else k)
        if family == "pass":
            return ((pass_at_k(known, solved, k), 1) if known >= k else None), unknown
        return ((solved, known) if known else None), unknown


class Tally:
    """A run's totals. Samples stream through it, ordered by problem and then by number."""

    def __init__(self, samples: Iterable[Sample], *, until_solved: bool = False) -> None:
        self.samples = self.missing = self.flagged = 0
        self.metered = False  # some reply came with its usage
        self.verdicts: Counter[Verdict] = Counter()
        self.problems: dict[str, ProblemSummary] = {}
        self.retries: dict[Verdict, Counter[Part]] = {}  # each problem's accepted and retried
        self.until_solved = until_solved
        self.allowed: set[int] = set()  # the numbers of attempts that samples were allowed
        self._distinct: dict[ProblemSummary, ProblemSummary] = {}
        for problem, problem_samples in groupby(samples, attrgetter("problem")):
            summary = self._add_problem(problem_samples)
            self.problems[problem] = self._distinct.setdefault(summary, summary)

    def _add_problem(self, samples: Iterable[Sample]) -> ProblemSummary:
        summaries = []
        for sample in samples:
            summaries.append(summarize(sample))
            self.flagged += sample.flagged
            self.metered |= sample.tokens is not None
        bounds: dict[SolveBounds, int] = {}
        retries: dict[Verdict, Part] = {}
        solved_at = open_at = NEVER
        missing = 0
        for position, summary in enumerate(summaries, 1):
            if summary.verdict:
                self.verdicts[summary.verdict] += 1
            if not summary.env:
                self.allowed.add(summary.allowed)
            if position == 1 or not self.until_solved:  # later ones exist only after a failure
                bounds[summary.bounds] = bounds.get(summary.bounds, 0) + 1
            if summary.verdict is Verdict.AC:
                solved_at = min(solved_at, position)
            elif summary.env or not summary.done:
                open_at = min(open_at, position)
            missing += not summary.done
            for verdict, accepted in summary.retries:
                before = retries.get(verdict, (0, 0))
                retries[verdict] = before[0] + accepted, before[1] + 1
        for verdict, part in retries.items():
            self.retries.setdefault(verdict, Counter())[part] += 1
        self.samples += len(summaries)
        self.missing += missing
        series = SolveBounds(solved_at, min(open_at - 1, len(summaries)))
        env = all(summary.env for summary in summaries)
        return ProblemSummary(tuple(sorted(bounds.items())), series, len(summaries), missing, env)

    @property
    def attempts(self) -> int:
        """The number of attempts that every sample was allowed."""
        return min(self.allowed, default=0)

    def names(self, *, full: bool = False) -> list[str]:
        """The names of the metrics that the samples can support."""
        runnable = [summary for summary in self._distinct if not summary.env]
        names = []
        if not self.until_solved:  # stopping at a success would bias it
            judged = [known for summary in runnable if (known := summary.within(1)[1])]
            names += [f"pass@{k}" for k in reported_ks(min(judged, default=0))]
        curve = {*range(1, min(self.attempts, _LONGEST_CURVE) + 1), self.attempts} - {0}
        names += [f"refine@{k}" for k in sorted(curve)]
        if self.until_solved:
            ended = [
                summary.samples
                for summary in runnable
                if not summary.solved and not summary.missing
            ]
            most = min(ended, default=max((summary.samples for summary in runnable), default=0))
            names += [f"solved@{k}" for k in reported_ks(most)]
        elif full and self.attempts > 1:  # with one attempt it says no more than pass@k
            fewest = min(summary.samples for summary in runnable)
            if fewest > 1:
                names.append(f"solved@{fewest}")
        return names

    def metrics(self, names: Iterable[str], among: frozenset[str] | None = None) -> list[Metric]:
        chosen = self.problems.values() if among is None else map(self.problems.__getitem__, among)
        summaries = Counter(chosen)
        most = max((summary.independent for summary in self._distinct), default=0)
        metrics = []
        for name in names:
            parts: Counter[Part] = Counter()
            missing = env = 0
            for summary, number in summaries.items():
                part, unknown = summary.part(name)
                of_samples = name.startswith("refine@")
                if summary.env:
                    env += number * (most if of_samples else 1)
                    continue
                if part and of_samples:  # a problem weighs no more for having more samples
                    weight = most / summary.independent
                    part = part[0] * weight, part[1] * weight
                missing += unknown * number
                if part:
                    parts[part] += number
            if parts:
                metrics.append(metric(name, parts, missing, env, among))
        return metrics


def metric(
    name: str, parts: Counter[Part], missing: int, env: int, among: frozenset[str] | None = None
) -> Metric:
    """The ratio of the parts' sums. `env` is what ENV problems would add to its denominator."""
    numerator, denominator = sums(parts.items())
    over_all = numerator / (denominator + env) if env else None
    return Metric(
        name,
        numerator / denominator,
        intervals.share(parts),
        missing,
        over_all,
        SampleFilter(name, among),
    )


def sums(parts: Collection[tuple[Part, int]]) -> Part:
    """Sum the numerators and denominators exactly, so that order never changes a score."""
    return math.fsum(part[0] * n for part, n in parts), math.fsum(part[1] * n for part, n in parts)
