"""Asks the program about its input, by running it on small changes to an example."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from upsolve.judges.complexity.inputs import layouts
from upsolve.judges.complexity.inputs.columns import FAMILIES, Family
from upsolve.judges.complexity.inputs.generator import TooLarge, write
from upsolve.judges.complexity.inputs.layout_search import mixed_parts
from upsolve.judges.complexity.inputs.layouts import Count, Match, Slot
from upsolve.judges.complexity.inputs.lines import Line, is_integer, is_number, split
from upsolve.judges.complexity.inputs.records import may_be_commands
from upsolve.judges.complexity.inputs.shapes import Doubts, Shape, infer_shape
from upsolve.judges.complexity.meters.base import Measurement, Meter

# Unequal, so that a count that only happened to fit the example no longer does.
SIZES = {"n": 7, "m": 12}, {"n": 10, "m": 6}
_EQUAL_SIZES = {"n": 11, "m": 11}
_LAST_TOKEN, _LAST_LINE = re.compile(r"\S+\s*\Z"), re.compile(r"^.*\S\s*\Z", re.MULTILINE)
_AGREEING_CASES = 4  # so many lines of one width are no coincidence
_SPLIT_COUNTERS = 2  # counters that notice a longer line even if the program uses only its start


class Trials:
    def __init__(self, meter: Meter, example: str, measurement: Measurement) -> None:
        self._meter, self._example, self.baseline = meter, example, measurement
        self._lines = split(example, measurement.readers)
        self._max_steps = meter.budget + 2 * measurement.work
        self._cached = {example: measurement}

    def run(self, stdin: str) -> Measurement:
        if stdin not in self._cached:
            traced = bool(self.baseline.readers)
            self._cached[stdin] = self._meter.measure(stdin.encode(), self._max_steps, traced)
        return self._cached[stdin]

    def breaks(self, stdin: str) -> bool:
        measurement = self.run(stdin)
        return bool(measurement.crash) or measurement.ran_out > self.baseline.ran_out

    def ignores_input(self) -> bool:
        return not (self.baseline.consumed or self.breaks("") or self._differs("", 0))

    def reads_a_fixed_amount(self) -> bool:
        """Whether more lines go unread, and fewer are missed."""
        longer = self._example * 2
        unread = bool(self.baseline.readers) and _unread(longer, self.run(longer))
        return (
            unread and not self._differs(longer) and self.breaks(_LAST_LINE.sub("", self._example))
        )

    def reads_no_counts(self) -> bool:
        """Whether one loop reads a fixed number of lines, none of which can then be a header."""
        one_reader = len(set(self.baseline.readers.values())) == 1
        return one_reader and len(self._lines) > 2 and self.reads_a_fixed_amount()

    def _differs(self, stdin: str, counters: float = math.inf) -> bool:
        """Whether the output is not the example's, or more than so many counters are not."""
        before, after = self.baseline, self.run(stdin)
        changed = sum(
            not counter.coarse and count != before.time.get(counter, 0)
            for counter, count in after.time.items()
        )
        return after.output != before.output or changed > counters

    def _edited(self, rows: Sequence[Line], edit: Callable[[list[str]], list[str]]) -> str:
        """The example with some of its lines changed."""
        chosen = set(map(id, rows))
        return "".join(
            "\n" * line.after_blank
            + line.notation.write(edit(list(line)) if id(line) in chosen else line)
            + "\n"
            for line in self._lines
        )

    def _blocks(self, match: Match) -> Iterator[tuple[int, list[Line]]]:
        """Each part's lines in the example."""
        cases = layouts.read(match.layout, self._lines) or []
        for index, part in enumerate(match.layout.parts):
            if part.height == 1 and (rows := [row for case in cases for row in case[index]]):
                yield index, rows

    def digit_strings(self, match: Match) -> Iterator[Slot]:
        """The fields of digits that are strings. Leading zeros make no difference to a number."""

        def padded(rows: list[Line], field: int) -> str:
            return self._edited(
                rows, lambda row: [*row[:field], "0" * 8 + row[field], *row[field + 1 :]]
            )

        blocks, announced = dict(self._blocks(match)), match.layout.announced
        # A program that builds its numbers from characters works harder on any longer one.
        by_hand = bool(announced) and announced[0][0] in blocks
        for index, rows in blocks.items():
            for field in range(match.layout.parts[index].width):
                tokens = [row[field] for row in rows]
                if (index, field) in announced or match.layout.parts[index].kind != "fields":
                    continue
                if max(map(len, tokens)) < 3 or not all(map(str.isdecimal, tokens)):
                    continue
                stdin = padded(rows, field)
                if self.breaks(stdin) or not self._differs(stdin, 0):
                    continue
                if self._differs(stdin) or not (
                    by_hand and self._differs(padded(blocks[announced[0][0]], announced[0][1]), 0)
                ):
                    yield index, field

    def commands(self, match: Match, doubts: Doubts) -> Iterator[int]:
        """The parts whose rows begin with a type: each type then takes a branch of its own."""
        for index, part in enumerate(match.layout.parts):
            rows = [row for case in match.cases for row in case[index]]
            if part.kind != "fields" or part.times == "once" or not may_be_commands(rows):
                continue
            shape = infer_shape(match, replace(doubts, commands=[*doubts.commands, index]))
            if not shape.names:
                continue
            edges = infer_shape(match, doubts).variants[index][""].pair == 0
            runs = [
                self.run(write(_with_one_type(shape, index, tag), "random", _EQUAL_SIZES))
                for tag in list(shape.variants[index])[:3]
            ]
            rows_grown = (
                part.times.of(lambda _: _EQUAL_SIZES["n"])
                if isinstance(part.times, Count)
                else _EQUAL_SIZES["n"]
            )
            each_row = [
                {site for site, count in run.runs.items() if count and count % rows_grown == 0}
                for run in runs
            ]
            own_branch = sum(
                bool(run.crash and not edges) or any(sites - other.runs.keys() for other in runs)
                for run, sites in zip(runs, each_row, strict=True)
            )
            if own_branch > edges:  # a program may well treat the edges of one node specially
                yield index

    def takes_unequal_lengths(self, shape: Shape) -> bool:
        """Whether the program goes to the end of each of two lists, whichever is the longer."""
        inputs = [write(shape, "equal", {"n": n, "m": m}) for n, m in ((6, 6), (6, 11), (11, 6))]
        if any(map(self.breaks, inputs)):
            return False
        same, *others = (sum(self.run(stdin).runs.values()) for stdin in inputs)
        return min(others) > same

    def takes_longer_lines(self, match: Match) -> bool:
        """Whether the program reads as a list what the layout has as a few separate values."""
        if len(match.cases) >= _AGREEING_CASES:
            return False
        headers = {index for index, _ in match.layout.announced}
        for index, rows in self._blocks(match):
            part = match.layout.parts[index]
            if part.kind != "fields" or isinstance(part.times, Count):
                continue
            # Two numbers stay two numbers, even if the program would add up any more.
            words = part.times == "once" and not all(map(is_number, rows[0]))
            # To a program that reads tokens, a longer line would only shift the later ones.
            if part.width >= 3 - words and (rows[0] is self._lines[-1] or self._reads_lines()):
                longer = self._edited(rows, lambda row: row + _extra_tokens(row))
                counters = math.inf if index in headers else _SPLIT_COUNTERS
                if not self.breaks(longer) and self._differs(longer, counters):
                    return True
        return False

    def ignores_wider_rows(self, shape: Shape) -> bool:
        """Whether a JSON list of lists is one of records, though the shape has it as a grid."""
        for index, part in enumerate(shape.layout.parts):
            widths = {len(row) for case in shape.cases for row in case[index]}
            if (
                part.nested
                and part.kind == "list"
                and not (part.square or part.length)
                and len(widths) == 1
                and max(widths) <= 5
            ):
                lines = self._example.split("\n")
                rows = re.sub(r"([^\[\],]+)\](?=[,\]])", r"\1,\1,\1]", lines[index])
                wider = "\n".join([*lines[:index], rows, *lines[index + 1 :]])
                run = self.run(wider)
                unpacked = "unpack" in run.crash or "argument" in run.crash
                before = self.baseline
                busier = max(run.runs.values(), default=0) > max(before.runs.values(), default=0)
                busier |= any(turns > before.loops.get(at, 0) for at, turns in run.loops.items())
                if unpacked or not (run.crash or busier):
                    return True
        return False

    def _reads_lines(self) -> bool:
        flat = " ".join(self._example.split()) + "\n"
        return self.breaks(flat) or self._differs(flat)

    def fits(self, shape: Shape, families: Sequence[Family] = FAMILIES) -> bool:
        """Whether the program reads small inputs of this shape as it reads the example."""
        return all(
            any(self._reads_alike(shape, family, sizes) for family in families) for sizes in SIZES
        )

    def _reads_alike(self, shape: Shape, family: Family, sizes: dict[str, int]) -> bool:
        try:
            stdin = write(shape, family, sizes)
        except TooLarge:
            return False
        run = self.run(stdin)
        if self.breaks(stdin) or not run.finished:
            return not self.breaks(stdin)
        if _unread(stdin, run) and not _unread(self._example, self.baseline):
            return False
        if cases := layouts.read(shape.layout, split(stdin, run.readers)):
            expected = mixed_parts(Match(shape.layout, shape.cases))
            if mixed_parts(Match(shape.layout, cases)) > expected and len(self._lines) > 3:
                return False
        # A program that reads whole lines, or everything, shows only by failing what it needs.
        for cut in (_LAST_TOKEN, _LAST_LINE):
            if self.breaks(cut.sub("", self._example)):
                shorter = cut.sub("", stdin)
                return self.breaks(shorter) or self.run(shorter).output != run.output
        return True


def _unread(stdin: str, run: Measurement) -> bool:
    return bool(stdin.encode()[run.consumed :].strip())


def _with_one_type(shape: Shape, index: int, tag: str) -> Shape:
    cases = [
        [*case[:index], [row for row in case[index] if row[0] == tag], *case[index + 1 :]]
        for case in shape.cases
    ]
    return replace(shape, cases=cases)


def _extra_tokens(row: list[str]) -> list[str]:
    """Tokens that change most answers about a list: repeats, and a new largest value."""
    if all(map(is_integer, row)):
        return [str(max(map(int, row)) + 1), *row]
    return row
