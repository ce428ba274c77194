"""Grows one family of inputs until the program has done enough work to show its class."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from upsolve.judges.complexity.inputs.sources import Source
from upsolve.judges.complexity.meters.base import Counter, Meter, Reading

HELD = 8  # the size that does not grow, while the other does
INPUT, OUTPUT = Counter("input", coarse=True), Counter("output", coarse=True)

_LARGEST_VALUE = 1 << 30  # it must fit an int
_ENOUGH = 32  # a curve goes this far even when its budget is spent
_OVERSHOOT = 4  # how many budgets one run may be expected to take
_HARD_STOP = 16  # and after how many it is stopped
_LONG = 2048
_MOST_BYTES = 16 << 20
_SMALLEST_FAIR = 16  # a program may fairly reject sizes below this


@dataclass(slots=True)
class Sweep:
    family: str
    grown: Sequence[str]
    sizes: list[int] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    input_bytes: list[int] = field(default_factory=list)
    crash: str = ""
    stopped_at: int = 0  # the size at which a run did far more work than expected

    @property
    def usable(self) -> bool:
        reach = 64 if self.crash else 16  # small inputs may survive a wrong shape by luck
        return len(self.sizes) >= 4 and self.sizes[-1] >= reach


class Sweeper:
    def __init__(
        self, meter: Meter, source: Source, free_lines: bool, examples: Sequence[Reading]
    ) -> None:
        # Any input may need the work that was done on an example, such as filling a table.
        set_up = min((it.work for it in examples if it.finished), default=0)
        self._may_run_out = not examples or any(it.ran_out for it in examples)
        self._meter, self._source, self._free_lines = meter, source, free_lines
        self._most_steps = _HARD_STOP * meter.budget + 2 * set_up
        self._known: dict[bytes, Reading] = {}
        self._reach = 0

    def sweep(self, family: str, grown: Sequence[str]) -> Sweep:
        if self._reach >= _LONG:  # the small sizes of a long curve decide nothing
            sweep = self._climb(family, grown, 2, leap=_LONG // 64)
            if len(sweep.sizes) > 6 and sweep.sizes[0] == 2:
                return sweep
        sweep = self._climb(family, grown, 2)
        self._reach = max(sweep.sizes, default=0)
        if 0 < sweep.stopped_at <= _ENOUGH:  # steep: sizes in between may get further
            other = self._climb(family, grown, 3)
            return max(sweep, other, key=lambda it: it.sizes[-1:])
        return sweep

    def _climb(self, family: str, grown: Sequence[str], first: int, leap: int = 0) -> Sweep:
        sweep = Sweep(family, grown)
        for size in self._ladder(sweep, first, leap):
            sizes = {name: size if name in grown else HELD for name in self._source.variables}
            if (given := self._source.make(family, sizes)) is None:
                break
            reading = self._measure(given)
            if reading.crash:
                sweep.crash = f"at size {size} it {reading.crash}"
                if size >= _SMALLEST_FAIR:
                    break
            elif not reading.finished:
                sweep.stopped_at = size
                break
            else:
                sweep.crash = ""
                sweep.sizes.append(size)
                sweep.readings.append(reading)
                sweep.input_bytes.append(len(given))
        return sweep

    def _measure(self, given: bytes) -> Reading:
        if given not in self._known:
            reading = self._known[given] = self._meter.measure(given, self._most_steps)
            if reading.ran_out and not self._may_run_out:
                reading.crash = reading.crash or "read past the end of the input"
            if self._free_lines:
                reading.space[OUTPUT] = reading.output_bytes
            else:
                reading.time[INPUT] = len(given)
        return self._known[given]

    def _ladder(self, sweep: Sweep, size: int, leap: int) -> Iterator[int]:
        """Sizes double, and a number's value leaps on while the work hardly grows."""
        meter, values = self._meter, self._source.values.issuperset(sweep.grown)
        while size <= (_LARGEST_VALUE if values else meter.longest):
            yield size
            step = 2
            if len(sweep.sizes) > 1:
                first, before, last = (sweep.readings[at] for at in (0, -2, -1))
                doublings = math.log2(sweep.sizes[-1] / sweep.sizes[-2])
                added = max(last.work - first.work, 1)
                slope = math.log2(added / max(before.work - first.work, added / 256)) / doublings
                if values and size >= 1024:
                    step = 16 if slope < 0.3 else 4 if slope < 0.8 else 2
                spent = added > meter.budget or added * step**slope > _OVERSHOOT * meter.budget
                steep = size >= _SMALLEST_FAIR and slope > 6
                if (
                    spent and (size >= _ENOUGH or steep)
                ) or last.peak_bytes > first.peak_bytes + _MOST_BYTES:
                    return
                if size >= meter.longest and slope >= 0.8 and added > meter.budget / 4:
                    return
            size = max(size * step, leap)
