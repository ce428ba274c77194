"""Grows one family of inputs until the program has done enough work to show its class."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from upsolve.judges.complexity.inputs.sources import InputSource
from upsolve.judges.complexity.meters.measurement import Counter, Measurement, OutOfTime
from upsolve.judges.complexity.meters.meter import Meter

FIXED_SIZE = 8  # of n or m while only the other grows
INPUT, OUTPUT = Counter("input", coarse=True), Counter("output", coarse=True)

_MAX_VALUE = 1 << 30  # must fit a C++ int
_MIN_FINAL_SIZE = 32  # a curve goes this far even when its budget is spent
_MAX_EXPECTED_BUDGETS = 4  # a size is not run if it is expected to take more step budgets than this
_MAX_BUDGETS = 16  # a run is stopped after this many step budgets
_LONG_CURVE = 2048
_FACTORIAL_SIZES = 2, 3, 4, 6, 8
_MAX_BYTES = 16 << 20
_MIN_VALID_SIZE = 16  # a program may reject sizes below this


@dataclass(slots=True)
class Sweep:
    """The measurements of one input family at growing sizes."""

    family: str
    grown: Sequence[str]  # "n", "m" or both
    sizes: list[int] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    input_bytes: list[int] = field(default_factory=list)
    crash: str = ""
    overflowed_array: bool = False  # so the smaller sizes were valid, and can be fitted
    stopped_at: int = 0  # the size at which a run did far more work than expected

    @property
    def last_power(self) -> float:
        """The power of the size by which the work rose between the last two runs."""
        if len(self.sizes) < 2:
            return 0
        before, last = (max(1, run.work) for run in self.measurements[-2:])
        return math.log(last / before, self.sizes[-1] / self.sizes[-2])

    @property
    def usable(self) -> bool:
        min_size = 16 if self.overflowed_array or not self.crash else 64
        return len(self.sizes) >= 4 and self.sizes[-1] >= min_size


class Sweeper:
    """Runs sweeps. The flags say whether reading counts as time, and output as memory."""

    def __init__(
        self,
        meter: Meter,
        examples: Sequence[Measurement],
        charge_input: bool,
        charge_output: bool,
    ) -> None:
        # Any input may need the work that was done on an example, such as filling a table.
        setup_work = min((example.work for example in examples if example.finished), default=0)
        self._may_hit_eof = not examples or any(example.hit_eof for example in examples)
        self._meter = meter
        self._charge_input, self._charge_output = charge_input, charge_output
        self._max_steps = _MAX_BUDGETS * meter.step_budget + 2 * setup_work
        self.out_of_time: OutOfTime | None = None
        self._cached: dict[bytes, Measurement] = {}
        self._largest_size = _LONG_CURVE if setup_work > meter.step_budget else 0

    def sweep(self, source: InputSource, family: str, grown: Sequence[str]) -> Sweep:
        def doubling(first: int, skip_to: int = 0) -> Sweep:
            sweep = Sweep(family, grown)
            sizes = self._next_sizes(sweep, first, skip_to, source.value_sizes.issuperset(grown))
            return self._run_sizes(source, sweep, sizes)

        if self._largest_size >= _LONG_CURVE:  # a long curve is fitted on its large sizes
            sweep = doubling(2, skip_to=_LONG_CURVE // 64)
            if len(sweep.sizes) > 6 and sweep.sizes[0] == 2:
                return sweep
        sweep = doubling(2)
        self._largest_size = max(sweep.sizes, default=0)
        cut_short = sweep.crash and sweep.sizes[-1:] in ([8], [16])
        if cut_short or 0 < sweep.stopped_at <= _MIN_FINAL_SIZE:  # sizes between may get further
            sweep = max(sweep, doubling(3), key=lambda candidate: candidate.sizes[-1:])
        if len(sweep.sizes) == 2 and sweep.stopped_at:
            sweep = self._run_sizes(source, Sweep(family, grown), _FACTORIAL_SIZES)
        return sweep

    def _run_sizes(self, source: InputSource, sweep: Sweep, all_sizes: Iterable[int]) -> Sweep:
        family, grown = sweep.family, sweep.grown
        for size in all_sizes:
            sizes = {name: size if name in grown else FIXED_SIZE for name in source.variables}
            if (stdin := source.make(family, sizes)) is None:
                break
            if (measurement := self._measure(stdin)) is None:
                break
            if measurement.crash:
                sweep.crash = f"at size {size} it {measurement.crash}"
                if size >= _MIN_VALID_SIZE:
                    break
            elif not measurement.finished:
                sweep.stopped_at = size
                break
            else:
                sweep.crash = ""
                sweep.sizes.append(size)
                sweep.measurements.append(measurement)
                sweep.input_bytes.append(len(stdin))
        return sweep

    def _measure(self, stdin: bytes) -> Measurement | None:
        """The counts, or None once the CPU limit has run out."""
        if stdin not in self._cached:
            if self.out_of_time:
                return None
            try:
                measurement = self._cached[stdin] = self._meter.measure(stdin, self._max_steps)
            except OutOfTime as error:
                self.out_of_time = error
                return None
            if measurement.hit_eof and not self._may_hit_eof:
                measurement.crash = measurement.crash or "read past the end of the input"
            if self._charge_output:
                measurement.space[OUTPUT] = measurement.output_bytes
            if self._charge_input:
                measurement.time[INPUT] = len(stdin)
        return self._cached[stdin]

    def _next_sizes(self, sweep: Sweep, size: int, skip_to: int, values: bool) -> Iterator[int]:
        """The sizes to run. They double, or grow faster for a value that adds little work."""
        meter = self._meter
        while size <= (_MAX_VALUE if values else meter.max_length):
            yield size
            step = 2
            if len(sweep.sizes) > 1:
                first, before, last = (sweep.measurements[index] for index in (0, -2, -1))
                doublings = math.log2(sweep.sizes[-1] / sweep.sizes[-2])
                added = max(last.work - first.work, 1)
                slope = math.log2(added / max(before.work - first.work, added / 256)) / doublings
                if values and size >= 1024:
                    step = 16 if slope < 0.3 else 4 if slope < 0.8 else 2
                spent = (
                    added > meter.step_budget
                    or added * step**slope > _MAX_EXPECTED_BUDGETS * meter.step_budget
                )
                steep = size >= _MIN_VALID_SIZE and slope > 6
                if (
                    spent and (size >= _MIN_FINAL_SIZE or steep)
                ) or last.peak_bytes > first.peak_bytes + _MAX_BYTES:
                    return
                if size >= meter.max_length and slope >= 0.8 and added > meter.step_budget / 4:
                    return
            size = max(size * step, skip_to)
