"""Turns a worst case into a profile, and says where the evidence for its classes falls short."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from upsolve.data.complexity import Complexity
from upsolve.data.profiles import Curve, Hotspot, Profile
from upsolve.data.text import storable
from upsolve.judges.complexity.curves.worst_case import GENERATOR_ADVICE, WorstCase
from upsolve.judges.complexity.meters.measurement import CpuBudget, Measurement
from upsolve.judges.complexity.meters.meter import Meter

_MAX_UNREACHED_SHARE = 0.3  # of the loops: if more never run, the class is only a lower bound
_SHORT_CURVE = 64
_THRESHOLD = re.compile(
    r"^\s*(?:\} *)?(?:else |el)?if\b[^%]*?[<>]=? *(\d{4,6})\b|min\([^()%]*\b(\d{4,6})\b"
)


def fixed_input_profile(example: Measurement, cpu_budget: CpuBudget) -> Profile:
    return Profile(
        time="O(1)",
        space="O(1)",
        lower_bound=True,
        reason="The program reads a fixed number of lines, so only their values could grow.",
        advice="If the work depends on the values, write a --generator.",
        time_coefficient=example.work,
        space_coefficient=example.peak_bytes,
        runs=cpu_budget.runs,
        cpu_s=cpu_budget.used_s,
    )


@dataclass(frozen=True, slots=True)
class Findings:
    """Everything that was measured about one program."""

    meter: Meter
    code: str
    examples: Sequence[Measurement]
    result: WorstCase

    def profile(self, confirmed: bool, heavy: bool, cpu_budget: CpuBudget) -> Profile:
        result, setup = self.result, self.meter.setup
        caveat, advice = next(self._caveats(confirmed, heavy), ("", ""))
        erratic = result.erratic
        if erratic:
            caveat = "No class fits: the work rises and falls as the input grows."
            advice = "Write a --generator that makes the worst case at every size."
        # Work before the first read counts in the coefficient only if the class is O(1).
        steps = result.time_fit[0] + setup.work * (result.time == Complexity())
        size = result.space_coefficient + setup.heap_bytes * (result.space == Complexity())
        return Profile(
            time=None if erratic else str(result.time),
            space=str(result.space),
            lower_bound=bool(caveat) and not erratic,
            reason=caveat,
            advice=advice,
            warnings=tuple(self._warnings()),
            time_coefficient=None if erratic else steps,
            space_coefficient=size,
            shape=result.source.shape,
            variables=result.variables,
            dominant=self._dominant(),
            worst_family=result.slowest.sweep.family,
            curves=tuple(
                Curve(
                    fit.sweep.family,
                    " and ".join(fit.sweep.grown),
                    tuple(fit.sweep.sizes),
                    tuple(round(measurement.work, 1) for measurement in fit.sweep.measurements),
                    tuple(measurement.peak_bytes for measurement in fit.sweep.measurements),
                )
                for fit in result.fitted
            ),
            runs=cpu_budget.runs,
            cpu_s=cpu_budget.used_s,
        )

    @property
    def _unreached_loops(self) -> list[int]:
        return sorted(self.result.unreached_loops(self.examples, self.meter.setup))

    def _caveats(self, confirmed: bool, heavy: bool) -> Iterator[tuple[str, str]]:
        """The reason and advice for each sign that some work went unmeasured."""
        result, runs = self.result, self.result.largest_runs
        if not confirmed:
            yield (
                "The program does not read grown inputs as it reads the example.",
                GENERATOR_ADVICE,
            )
        if result.cut_short:
            yield "The CPU limit ran out before every input was tried.", "Raise --cpu-limit."
        if result.source.has_fixed_list:
            yield "One of the lists could not be grown.", GENERATOR_ADVICE
        if result.only_reads:
            yield (
                "The steps stay flat as the string grows, as if it had a fixed length.",
                "If its length can vary, reading it takes linear time.",
            )
        if not any(run.bytes_read for run in runs) and any(run.bytes_read for run in self.examples):
            yield "The program did not read the grown inputs.", GENERATOR_ADVICE
        growing = {
            counter.site
            for fit in result.fitted
            for counter, growth in fit.time.items()
            if any(growth)
        }
        for site in sorted(growing & {site for run in runs for site in run.unpriced}):
            yield (
                f"A library call on {self._line(site)} has no known cost.",
                "Time the program on two large inputs to see whether that call does more.",
            )
        reached = {site for run in runs for site in run.loops}
        for site in sorted({site for run in self.examples for site in run.loops} - reached):
            yield (
                f"An example reaches the loop on {self._line(site)}, but no large input does.",
                GENERATOR_ADVICE,
            )
        unreached, ran = self._unreached_loops, len(reached | self.meter.setup.loops.keys())
        if len(unreached) > _MAX_UNREACHED_SHARE * (len(unreached) + ran):
            yield (
                f"Of {len(unreached) + ran} loops, {len(unreached)} never ran on a large input,"
                f" such as that on {self._line(unreached[0])}.",
                GENERATOR_ADVICE,
            )
        if result.time.diagonal.doublings:
            return
        for site in sorted(reached):
            iterations = max(run.loops.get(site, 0) for run in runs)
            if site not in growing and any(
                run.loops.get(site, 0) > 2 * iterations + 2 for run in self.examples
            ):
                yield (
                    f"The loop on {self._line(site)} runs longer on an example than on any large"
                    " input, so those may not be valid.",
                    GENERATOR_ADVICE,
                )
        for sweep in result.sweeps:
            steeper = sweep.stopped_at and sweep.last_power > result.time.diagonal.power + 1
            if steeper or sweep.stopped_at > _SHORT_CURVE:
                yield (
                    f"On {sweep.family} input the work leapt at size {sweep.stopped_at}.",
                    f"If such input is not allowed, the class stands. {GENERATOR_ADVICE}",
                )
        if heavy:
            yield (
                "Each run does heavy work after its first read, so only random input was tried.",
                "Move work that does not depend on the input to before the first read.",
            )

    def _warnings(self) -> Iterator[str]:
        """Notes on what may have been missed. Unlike caveats, they make no lower bound."""
        largest = max(fit.sweep.sizes[-1] for fit in self.result.fitted)
        for loop in sorted({loop for fit in self.result.fitted for loop in fit.fixed_logs})[:1]:
            yield f"The loop on {self._line(loop)} runs about 20 times, which counts as log n."
        if unreached := self._unreached_loops:
            yield f"The loop on {self._line(unreached[0])} never ran on a large input."
        for number, line in enumerate(self.code.split("\n"), 1):
            found = _THRESHOLD.search(line[:200])
            if found and int(bound := found[1] or found[2]) > largest:
                yield f"Line {number} has a limit of {bound}, but sizes went only to {largest}."
                break
        size = self.result.largest.sweep.sizes[-1]
        if size <= _SHORT_CURVE and self.result.space.diagonal < self.result.time.diagonal:
            yield f"Sizes went only to {size}, so the space may be a power of n higher."

    def _line(self, site: int) -> str:
        location = self.meter.location(site)
        return f"line {location.line}" if location else "a line"

    def _dominant(self) -> Hotspot | None:
        """The busiest site among those that grow the fastest."""
        slowest = self.result.slowest
        steps, top = slowest.sweep.measurements[-1].steps, slowest.time_rank[0]
        leading = {
            counter.site
            for counter, growth in slowest.time.items()
            if growth == top and counter.site
        }
        sites = sorted(leading & steps.keys()) or sorted(steps)
        lines = self.code.split("\n")
        if not sites:
            return None
        site = max(sites, key=steps.__getitem__)
        if not (location := self.meter.location(site)):
            return None
        source = storable("".join(lines[location.line - 1 : location.line]).strip()[:200])
        return Hotspot(
            location.line, location.function, source, steps[site] / (sum(steps.values()) or 1)
        )
