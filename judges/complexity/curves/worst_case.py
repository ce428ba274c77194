"""Finds a program's worst case on one input source, by sweeping every input family."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from upsolve.data.complexity import Complexity, Growth
from upsolve.judges.complexity.curves import combining, fitting
from upsolve.judges.complexity.curves.combining import Growths
from upsolve.judges.complexity.curves.sweeps import Sweep, Sweeper
from upsolve.judges.complexity.inputs.sources import InputSource
from upsolve.judges.complexity.meters.base import Unmeasurable

GENERATOR_ADVICE = "Give more or larger examples, or write a --generator."
_MAX_FIT_ERROR = 0.6


class Fitted(NamedTuple):
    """A sweep, and the growth of each of its counters."""

    sweep: Sweep
    time: Growths
    space: Growths

    @property
    def time_rank(self) -> tuple[Growth, float]:
        return _rank(self.time, self.sweep.sizes[-1], self.sweep.measurements[-1].work)

    @property
    def space_rank(self) -> tuple[Growth, float]:
        return _rank(self.space, self.sweep.sizes[-1], self.sweep.measurements[-1].peak_bytes)


def _rank(growths: Growths, size: int, amount: float) -> tuple[Growth, float]:
    growth = max(growths.values(), default=Growth())
    return growth, amount / size**growth.power


@dataclass(frozen=True, slots=True)
class WorstCase:
    """The worst time and space classes over all families, and the sweeps behind them."""

    source: InputSource
    time: Complexity
    space: Complexity
    variables: dict[str, str]
    slowest: Fitted
    largest: Fitted
    fitted: list[Fitted]
    sweeps: list[Sweep]  # also those that were of no use

    @property
    def time_fit(self) -> tuple[float, float]:
        sweep = self.slowest.sweep
        work = [run.work for run in sweep.measurements]
        return fitting.coefficient(sweep.sizes, work, self.slowest.time_rank[0])

    @property
    def space_coefficient(self) -> float:
        sweep = self.largest.sweep
        peaks = [run.peak_bytes for run in sweep.measurements]
        return fitting.coefficient(sweep.sizes, peaks, self.largest.space_rank[0])[0]

    @property
    def erratic(self) -> bool:
        """Whether the work jumps about. A class may rest on one small counter, so it may lag."""
        work = [run.work for run in self.slowest.sweep.measurements[-4:]]
        falls = any(later < 0.5 * earlier for earlier, later in pairwise(work))
        return falls and self.time_fit[1] > _MAX_FIT_ERROR


def find_worst_case(sweeper: Sweeper, source: InputSource) -> WorstCase:
    names = list(source.variables)
    sweeps: list[Sweep] = []
    both: list[Fitted] = []
    for family in source.families:
        sweeps.append(sweeper.sweep(family, names))
        both += _fit_sweeps(sweeps[-1:])
        if both and both[-1].time_rank[0] == fitting.EXPONENTIAL:
            break  # no family can be worse, and each is costly
    if not both:
        raise _no_fit_error(sweeps, source)
    slowest = max(both, key=lambda fit: fit.time_rank)
    largest = max(both, key=lambda fit: fit.space_rank)
    times, spaces = (
        [combining.worst(fit.time for fit in both)],
        [combining.worst(fit.space for fit in both)],
    )
    time, space = combining.one_size(times[0]), combining.one_size(spaces[0])
    variables, fitted = source.variables, list(both)
    if len(names) == 2:
        families = dict.fromkeys(fit.sweep.family for fit in (both[0], slowest, largest))
        along_m = _fit_sweeps([sweeper.sweep(family, ["m"]) for family in families])
        # A number that only sets a threshold is no size, though it may let the work reach n^2.
        m_is_threshold = "m" in source.values and not any(any(fit.time_rank[0]) for fit in along_m)
        along_n = (
            []
            if m_is_threshold
            else _fit_sweeps([sweeper.sweep(family, ["n"]) for family in families])
        )
        if along_n and along_m:
            for alone in (along_m, along_n):
                times.insert(0, combining.worst(fit.time for fit in alone))
                spaces.insert(0, combining.worst(fit.space for fit in alone))
            time, space = combining.two_sizes(*times), combining.two_sizes(*spaces)
            fitted += along_n + along_m
        else:
            variables = {"n": f"{variables['n']}, grown together with m", "m": variables["m"]}
    return WorstCase(source, time, space, variables, slowest, largest, fitted, sweeps)


def _fit_sweeps(sweeps: Sequence[Sweep]) -> list[Fitted]:
    fits = []
    for sweep in sweeps:
        if len(sweep.sizes) >= 3:
            time = fitting.time_growths(sweep)
            if sweep.usable or fitting.EXPONENTIAL in time.values():
                fits.append(Fitted(sweep, time, fitting.space_growths(sweep)))
    return fits


def _no_fit_error(sweeps: Sequence[Sweep], source: InputSource) -> Unmeasurable:
    if crashed := next((sweep for sweep in sweeps if sweep.crash), None):
        return Unmeasurable(
            f"Grown inputs crash the program: {crashed.crash}. Their shape was: {source.shape}.",
            GENERATOR_ADVICE,
        )
    size = max(sweep.stopped_at for sweep in sweeps)
    return Unmeasurable(
        f"No class fits: the program does too much work by size {size} for a curve to be drawn."
        if size
        else "No class fits: the inputs became too large after too few sizes.",
        f"It may loop for ever on inputs of this shape: {source.shape}. {GENERATOR_ADVICE}",
    )
