"""Fits a growth rate to one counter's curve."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from upsolve.data.complexity import Growth
from upsolve.judges.complexity.curves.sweeps import Sweep
from upsolve.judges.complexity.meters.measurement import Counter

Floats: TypeAlias = NDArray[np.float64]

CONSTANT, LINEAR, EXPONENTIAL = Growth(), Growth(power=1), Growth(doublings=1)
_RARE_DIVISOR = 200  # a count below n^d / this is too small to be trusted as degree d
_LARGE_COUNT = 1000  # from this count on, a steady slope is trusted all the same
_MINOR_SHARE = 0.05  # a counter below this share of the largest cannot get n^1.5 or log^2 n
_SHORT_CURVE, _LONG_VALUE = 32, 1 << 24
_MIN_BYTES = 384  # less growth than this may be the allocator's noise
_MASKED_BYTES = 8192  # up to this, a constant peak may hide the start of a curve


def time_growths(sweep: Sweep) -> dict[Counter, Growth]:
    sizes, input_bytes = np.array(sweep.sizes, float), np.array(sweep.input_bytes, float)
    counters, table = _table([run.time for run in sweep.measurements])
    largest = (table[:, -1] - table[:, 0]).max(initial=0)
    growths = {}
    for counter, counts in zip(counters, table, strict=True):
        if _is_exponential(sizes, counts):
            growths[counter] = EXPONENTIAL
        elif sweep.usable:
            added = counts - counts.min()
            major = added[-1] >= _MINOR_SHARE * largest
            # A loop over the input's characters gains a log factor only from longer numbers.
            follows_input = (
                np.ptp(counts[-4:] / input_bytes[-4:]) < 0.03 * counts[-1] / input_bytes[-1]
            )
            digits = follows_input and input_bytes[-1] >= sizes[-1]
            growths[counter] = _growth(sizes, added, not (counter.coarse or digits), major)
            if (
                growths[counter] == CONSTANT
                and not counter.coarse
                and _is_stepped_log(sizes, counts)
            ):
                growths[counter] = Growth(logs=1)
            if counter.kind == "guessed":  # so that the class stays a true lower bound
                growths[counter] = min(growths[counter], LINEAR)
    return growths


def space_growths(sweep: Sweep) -> dict[Counter, Growth]:
    sizes = np.array(sweep.sizes, float)
    counters, table = _table([run.space for run in sweep.measurements])
    return {
        counter: _space_growth(sizes, used, counter)
        for counter, used in zip(counters, table, strict=True)
    }


def _table(measurements: Sequence[dict[Counter, float]]) -> tuple[list[Counter], Floats]:
    counters = list(measurements[-1])
    rows = [[measurement.get(counter, 0) for measurement in measurements] for counter in counters]
    return counters, np.array(rows, float).reshape(len(counters), len(measurements))


def _slopes(sizes: Floats, counts: Floats) -> Floats:
    """The slope between each two neighbouring points on log-log axes."""
    return np.diff(np.log2(np.maximum(counts, 0.5))) / np.diff(np.log2(sizes))


def _is_exponential(sizes: Floats, counts: Floats) -> bool:
    """Whether the log-log slope keeps rising. A polynomial's slope settles."""
    if len(sizes) < 3 or sizes[-1] > 128 or counts[-1] < 2000 or counts[-3] < 1:
        return False
    before, last = _slopes(sizes, counts)[-2:]
    return bool(last > 4.5 and last > 1.25 * before and before > 1.5)


def _is_stepped_log(sizes: Floats, counts: Floats) -> bool:
    """Whether a count is a log that rises in rare steps, as the number of digits does."""
    if sizes[-1] < _LONG_VALUE:
        return False
    early, middle, late = (counts[sizes <= sizes[-1] ** share].max() for share in (1 / 3, 2 / 3, 1))
    return bool(early < middle < late and late - middle >= (middle - early) / 2)


def _degree(sizes: Floats, counts: Floats, major: bool) -> float:
    """The power of n, from the last slopes. Only a `major` counter can get 1.5."""
    slopes = _slopes(sizes, counts)
    slope = float(np.average(slopes[-2:], weights=np.diff(np.log2(sizes))[-2:]))
    if slope < 0.35:
        return 0
    if slope < 0.72:  # a count that is levelling off passes through here too
        return (
            0.5
            if slopes[-1] > 0.3 and slopes[-3:].max() < 0.9 and sizes[-1] >= 256
            else float(slopes[-1] > 0.3)
        )
    if major and sizes[-1] >= 512 and np.all(np.abs(slopes[-3:] - 1.52) < 0.1):
        return 1.5
    if len(sizes) > 6 and counts[-5] == 0 and (gains := np.diff(counts[-3:])).min() > 0:
        # A loop that starts late looks too steep. The slope of its increments is less biased.
        slope = max(1.0, min(slope, float(_slopes(sizes[-2:], gains)[0]) - 0.2))
    # Lower terms steepen a short curve, as in n(n-1)(n-2), and the last doubling shows it least.
    return max(0.0, float(np.floor(min(slope, slopes[-1] + 0.25) + 0.3)))


def _growth(sizes: Floats, counts: Floats, allow_logs: bool, major: bool) -> Growth:
    size, count = sizes[-1], counts[-1]
    degree = _degree(sizes, counts, major)
    # A small count, such as n / 1000, keeps its degree once the slope has settled.
    settled = count >= _LARGE_COUNT and np.abs(_slopes(sizes, counts)[-3:] - degree).max() < 0.1
    while (
        degree
        and not settled
        and count < max(size**degree / _RARE_DIVISOR, 2 * size ** (degree - 1), 6)
    ):
        degree = float(np.ceil(degree) - 1)
    return Growth(
        power=degree, logs=_logs(sizes, counts / sizes**degree, major) if allow_logs else 0
    )


def _logs(sizes: Floats, ratios: Floats, major: bool) -> int:
    """The number of log factors. A log adds the same to count / n^d at each doubling."""
    bits = np.log2(sizes)[-5:]
    rises = np.diff(ratios[-5:]) / np.diff(bits)
    late_start = len(sizes) > 6 and ratios[-5] == 0
    if len(rises) < 4 or rises.min() <= 0 or late_start:
        return 0
    pace = rises[2:].sum() / rises[:2].sum()
    elasticity = rises.mean() * bits[-1] / ratios[-1]
    if not (0.62 < pace < 2.2 and rises.mean() > 0.04 and elasticity > 0.4):
        return 0
    steady = np.all(np.diff(rises) > 0) and np.all(rises[1:] < 1.3 * rises[:-1])
    return 2 if major and steady and pace > 1.15 and elasticity > 1.6 else 1


def _space_growth(sizes: Floats, used: Floats, counter: Counter) -> Growth:
    added, size = np.maximum(used - used[0], 0), sizes[-1]
    if counter.kind == "stack":  # exact, unlike the heap
        return _growth(sizes, added / 32, allow_logs=True, major=False)
    if counter.kind == "longest":  # a count of items, which shows what is too small for the heap
        return min(_growth(sizes, added, allow_logs=True, major=False), LINEAR)
    if counter.kind == "malloc" and added[-1] < _MIN_BYTES:  # small, but free of noise
        if size <= _SHORT_CURVE and added[-1] >= size and added[-1] > added[-2]:
            return LINEAR
        if size >= 1 << 24 and added[-1] > added[sizes <= 1024][-1]:
            return Growth(logs=1)
    if _is_exponential(sizes, added) and added[-1] > size**3:
        return EXPONENTIAL
    slopes = _slopes(sizes, added)
    if added[-1] < min(_MIN_BYTES, 0.8 * size) or (
        added[-1] < 2 * _MIN_BYTES and slopes[-2:].min() < 0.6
    ):
        return CONSTANT
    # A hash table grows by up to four times at once, so average over two doublings.
    slope = float(np.average(slopes[-2:], weights=np.diff(np.log2(sizes))[-2:]))
    if len(sizes) < 5:  # the first doubling starts from nothing, so it has no slope
        slope = float(slopes[-1])
    # The increments are free of any constant that built up at small sizes.
    gains = _slopes(sizes[1:], np.diff(used))[-2:]
    if np.all(np.abs(gains - 1) < 0.25) and np.ptp(np.diff(np.log2(sizes[-4:]))) == 0:
        slope = 1.0
    degree = (
        float(np.floor(slope + 0.4)) if size < 1 << 16 or slope > 0.75 else 0.5 * (slope > 0.35)
    )
    # A small curve that has only just risen above a constant peak looks steeper than it is.
    if degree > 1 and added[-1] < _MASKED_BYTES and np.abs(gains - degree).max() > 0.6:
        degree = 2 if gains.min() > 1.4 and gains.max() < 2.6 else 1
    if degree > 1 and counter.kind in ("heap", "malloc") and size <= 16 and added[-1] < 6 * size**2:
        degree = 1  # too little for a table
    if degree == 2 and counter.kind == "heap" and size <= 64 and added[-1] < 2 * size**2:
        degree = 1
    while degree > 1 and (added[-1] < size**degree / 10 or slopes[-1] < degree - 0.7):
        degree -= 1
    if degree > 4:
        return EXPONENTIAL
    if degree and added[-1] < size**degree / 10:
        degree = 0
    ratios = added / sizes**degree
    rises = np.diff(ratios[-5:])
    even = degree > 0 and rises.min() > 0.6 * rises.max() and not counter.coarse
    return Growth(power=degree, logs=_logs(sizes, ratios, False) if even else 0)


def coefficient(
    sizes: Sequence[int], amounts: Sequence[float], growth: Growth
) -> tuple[float, float]:
    """The c in a + c * f(n) at the largest sizes, and the worst relative error of that fit."""
    from scipy.optimize import nnls

    n, y = np.array(sizes[-4:], float), np.maximum(np.array(amounts[-4:], float), 1)
    if growth == CONSTANT:
        return float(y.max()), 0.0
    f = n**growth.power * np.log2(n) ** growth.logs * 2 ** (n * growth.doublings)
    # Lower terms are real work at these sizes, so they stay in c. Only the set-up is taken out.
    design = np.column_stack([np.ones_like(n), f / f[-1]]) / y[:, None]
    fitted, _ = nnls(design, np.ones_like(y))
    error = float(np.abs(design @ fitted - 1).max())
    return float((fitted[1] or y[-1]) / f[-1]), error
