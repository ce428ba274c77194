"""Scores, from samples alone. A sample that cannot tell is left out, never counted as failed."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean

from msgspec.structs import replace

from upsolve.data.runs import Sample, Step
from upsolve.data.verdicts import Verdict

_USUAL_K = (*range(1, 11), 20, 25, 50, 100)


def pass_at_k(samples: int, passed: int, k: int) -> float:
    """The chance that k of these samples, drawn without replacement, hold one that passed."""
    return 1 - math.comb(samples - passed, k) / math.comb(samples, k)


def solved_within(sample: Sample, k: int) -> bool | None:
    """None while that is not known."""
    if sample.fault is Verdict.ENV:
        return None
    marks = sample.marks[:k]
    if Verdict.AC in marks:
        return True
    if any(mark is None or mark.is_fault for mark in marks):
        return None
    return False if len(marks) == k or sample.closed else None


class Tally:
    """A run's totals. Samples stream through it."""

    def __init__(self, samples: Iterable[Sample], *, until_solved: bool = False) -> None:
        self.samples = self.missing = self.flagged = 0
        self.tokens: int | None = None
        self.verdicts: Counter[Verdict] = Counter()
        self.problems: set[str] = set()
        self.solved: set[str] = set()
        self._first: dict[str, list[int]] = defaultdict(lambda: [0, 0])  # judged, passed
        self._patterns: Counter[Sample] = Counter()  # samples that differ only in whose they are
        self._until_solved = until_solved
        for sample in samples:
            self._add(sample)

    def _add(self, sample: Sample) -> None:
        self.samples += 1
        self.problems.add(sample.problem)
        self.flagged += sample.flagged
        if sample.tokens is not None:
            self.tokens = (self.tokens or 0) + sample.tokens
        if sample.number == 0 or not self._until_solved:  # later ones exist only after a failure
            self._patterns[replace(sample, id=0, problem="", number=0, tokens=0, label="")] += 1
        if verdict := sample.verdict:
            self.verdicts[verdict] += 1
        if verdict is Verdict.AC:
            self.solved.add(sample.problem)
        self.missing += sample.step is not Step.DONE
        if (passed := solved_within(sample, 1)) is not None:
            self._first[sample.problem][0] += 1
            self._first[sample.problem][1] += passed

    def scores(self) -> dict[str, float]:
        scores = {}
        if self._first and not self._until_solved:  # stopping at a success would bias it
            fewest = min(judged for judged, _ in self._first.values())
            for k in sorted({*_USUAL_K, fewest}):
                if k <= fewest:
                    scores[f"pass@{k}"] = fmean(pass_at_k(n, c, k) for n, c in self._first.values())
        for k in range(1, min((it.allowed for it in self._patterns), default=0) + 1):
            known = Counter[bool | None]()
            for pattern, number in self._patterns.items():
                known[solved_within(pattern, k)] += number
            if known[True] + known[False]:
                scores[f"refine@{k}"] = known[True] / (known[True] + known[False])
        return scores
