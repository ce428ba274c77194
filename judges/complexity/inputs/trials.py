"""Tests an inferred shape by running the program on small changes to its example input."""

import math
import re
from collections.abc import Iterator

from upsolve.judges.complexity.inputs import layouts
from upsolve.judges.complexity.inputs.shapes import Shape
from upsolve.judges.complexity.inputs.sources import from_shape
from upsolve.judges.complexity.meters.base import Measurement, Meter

# Unequal and far apart, so that a count that only happened to fit the example no longer does.
_SIZES = {"n": 7, "m": 12}
_LAST_TOKEN, _LAST_LINE = re.compile(r"\S+\s*\Z"), re.compile(r"^.*\S\s*\Z", re.MULTILINE)
_DIGITS = re.compile(r"^[0-9]{3,}[ \r]*$", re.MULTILINE)
_AGREEING_CASES = 4  # so many lines of one width are no coincidence
_SPLIT_COUNTERS = 2  # counters that notice a longer line even if the program uses only its start


class Trials:
    def __init__(self, meter: Meter, example: str, measurement: Measurement) -> None:
        self._meter, self._example, self._measurement = meter, example, measurement
        self._max_steps = meter.budget + 2 * measurement.work
        self._cached = {example: measurement}

    def _run(self, stdin: str) -> Measurement:
        if stdin not in self._cached:
            self._cached[stdin] = self._meter.measure(stdin.encode(), self._max_steps)
        return self._cached[stdin]

    def _breaks(self, stdin: str) -> bool:
        measurement = self._run(stdin)
        return bool(measurement.crash) or measurement.ran_out > self._measurement.ran_out

    def ignores_input(self) -> bool:
        return (
            not (self._measurement.ran_out or self._breaks(""))
            and self._run("").time == self._measurement.time
            and not self._differs("")
        )

    def reads_digits(self) -> bool:
        """Whether a line of digits is a string. Leading zeros make no difference to a number."""
        padded = _DIGITS.sub(lambda match: "0" * 8 + match[0], self._example)
        return not self._breaks(padded) and self._differs(padded, 0)

    def _differs(self, stdin: str, counters: float = math.inf) -> bool:
        """Whether the output is not the example's, or more than so many counters are not."""
        before, after = self._measurement, self._run(stdin)
        changed = sum(
            not counter.coarse and count != before.time.get(counter, 0)
            for counter, count in after.time.items()
        )
        return after.output != before.output or changed > counters

    def takes_longer_lines(self, shape: Shape) -> bool:
        """Whether the program reads as a list what the shape has as a few separate values."""
        if len(shape.cases) >= _AGREEING_CASES:
            return False
        return any(
            not self._breaks(longer)
            and self._differs(longer, math.inf if header else _SPLIT_COUNTERS)
            for header, longer in self._lengthened(shape)
        )

    def _lengthened(self, shape: Shape) -> Iterator[tuple[bool, str]]:
        lines, parts = layouts.split(self._example), shape.layout.parts
        headers = {index for index, _ in shape.counts}
        if not (cases := layouts.read(shape.layout, lines)):
            return
        for index, (part, rows) in enumerate(zip(parts, cases[-1], strict=True)):
            if not rows or isinstance(part.times, layouts.Count):
                continue
            # Two numbers stay two numbers, even if the program would add up any more.
            words = part.times == "once" and not all(map(layouts.is_number, rows[0]))
            min_width = 2 if words else 3
            # To a program that reads tokens, a longer line would only shift the later ones.
            if part.width >= min_width and (rows[0] is lines[-1] or self._reads_lines()):
                yield index in headers, _with_longer_rows(lines, rows)

    def _reads_lines(self) -> bool:
        flat = " ".join(self._example.split()) + "\n"
        return self._breaks(flat) or self._differs(flat)

    def fits(self, shape: Shape) -> bool:
        """Whether the program takes a grown input, and needs its end as it does the example's."""
        cuts = (
            pattern
            for pattern in (_LAST_TOKEN, _LAST_LINE)
            if self._breaks(pattern.sub("", self._example))
        )
        cut, source = next(cuts, None), from_shape(shape)
        for family in source.families:
            stdin = (source.make(family, _SIZES) or b"").decode()
            if not self._breaks(stdin) and (
                not cut or not self._run(stdin).finished or self._breaks(cut.sub("", stdin))
            ):
                return True
        return False


def _with_longer_rows(lines: layouts.Lines, rows: layouts.Rows) -> str:
    text = ""
    for line in lines:
        extra = _extra_tokens(line) if any(line is row for row in rows) else []
        text += layouts.joined(line + extra, line) + "\n"
    return text


def _extra_tokens(row: list[str]) -> list[str]:
    """Tokens that change most answers about a list: repeats, and a new largest value."""
    if all(map(layouts.is_integer, row)):
        return [str(max(map(int, row)) + 1), *row]
    return row
