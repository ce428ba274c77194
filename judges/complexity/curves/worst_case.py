"""Studies a program on one source of inputs: sweeps every family, and keeps the worst."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from upsolve.data.complexity import Complexity, Growth
from upsolve.judges.complexity.curves import combining, fitting
from upsolve.judges.complexity.curves.combining import Growths
from upsolve.judges.complexity.curves.sweeps import Sweep, Sweeper
from upsolve.judges.complexity.inputs.sources import Source
from upsolve.judges.complexity.meters.base import Unmeasurable

GENERATOR_ADVICE = "Give more or larger examples, or write a --generator."
_WORST_FIT = 0.6


class Fitted(NamedTuple):
    sweep: Sweep
    time: Growths
    space: Growths

    @property
    def time_rank(self) -> tuple[Growth, float]:
        return _rank(self.time, self.sweep.sizes[-1], self.sweep.readings[-1].work)

    @property
    def space_rank(self) -> tuple[Growth, float]:
        return _rank(self.space, self.sweep.sizes[-1], self.sweep.readings[-1].peak_bytes)


def _rank(growths: Growths, size: int, amount: float) -> tuple[Growth, float]:
    growth = max(growths.values(), default=Growth())
    return growth, amount / size**growth.power


@dataclass(frozen=True, slots=True)
class Study:
    source: Source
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
        work = [it.work for it in sweep.readings]
        return fitting.coefficient(sweep.sizes, work, self.slowest.time_rank[0])

    @property
    def space_coefficient(self) -> float:
        sweep = self.largest.sweep
        held = [it.peak_bytes for it in sweep.readings]
        return fitting.coefficient(sweep.sizes, held, self.largest.space_rank[0])[0]

    @property
    def erratic(self) -> bool:
        """Whether the work jumps about. A class may rest on one small counter, so it may lag."""
        work = [it.work for it in self.slowest.sweep.readings[-4:]]
        falls = any(later < 0.5 * earlier for earlier, later in pairwise(work))
        return falls and self.time_fit[1] > _WORST_FIT


def study(sweeper: Sweeper, source: Source) -> Study:
    names = list(source.variables)
    sweeps: list[Sweep] = []
    both: list[Fitted] = []
    for family in source.families:
        sweeps.append(sweeper.sweep(family, names))
        both += _fitted(sweeps[-1:])
        if both and both[-1].time_rank[0] == fitting.EXPONENTIAL:
            break  # no family can be worse, and each is costly
    if not both:
        raise _why_not(sweeps, source)
    slowest = max(both, key=lambda it: it.time_rank)
    largest = max(both, key=lambda it: it.space_rank)
    times, spaces = (
        [combining.worst(it.time for it in both)],
        [combining.worst(it.space for it in both)],
    )
    time, space = combining.one_size(times[0]), combining.one_size(spaces[0])
    variables, fitted = source.variables, list(both)
    if len(names) == 2:
        families = dict.fromkeys(it.sweep.family for it in (both[0], slowest, largest))
        along_m = _fitted([sweeper.sweep(family, ["m"]) for family in families])
        # A number that only sets a threshold is no size, though it may let the work reach n^2.
        idle = "m" in source.values and not any(any(it.time_rank[0]) for it in along_m)
        along_n = [] if idle else _fitted([sweeper.sweep(family, ["n"]) for family in families])
        if along_n and along_m:
            for alone in (along_m, along_n):
                times.insert(0, combining.worst(it.time for it in alone))
                spaces.insert(0, combining.worst(it.space for it in alone))
            time, space = combining.two_sizes(*times), combining.two_sizes(*spaces)
            fitted += along_n + along_m
        else:
            variables = {"n": f"{variables['n']}, grown together with m", "m": variables["m"]}
    return Study(source, time, space, variables, slowest, largest, fitted, sweeps)


def _fitted(sweeps: Sequence[Sweep]) -> list[Fitted]:
    found = []
    for sweep in sweeps:
        if len(sweep.sizes) >= 3:
            time = fitting.time_growths(sweep)
            if sweep.usable or fitting.EXPONENTIAL in time.values():
                found.append(Fitted(sweep, time, fitting.space_growths(sweep)))
    return found


def _why_not(sweeps: Sequence[Sweep], source: Source) -> Unmeasurable:
    if crashed := next((it for it in sweeps if it.crash), None):
        return Unmeasurable(
            f"Grown inputs crash the program: {crashed.crash}. Their shape was: {source.shape}.",
            GENERATOR_ADVICE,
        )
    size = max(it.stopped_at for it in sweeps)
    return Unmeasurable(
        f"No class fits: the program does too much work by size {size} for a curve to be drawn."
        if size
        else "No class fits: the inputs became too large after too few sizes.",
        f"It may loop for ever on inputs of this shape: {source.shape}. {GENERATOR_ADVICE}",
    )
