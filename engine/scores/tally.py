"""Boils a run's samples down to a small record for each problem, and makes figures of those."""

import functools
import math
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from upsolve.data.runs import Sample, Step
from upsolve.data.verdicts import Verdict
from upsolve.engine.scores import intervals
from upsolve.engine.scores.intervals import Part
from upsolve.engine.scores.records import Metric, SampleFilter

_USUAL_K = (*range(1, 11), 20, 25, 50, 100)
_LONGEST_CURVE = 100
_NEVER = math.inf


def pass_at_k(samples: int, passed: int, k: int) -> float:
    """The chance that k of these samples, drawn without replacement, hold one that passed."""
    draws = math.comb(samples, k)
    return (draws - math.comb(samples - passed, k)) / draws


class SolveBounds(NamedTuple):
    """What is known of a series of tries: a sample's attempts, or a problem's samples."""

    solved_at: float
    failed_through: float

    def within(self, k: float) -> bool | None:
        """None while that is not known."""
        return True if self.solved_at <= k else False if k <= self.failed_through else None


class SampleSummary(NamedTuple):
    """All that scores need of a sample."""

    fate: SolveBounds
    verdict: Verdict | None
    done: bool
    allowed: int
    env: bool
    retries: tuple[tuple[Verdict, bool], ...]  # a rejection, and whether the next try mended it


def course(sample: Sample) -> SampleSummary:
    return _course(sample.verdicts, sample.allowed, sample.closed, sample.fault)


@functools.lru_cache(maxsize=1 << 15)
def _course(
    marks: tuple[Verdict | None, ...], allowed: int, closed: bool, fault: Verdict | None
) -> SampleSummary:
    sample = Sample(0, 0, "", 0, allowed, marks, closed, fault, False, None, "")
    if fault is Verdict.ENV:
        return SampleSummary(SolveBounds(_NEVER, 0), fault, True, allowed, True, ())
    judged = min(sample.attempts, (sample.unjudged or len(marks) + 1) - 1)
    earned = [mark for mark in marks[:judged] if mark]
    failed = len(earned) - (Verdict.AC in earned)
    fate = SolveBounds(
        sample.solved_at or _NEVER, _NEVER if closed and failed == len(marks) else failed
    )
    retries = tuple((mark, then is Verdict.AC) for mark, then in pairwise(earned))
    return SampleSummary(fate, sample.verdict, sample.step is Step.DONE, allowed, False, retries)


class ProblemSummary(NamedTuple):
    """One problem's samples. Many problems have equal standings, and are scored together."""

    fates: tuple[tuple[SolveBounds, int], ...]  # how many of its independent samples had each
    series: SolveBounds  # of its samples, in order
    samples: int
    missing: int
    env: bool

    @property
    def solved(self) -> bool:
        return self.series.solved_at < _NEVER

    def within(self, k: int) -> tuple[int, int, int]:
        """Samples solved within k attempts, samples that can tell, and samples that cannot."""
        solved = known = unknown = 0
        for fate, number in self.fates:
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
        self._attempts: set[int] = set()
        self._standings: dict[ProblemSummary, ProblemSummary] = {}
        for problem, its in groupby(samples, attrgetter("problem")):
            standing = self._stand(its)
            self.problems[problem] = self._standings.setdefault(standing, standing)

    def _stand(self, samples: Iterable[Sample]) -> ProblemSummary:
        courses = []
        for sample in samples:
            courses.append(course(sample))
            self.flagged += sample.flagged
            self.metered |= sample.tokens is not None
        fates: dict[SolveBounds, int] = {}
        retries: dict[Verdict, Part] = {}
        solved_at = open_at = _NEVER
        missing = 0
        for place, it in enumerate(courses, 1):
            if it.verdict:
                self.verdicts[it.verdict] += 1
            if not it.env:
                self._attempts.add(it.allowed)
            if place == 1 or not self.until_solved:  # later ones exist only after a failure
                fates[it.fate] = fates.get(it.fate, 0) + 1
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
        return ProblemSummary(tuple(sorted(fates.items())), series, len(courses), missing, env)

    @property
    def attempts(self) -> int:
        """What every sample was allowed."""
        return min(self._attempts, default=0)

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

    def figures(self, names: Iterable[str], among: frozenset[str] | None = None) -> list[Metric]:
        chosen = self.problems.values() if among is None else map(self.problems.__getitem__, among)
        standings = Counter(chosen)
        figures = []
        for name in names:
            parts: Counter[Part] = Counter()
            missing = env = 0
            for standing, number in standings.items():
                part, unknown = standing.part(name)
                if standing.env:
                    env += number * (unknown if name.startswith("refine@") else 1)
                    continue
                missing += unknown * number
                if part:
                    parts[part] += number
            if parts:
                figures.append(figure(name, parts, missing, env, among))
        return figures


def figure(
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


def usual_up_to(most: int) -> list[int]:
    return [k for k in sorted({*_USUAL_K, most}) if 0 < k <= most]
