"""95% intervals that resample problems: a Bayesian bootstrap, with one problem not yet seen.

Each draw gives every problem an exponential weight. The unseen problem gets the worst or the best
value, so few problems, or a score of 0 or 1, never give a falsely narrow interval. For each limit
it takes that limit's side in three draws of five. With pass-or-fail problems, always doing so would
give the Clopper-Pearson interval, which is too wide, and half the time the mid-p interval, whose
coverage dips to 92% for 16 problems.
"""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import NormalDist
from typing import TypeAlias

from upsolve.engine.scores.records import Interval

Part: TypeAlias = tuple[float, float]  # one problem's numerator and denominator

ALPHA = 0.05

_DRAWS = 4000
_MOST_DISTINCT_PARTS = 1000
_SEED = 20


def share(parts: Mapping[Part, int]) -> Interval:
    """The interval of a ratio of sums in 0..1. `parts` counts the problems that gave each part."""
    return _ratio(tuple(sorted(parts.items())), 0, _mean_size(parts))


def difference(differences: Iterable[float]) -> Interval:
    """The interval of the mean of paired differences of shares."""
    return _ratio(tuple(sorted(Counter((change, 1.0) for change in differences).items())), -1, 1)


def agreeing_with_test(interval: Interval, mean: float, p_value: float) -> Interval:
    """An interval of a mean difference that excludes 0 exactly when p is below 0.05.

    Where the bootstrap and the test disagree, the limit on 0's side becomes the test-based one
    (Miettinen's): it takes the standard error that would give this p-value in a normal test.
    """
    if mean < 0:
        low, high = agreeing_with_test((-interval[1], -interval[0]), -mean, p_value)
        return -high, -low
    low, high = interval
    significant = p_value < ALPHA
    if (low > 0) == significant:
        return interval
    z, critical = (-NormalDist().inv_cdf(max(p, 1e-300) / 2) for p in (p_value, ALPHA))
    low = max(-1.0, mean * (1 - critical / z)) if z > 0 else -1.0
    return (max(low, math.ulp(mean)) if significant else min(low, 0.0)), high


def per_solved(parts: Mapping[Part, int]) -> Interval:
    """The interval of spend per solved problem. A part is a problem's (solved, spent)."""
    low, high = _ratio(tuple(sorted(parts.items())), 0, 1)
    return float(f"{1 / high:.9g}"), float(f"{1 / low:.9g}")


def _mean_size(parts: Mapping[Part, int]) -> float:
    return sum(size * n for (_, size), n in sorted(parts.items())) / sum(parts.values())


@functools.lru_cache(maxsize=32)
def _ratio(parts: tuple[tuple[Part, int], ...], worst: float, best: float) -> Interval:
    import numpy as np

    random = np.random.default_rng(_SEED)
    values = np.array([part for part, _ in parts], dtype=float)
    counts = np.array([n for _, n in parts])
    totals = (values * counts[:, None]).sum(axis=0)
    if len(parts) > _MOST_DISTINCT_PARTS:  # random batches of problems spread as the problems do
        problems = random.permutation(np.repeat(values, counts, axis=0))
        values = np.array(
            [batch.sum(axis=0) for batch in np.array_split(problems, _MOST_DISTINCT_PARTS)]
        )
        weights = random.standard_exponential((_DRAWS, _MOST_DISTINCT_PARTS))
    else:  # the weights of n equal problems add up to one gamma variate
        weights = random.standard_gamma(counts, (_DRAWS, len(parts)))
    numerators, denominators = (weights @ values).T
    unseen = random.standard_exponential(_DRAWS)
    denominators = denominators + unseen * totals[1] / counts.sum()
    sided = np.arange(_DRAWS) % 5 < 3
    lows = np.sort((numerators + unseen * np.where(sided, worst, best)) / denominators)
    highs = np.sort((numerators + unseen * np.where(sided, best, worst)) / denominators)
    estimate, tail = float(totals[0] / totals[1]), _DRAWS // 40
    low, high = float(lows[tail]), float(highs[-tail - 1])
    # Rounding hides the last bits, which may differ between machines.
    return min(float(f"{low:.10g}"), estimate), max(float(f"{high:.10g}"), estimate)
