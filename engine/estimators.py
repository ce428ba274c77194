"""What is known of one sample, and pass@k: for the scores and for benchmarks' own scorers."""

import functools
import math
from itertools import pairwise
from typing import NamedTuple

from upsolve.data.runs import Sample, Step
from upsolve.data.verdicts import Verdict

NEVER = math.inf

_USUAL_K = (*range(1, 11), 20, 25, 50, 100)


def pass_at_k(samples: int, passed: int, k: int) -> float:
    """The chance that k of these samples, drawn without replacement, hold one that passed."""
    draws = math.comb(samples, k)
    return (draws - math.comb(samples - passed, k)) / draws


def reported_ks(most: int) -> list[int]:
    """The values of k to report: the usual ones below `most`, and `most` itself."""
    return [k for k in sorted({*_USUAL_K, most}) if 0 < k <= most]


class SolveBounds(NamedTuple):
    """What is known of a series of tries: a sample's attempts, or a problem's samples."""

    solved_at: float
    failed_through: float

    def within(self, k: float) -> bool | None:
        """Whether it was solved within k tries. None while that is not known."""
        return True if self.solved_at <= k else False if k <= self.failed_through else None


class SampleSummary(NamedTuple):
    """All that scores need of a sample."""

    bounds: SolveBounds
    verdict: Verdict | None
    done: bool
    allowed: int
    env: bool
    retries: tuple[tuple[Verdict, bool], ...]  # a rejection, and whether the next try was accepted
    rejected: int  # judged attempts before the first accepted one


def summarize(sample: Sample) -> SampleSummary:
    ended = sample.closed or sample.out_of_turns
    return _summary(sample.verdicts, sample.allowed, ended, sample.fault)


@functools.lru_cache(maxsize=1 << 15)
def _summary(
    verdicts: tuple[Verdict | None, ...], allowed: int, closed: bool, fault: Verdict | None
) -> SampleSummary:
    sample = Sample(0, 0, "", 0, allowed, verdicts, closed, fault, False, None, "")
    if fault is Verdict.ENV:
        return SampleSummary(SolveBounds(NEVER, 0), fault, True, allowed, True, (), 0)
    judged = min(sample.attempts, (sample.unjudged or len(verdicts) + 1) - 1)
    earned = [verdict for verdict in verdicts[:judged] if verdict]
    rejected = len(earned) - (Verdict.AC in earned)
    failed_through = NEVER if closed and rejected == len(verdicts) else rejected
    return SampleSummary(
        bounds=SolveBounds(sample.solved_at or NEVER, failed_through),
        verdict=sample.verdict,
        done=sample.step is Step.DONE,
        allowed=allowed,
        env=False,
        retries=tuple((verdict, then is Verdict.AC) for verdict, then in pairwise(earned)),
        rejected=rejected,
    )
