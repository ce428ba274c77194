"""Asks the program what one example cannot show, by running it on small changes to its input."""

import math
import re
from collections.abc import Iterator

from upsolve.judges.complexity.inputs import layouts
from upsolve.judges.complexity.inputs.shapes import Shape
from upsolve.judges.complexity.inputs.sources import from_shape
from upsolve.judges.complexity.meters.base import Meter, Reading

# Unequal and far apart, so that a count that only happened to fit the example no longer does.
_SIZES = {"n": 7, "m": 12}
_LAST_TOKEN, _LAST_LINE = re.compile(r"\S+\s*\Z"), re.compile(r"^.*\S\s*\Z", re.MULTILINE)
_DIGITS = re.compile(r"^[0-9]{3,}[ \r]*$", re.MULTILINE)
_AGREEING_CASES = 4  # so many lines of one width are no coincidence
_SPLITTING = 2  # counters that notice a longer line even if the program uses only its start


class Trials:
    def __init__(self, meter: Meter, example: str, reading: Reading) -> None:
        self._meter, self._example, self._reading = meter, example, reading
        self._most_steps = meter.budget + 2 * reading.work
        self._known = {example: reading}

    def _run(self, given: str) -> Reading:
        if given not in self._known:
            self._known[given] = self._meter.measure(given.encode(), self._most_steps)
        return self._known[given]

    def _breaks(self, given: str) -> bool:
        reading = self._run(given)
        return bool(reading.crash) or reading.ran_out > self._reading.ran_out

    def ignores_input(self) -> bool:
        return (
            not (self._reading.ran_out or self._breaks(""))
            and self._run("").time == self._reading.time
            and not self._differs("")
        )

    def reads_digits(self) -> bool:
        """Whether a line of digits is a string. Leading zeros make no difference to a number."""
        padded = _DIGITS.sub(lambda it: "0" * 8 + it[0], self._example)
        return not self._breaks(padded) and self._differs(padded, 0)

    def _differs(self, given: str, counters: float = math.inf) -> bool:
        """Whether the output is not the example's, or more than so many counters are not."""
        before, after = self._reading, self._run(given)
        changed = sum(
            not at.coarse and it != before.time.get(at, 0) for at, it in after.time.items()
        )
        return after.output != before.output or changed > counters

    def takes_longer_lines(self, shape: Shape) -> bool:
        """Whether what the shape has as a few separate values is a list to the program."""
        if len(shape.cases) >= _AGREEING_CASES:
            return False
        return any(
            not self._breaks(longer) and self._differs(longer, math.inf if header else _SPLITTING)
            for header, longer in self._lengthened(shape)
        )

    def _lengthened(self, shape: Shape) -> Iterator[tuple[bool, str]]:
        lines, parts = layouts.split(self._example), shape.layout.parts
        headers = {place for place, _ in shape.counts}
        for case in (layouts.read(shape.layout, lines) or [])[-1:]:
            for place, (part, rows) in enumerate(zip(parts, case, strict=True)):
                if not rows or isinstance(part.times, layouts.Count):
                    continue
                # Two numbers stay two numbers, even if the program would add up any more.
                words = part.times == "once" and not all(map(layouts.is_number, rows[0]))
                # To a program that reads tokens, a longer line would only shift the later ones.
                if part.width > 2 - words and (rows[0] is lines[-1] or self._reads_lines()):
                    yield (
                        place in headers,
                        "".join(
                            layouts.joined(it + _more(it) * any(it is row for row in rows), it)
                            + "\n"
                            for it in lines
                        ),
                    )

    def _reads_lines(self) -> bool:
        flat = " ".join(self._example.split()) + "\n"
        return self._breaks(flat) or self._differs(flat)

    def fits(self, shape: Shape) -> bool:
        """Whether the program takes a grown input, and needs its end as it does the example's."""
        cuts = (it for it in (_LAST_TOKEN, _LAST_LINE) if self._breaks(it.sub("", self._example)))
        cut, source = next(cuts, None), from_shape(shape)
        for family in source.families:
            given = (source.make(family, _SIZES) or b"").decode()
            if not self._breaks(given) and (
                not cut or not self._run(given).finished or self._breaks(cut.sub("", given))
            ):
                return True
        return False


def _more(row: list[str]) -> list[str]:
    """Tokens that change most answers about a list: repeats, and a new largest value."""
    if all(map(layouts.is_integer, row)):
        return [str(max(map(int, row)) + 1), *row]
    return row
