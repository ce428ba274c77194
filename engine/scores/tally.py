"""Boils a run's samples down to a small record for each problem, and makes figures of those."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from upsolve.data.runs import Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.estimators import NEVER, SolveBounds, pass_at_k, summarize, usual_up_to
from upsolve.engine.scores import intervals
from upsolve.engine.scores.intervals import Part
from upsolve.engine.scores.records import Metric, SampleFilter

_LONGEST_CURVE = 100


class ProblemSummary(NamedTuple):
    """One problem's samples. Many problems have equal standings, and are scored together."""

    bounds: tuple[tuple[SolveBounds, int], ...]  # how many of its independent samples had each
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
        """Samples solved within k attempts, samples that can tell, and samples that cannot."""
        solved = known = unknown = 0
        for fate, number in self.bounds:
            if (outcome := fate.within(k)) is None:
                unknown += number
            else:
                solved, known = solved + outcome * number, known + number
        return solved, known, unknown

    def part(self, name: str) -> tuple[Part | None, int]:
        """What it adds to a figure, if it can tell, and the samples that are missing from that."""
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
        self.retries: dict[Verdict, Counter[Part]] = {}  # each problem's mended and retried
        self.until_solved = until_solved
        self.allowed: set[int] = set()  # the numbers of attempts that samples were allowed
        self._standings: dict[ProblemSummary, ProblemSummary] = {}
        for problem, its in groupby(samples, attrgetter("problem")):
            standing = self._stand(its)
            self.problems[problem] = self._standings.setdefault(standing, standing)

    def _stand(self, samples: Iterable[Sample]) -> ProblemSummary:
        courses = []
        for sample in samples:
            courses.append(summarize(sample))
            self.flagged += sample.flagged
            self.metered |= sample.tokens is not None
        bounds: dict[SolveBounds, int] = {}
        retries: dict[Verdict, Part] = {}
        solved_at = open_at = NEVER
        missing = 0
        for place, it in enumerate(courses, 1):
            if it.verdict:
                self.verdicts[it.verdict] += 1
            if not it.env:
                self.allowed.add(it.allowed)
            if place == 1 or not self.until_solved:  # later ones exist only after a failure
                bounds[it.bounds] = bounds.get(it.bounds, 0) + 1
            if it.verdict is Verdict.AC:
                solved_at = min(solved_at, place)
            elif it.env or not it.done:
                open_at = min(open_at, place)
            missing += not it.done
            for verdict, mended in it.retries:
                before = retries.get(verdict, (0, 0))
                retries[verdict] = before[0] + mended, before[1] + 1
        for verdict, part in retries.items():
            self.retries.setdefault(verdict, Counter())[part] += 1
        self.samples += len(courses)
        self.missing += missing
        series = SolveBounds(solved_at, min(open_at - 1, len(courses)))
        env = all(it.env for it in courses)
        return ProblemSummary(tuple(sorted(bounds.items())), series, len(courses), missing, env)

    @property
    def attempts(self) -> int:
        """What every sample was allowed."""
        return min(self.allowed, default=0)

    def names(self, *, full: bool = False) -> list[str]:
        """The figures that the samples can support."""
        runnable = [it for it in self._standings if not it.env]
        names = []
        if not self.until_solved:  # stopping at a success would bias it
            judged = [known for it in runnable if (known := it.within(1)[1])]
            names += [f"pass@{k}" for k in usual_up_to(min(judged, default=0))]
        curve = {*range(1, min(self.attempts, _LONGEST_CURVE) + 1), self.attempts} - {0}
        names += [f"refine@{k}" for k in sorted(curve)]
        if self.until_solved:
            ended = [it.samples for it in runnable if not it.solved and not it.missing]
            most = min(ended, default=max((it.samples for it in runnable), default=0))
            names += [f"solved@{k}" for k in usual_up_to(most)]
        elif full and self.attempts > 1:  # with one attempt it says no more than pass@k
            fewest = min(it.samples for it in runnable)
            names += [f"solved@{fewest}"] * (fewest > 1)
        return names

    def metrics(self, names: Iterable[str], among: frozenset[str] | None = None) -> list[Metric]:
        chosen = self.problems.values() if among is None else map(self.problems.__getitem__, among)
        standings = Counter(chosen)
        most = max((standing.independent for standing in self._standings), default=0)
        metrics = []
        for name in names:
            parts: Counter[Part] = Counter()
            missing = env = 0
            for standing, number in standings.items():
                part, unknown = standing.part(name)
                of_samples = name.startswith("refine@")
                if standing.env:
                    env += number * (most if of_samples else 1)
                    continue
                if part and of_samples:  # a problem weighs no more for having more samples
                    weight = most / standing.independent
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
    """`env` is what the problems that cannot run would add to the denominator."""
    above, below = sums(parts.items())
    over_all = above / (below + env) if env else None
    return Metric(
        name, above / below, intervals.share(parts), missing, over_all, SampleFilter(name, among)
    )


def sums(parts: Collection[tuple[Part, int]]) -> Part:
    """Exact, so that the order of the problems never changes a score."""
    return math.fsum(it[0] * n for it, n in parts), math.fsum(it[1] * n for it, n in parts)
