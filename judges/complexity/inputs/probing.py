"""Learns how the program parses its input, by running it on small variations of an example."""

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
from upsolve.judges.complexity.inputs.shapes import Assumptions, Shape, infer_shape
from upsolve.judges.complexity.meters.measurement import Measurement
from upsolve.judges.complexity.meters.meter import Meter

# Unequal, so that a count that only happened to fit the example no longer does.
SIZES = {"n": 7, "m": 12}, {"n": 10, "m": 6}
_EQUAL_SIZES = {"n": 11, "m": 11}
_LAST_TOKEN, _LAST_LINE = re.compile(r"\S+\s*\Z"), re.compile(r"^.*\S\s*\Z", re.MULTILINE)
_AGREEING_CASES = 4  # so many lines of one width are no coincidence
_SPLIT_COUNTERS = 2  # so many counters change with a longer line merely because it is split


class Prober:
    def __init__(self, meter: Meter, example: str, measurement: Measurement) -> None:
        self._meter, self._example, self.baseline = meter, example, measurement
        self._lines = split(example, measurement.call_stacks)
        self._max_steps = meter.step_budget + 2 * measurement.work
        self._cached = {example: measurement}

    def run(self, stdin: str) -> Measurement:
        if stdin not in self._cached:
            traced = bool(self.baseline.call_stacks)
            self._cached[stdin] = self._meter.measure(stdin.encode(), self._max_steps, traced)
        return self._cached[stdin]

    def rejects(self, stdin: str) -> bool:
        """Whether the program crashes, or reads past the end as it did not on the example."""
        measurement = self.run(stdin)
        return bool(measurement.crash) or measurement.hit_eof > self.baseline.hit_eof

    def ignores_input(self) -> bool:
        return not (self.baseline.bytes_read or self.rejects("") or self._differs("", 0))

    def reads_a_fixed_amount(self) -> bool:
        """Whether the program ignores extra lines, and fails if the last line is missing."""
        longer = self._example * 2
        unread = bool(self.baseline.call_stacks) and _unread(longer, self.run(longer))
        return (
            unread and not self._differs(longer) and self.rejects(_LAST_LINE.sub("", self._example))
        )

    def reads_no_counts(self) -> bool:
        """Whether one loop reads a fixed number of lines, none of which can then be a header."""
        one_call_stack = len(set(self.baseline.call_stacks.values())) == 1
        return one_call_stack and len(self._lines) > 2 and self.reads_a_fixed_amount()

    def _differs(self, stdin: str, counters: float = math.inf) -> bool:
        """Whether the output differs from the example's, or more than `counters` counters do."""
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

        blocks, count_slots = dict(self._blocks(match)), match.layout.count_slots
        # A program that builds its numbers from characters works harder on any longer one.
        parses_digits = bool(count_slots) and count_slots[0][0] in blocks
        for index, rows in blocks.items():
            for field in range(match.layout.parts[index].width):
                tokens = [row[field] for row in rows]
                if (index, field) in count_slots or match.layout.parts[index].kind != "fields":
                    continue
                if max(map(len, tokens)) < 3 or not all(map(str.isdecimal, tokens)):
                    continue
                stdin = padded(rows, field)
                if self.rejects(stdin) or not self._differs(stdin, 0):
                    continue
                if self._differs(stdin) or not (
                    parses_digits
                    and self._differs(padded(blocks[count_slots[0][0]], count_slots[0][1]), 0)
                ):
                    yield index, field

    def commands(self, match: Match, assumptions: Assumptions) -> Iterator[int]:
        """The parts whose rows begin with a type: each type then takes a branch of its own."""
        for index, part in enumerate(match.layout.parts):
            rows = [row for case in match.cases for row in case[index]]
            if part.kind != "fields" or part.times == "once" or not may_be_commands(rows):
                continue
            shape = infer_shape(
                match, replace(assumptions, commands=[*assumptions.commands, index])
            )
            if not shape.size_names:
                continue
            edges = infer_shape(match, assumptions).row_types[index][""].pair == 0
            runs = [
                self.run(write(_with_one_type(shape, index, tag), "random", _EQUAL_SIZES))
                for tag in list(shape.row_types[index])[:3]
            ]
            rows_grown = (
                part.times.of(lambda _: _EQUAL_SIZES["n"])
                if isinstance(part.times, Count)
                else _EQUAL_SIZES["n"]
            )
            each_row = [
                {
                    site
                    for site, count in run.executions.items()
                    if count and count % rows_grown == 0
                }
                for run in runs
            ]
            own_branch = sum(
                bool(run.crash and not edges)
                or any(sites - other.executions.keys() for other in runs)
                for run, sites in zip(runs, each_row, strict=True)
            )
            if own_branch > edges:  # a program may well treat the edges of one node specially
                yield index

    def takes_unequal_lengths(self, shape: Shape) -> bool:
        """Whether the program goes to the end of each of two lists, whichever is the longer."""
        inputs = [write(shape, "equal", {"n": n, "m": m}) for n, m in ((6, 6), (6, 11), (11, 6))]
        if any(map(self.rejects, inputs)):
            return False
        same, *others = (sum(self.run(stdin).executions.values()) for stdin in inputs)
        return min(others) > same

    def takes_longer_lines(self, match: Match) -> bool:
        """Whether the program reads as a list what the layout has as a few separate values."""
        if len(match.cases) >= _AGREEING_CASES:
            return False
        headers = {index for index, _ in match.layout.count_slots}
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
                if not self.rejects(longer) and self._differs(longer, counters):
                    return True
        return False

    def ignores_wider_rows(self, shape: Shape) -> bool:
        """Whether a JSON list of lists holds records, although the shape makes it a grid."""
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
                busier = max(run.executions.values(), default=0) > max(
                    before.executions.values(), default=0
                )
                busier |= any(
                    iterations > before.loops.get(at, 0) for at, iterations in run.loops.items()
                )
                if unpacked or not (run.crash or busier):
                    return True
        return False

    def _reads_lines(self) -> bool:
        flat = " ".join(self._example.split()) + "\n"
        return self.rejects(flat) or self._differs(flat)

    def accepts_shape(self, shape: Shape, families: Sequence[Family] = FAMILIES) -> bool:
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
        if self.rejects(stdin) or not run.finished:
            return not self.rejects(stdin)
        if _unread(stdin, run) and not _unread(self._example, self.baseline):
            return False
        if cases := layouts.read(shape.layout, split(stdin, run.call_stacks)):
            expected = mixed_parts(Match(shape.layout, shape.cases))
            if mixed_parts(Match(shape.layout, cases)) > expected and len(self._lines) > 3:
                return False
        # A program that reads ahead shows that it needs the end only by failing without it.
        for cut in (_LAST_TOKEN, _LAST_LINE):
            if self.rejects(cut.sub("", self._example)):
                shorter = cut.sub("", stdin)
                return self.rejects(shorter) or self.run(shorter).output != run.output
        return True


def _unread(stdin: str, run: Measurement) -> bool:
    return bool(stdin.encode()[run.bytes_read :].strip())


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
