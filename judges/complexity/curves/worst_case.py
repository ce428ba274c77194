"""Finds a program's worst case on one input source, by sweeping every input family."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from upsolve.data.complexity import Complexity, Growth
from upsolve.judges.complexity.curves import combining, fitting
from upsolve.judges.complexity.curves.combining import Growths
from upsolve.judges.complexity.curves.fixed_logs import loops_of_fixed_log
from upsolve.judges.complexity.curves.sweeps import INPUT, Sweep, Sweeper
from upsolve.judges.complexity.inputs.sources import InputSource
from upsolve.judges.complexity.meters.measurement import Counter, Measurement, Unmeasurable

GENERATOR_ADVICE = "Give more or larger examples, or write a --generator."
_MAX_FIT_ERROR = 0.6


class FittedSweep(NamedTuple):
    """A sweep, and the growth of each of its counters."""

    sweep: Sweep
    time: Growths
    space: Growths
    fixed_logs: set[int]  # the loops whose fixed number of iterations counts as log n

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
    slowest: FittedSweep
    largest: FittedSweep
    fitted: list[FittedSweep]
    sweeps: list[Sweep]  # including those that could not be fitted
    cut_short: bool  # by the CPU limit
    only_reads: bool  # only reading the input grows, so the class is given as O(1)

    @property
    def largest_runs(self) -> list[Measurement]:
        return [run for fit in self.fitted for run in fit.sweep.measurements[-3:]]

    def unreached_loops(self, examples: Sequence[Measurement], setup: Measurement) -> set[int]:
        """The loops that no large input runs, of those in called functions or in examples."""
        runs = self.largest_runs
        seen = {site for run in runs for site in run.unreached_loops}
        seen |= {site for run in examples for site in run.loops}
        return seen - {site for run in (*runs, setup) for site in run.loops}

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
        """Whether the total work both falls at some size and fits its class badly."""
        work = [run.work for run in self.slowest.sweep.measurements[-4:]]
        falls = any(later < 0.5 * earlier for earlier, later in pairwise(work))
        return falls and self.time_fit[1] > _MAX_FIT_ERROR


class Conventions(NamedTuple):
    """Customary ways to write a class that the counts alone would not give."""

    log_constants: frozenset[int] = frozenset()  # numbers in the source that may stand for log n
    log_m_is_log_n: bool = False


def find_worst_case(sweeper: Sweeper, source: InputSource, conventions: Conventions) -> WorstCase:
    names = list(source.variables)
    sweeps: list[Sweep] = []

    def fits(families: Iterable[str], grown: Sequence[str]) -> list[FittedSweep]:
        new = [sweeper.sweep(source, family, grown) for family in families]
        sweeps.extend(new)
        return _fit_sweeps(new, conventions)

    both: list[FittedSweep] = []
    for family in source.families:
        both += fits([family], names)
        if both and both[-1].time_rank[0] == fitting.EXPONENTIAL:
            break  # no family can be worse, and each is costly
    if not both and all(sweep.crash for sweep in sweeps) and _is_bounds_check(sweeps[0].crash):
        both = _fit_sweeps([replace(sweep, overflowed_array=True) for sweep in sweeps], conventions)
    if not both:
        raise sweeper.out_of_time or _no_fit_error(sweeps, source)
    growing = {counter for fit in both for counter, growth in fit.time.items() if any(growth)}
    # A program that never loops over its string probably expects a fixed length.
    if only_reads := source.only_strings and growing == {INPUT}:
        both = [fit._replace(time={}, space={}) for fit in both]
        names = names[:1]
    slowest = max(both, key=lambda fit: fit.time_rank)
    largest = max(both, key=lambda fit: fit.space_rank)
    times = [combining.worst(fit.time for fit in both)]
    spaces = [combining.worst(fit.space for fit in both)]
    time, space = combining.one_size(times[0]), combining.one_size(spaces[0])
    variables, fitted = source.variables, list(both)
    if len(names) == 2:
        families = dict.fromkeys(fit.sweep.family for fit in (both[0], slowest, largest))
        along_m = fits(families, ["m"])
        # A number that is only a threshold is not a size of its own, so it grows with n.
        m_is_threshold = "m" in source.value_sizes and not any(
            any(fit.time_rank[0]) for fit in along_m
        )
        along_n = [] if m_is_threshold else fits(families, ["n"])
        if along_n and along_m:
            for alone in (along_m, along_n):
                times.insert(0, combining.worst(fit.time for fit in alone))
                spaces.insert(0, combining.worst(fit.space for fit in alone))
            time, space = combining.two_sizes(*times), combining.two_sizes(*spaces)
            fitted += along_n + along_m
            if conventions.log_m_is_log_n or any(fit.fixed_logs for fit in along_m):
                time = combining.logs_of_n(time)
        else:
            variables = {"n": f"{variables['n']}, grown together with m", "m": variables["m"]}
    cut_short = sweeper.out_of_time is not None
    return WorstCase(
        source, time, space, variables, slowest, largest, fitted, sweeps, cut_short, only_reads
    )


def _is_bounds_check(crash: str) -> bool:
    """Whether C++ or Java stopped at an index, as it does when a fixed array is too small."""
    return any(sign in crash for sign in ("used an index out of range", "IndexOutOfBounds"))


def _fit_sweeps(sweeps: Sequence[Sweep], conventions: Conventions) -> list[FittedSweep]:
    fits = []
    for sweep in sweeps:
        if len(sweep.sizes) >= 3:
            time = fitting.time_growths(sweep)
            logs = loops_of_fixed_log(sweep, conventions.log_constants)
            time |= {Counter("fixed log", loop): Growth(power=1, logs=1) for loop in logs}
            if sweep.usable or fitting.EXPONENTIAL in time.values():
                fits.append(FittedSweep(sweep, time, fitting.space_growths(sweep), logs))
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
