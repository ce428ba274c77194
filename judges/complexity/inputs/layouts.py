"""Finds how examples are laid out: which lines repeat, and which numbers say how often.

Layouts are proposed from one example, tried on all, and ranked by how much they leave unexplained.
"""

import heapq
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Lines: TypeAlias = Sequence[list[str]]
Slot: TypeAlias = tuple[int, int]  # a part, and a field of its line
Rows: TypeAlias = list[list[str]]
Case: TypeAlias = list[Rows]  # the lines of each part
# fields: a fixed number of tokens. list: any number. text: one token of an announced length.
# counted: a list after its own length. typed: the first token decides the fields. end: a sentinel.
Kind: TypeAlias = Literal["fields", "list", "text", "counted", "typed", "end"]

_MAX_PARTS, _MAX_STEPS, _MAX_TRIED, _MAX_TYPES = 9, 600, 60, 6
_MIN_AGREEMENT = 0.75  # a problem's generated tests do not always keep to its format
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,18})")
_COMMAS = re.compile(
    r"(?P<opening>[\[(]?)(?P<values>(-?\w+(\.\d+)?(?P<comma>, ?))+-?\w+(\.\d+)?)(?P<closing>[\])]?)"
)


def is_integer(token: str) -> bool:
    return _INTEGER.fullmatch(token) is not None


def is_number(token: str) -> bool:
    return is_integer(token) or re.fullmatch(r"-?[0-9]+\.[0-9]+", token) is not None


class Count(NamedTuple):
    """A header's value, times `scale`, plus `offset`."""

    slot: Slot
    scale: int = 1
    offset: int = 0

    def of(self, value: int) -> int:
        return value * self.scale + self.offset

    def within(self, case: Case) -> int:
        return self.of(int(case[self.slot[0]][0][self.slot[1]]))


@dataclass(frozen=True, slots=True)
class Part:
    kind: Kind
    width: int = 0  # of "fields"
    length: Count | None = None  # of a "list" or "text"
    times: Count | Literal["once", "rest"] = "once"

    @property
    def counts(self) -> list[Count]:
        return [count for count in (self.times, self.length) if isinstance(count, Count)]


@dataclass(frozen=True, slots=True)
class Layout:
    parts: tuple[Part, ...]
    # "counted": the first line gives the number of cases. "ended": a line of zeros follows them.
    cases: Literal["", "counted", "ended", "open"] = ""


class Match(NamedTuple):
    cost: float
    layout: Layout
    cases: list[Case]  # of every example


class _Punctuated(list[str]):
    """The values of a line such as `[4, 1, 7]`, and what stands around and between them."""

    delimiters: tuple[str, ...]


def split(example: str) -> Lines:
    return [tokens for line in example.splitlines() if (tokens := _tokens(line.strip()))]


def _tokens(line: str) -> list[str]:
    if not (match := _COMMAS.fullmatch(line)):
        return line.split()
    tokens = _Punctuated(re.split(", ?", match["values"]))
    tokens.delimiters = match.group("opening", "comma", "closing")
    return tokens


def joined(tokens: list[str], example: list[str]) -> str:
    opening, between, closing = (
        example.delimiters if isinstance(example, _Punctuated) else ("", " ", "")
    )
    return opening + between.join(tokens) + closing


def find_layouts(examples: Sequence[Lines]) -> list[Match]:
    """The layouts that fit the examples, the likeliest first."""
    # A middling example: in a tiny one every count is 1, and a huge one is slow to search.
    by_size = sorted(examples, key=lambda lines: sum(map(len, lines)))
    proposals: dict[Layout, float] = {}
    for seed in {id(lines): lines for lines in (by_size[len(by_size) // 2], examples[0])}.values():
        for cost, layout in _proposals(seed):
            proposals.setdefault(layout, cost)
    matches = []
    for layout in sorted(proposals, key=proposals.__getitem__)[:_MAX_TRIED]:
        parsed = [cases for lines in examples if (cases := read(layout, lines))]
        if len(parsed) >= _MIN_AGREEMENT * len(examples):
            cost = proposals[layout] + 8 * (1 - len(parsed) / len(examples))
            matches.append(Match(cost, layout, [case for cases in parsed for case in cases]))
    return sorted(matches, key=lambda match: match.cost)


def read(layout: Layout, lines: Lines) -> list[Case] | None:
    """An example's cases, or None if it does not have this layout."""
    position, end, wanted = 0, len(lines), 1
    if layout.cases == "counted":
        if len(lines[0]) != 1 or not is_integer(lines[0][0]):
            return None
        position, wanted = 1, int(lines[0][0])
    elif layout.cases == "ended":
        if set(lines[-1]) != {"0"}:
            return None
        end -= 1
    cases: list[Case] = []
    while position < end:
        case: Case = []
        for part in layout.parts:
            if (rows := _read_part(part, case, lines, position)) is None:
                return None
            case.append(rows)
            position += len(rows)
        cases.append(case)
    complete = len(cases) == wanted or layout.cases in ("ended", "open")
    return cases if position == end and complete else None


def _read_part(part: Part, case: Case, lines: Lines, position: int) -> Rows | None:
    try:
        length = part.length.within(case) if part.length else None
        times = 1 if part.times == "once" else len(lines) - position
        if isinstance(part.times, Count):
            times = part.times.within(case)
    except ValueError:
        return None
    if length == 0 and part.times == "once":
        return []  # an empty list leaves no line
    if part.times == "rest" and len(lines) - position > 2 and _is_sentinel(lines[-1], lines[-2]):
        times -= 1
    rows = list(lines[position : position + times])
    if times < 0 or len(rows) < times:
        return None
    match part.kind:
        case "fields":
            fits = all(len(row) == part.width for row in rows)
        case "list":
            fits = length is None or all(len(row) == length for row in rows)
        case "text":
            fits = all(len(row) == 1 and len(row[0]) == length for row in rows)
        case "counted":
            fits = all(row[0] == str(len(row) - 1) for row in rows)
        case "typed":
            types = {(row[0], len(row)) for row in rows}
            fits = len(types) == len({row[0] for row in rows}) <= _MAX_TYPES
        case "end":
            fits = position > 0 and _is_sentinel(rows[0], lines[position - 1])
    return rows if fits else None


def _is_sentinel(row: list[str], before: list[str]) -> bool:
    return row != before and (set(row) in ({"0"}, {"-1"}) or row[0].lower() in ("end", "#", "exit"))


def _proposals(lines: Lines) -> Iterator[tuple[float, Layout]]:
    for cost, parts, position in _prefixes(lines, 0):
        if position == len(lines):
            yield cost, Layout(parts)
        elif len(parts) > 1 and parts[0].kind == "fields" and parts[1].counts:
            for cases in ("ended", "open"):
                if read(layout := Layout(parts, cases), lines):
                    # Two lists, each after its length, are commoner than two uncounted cases.
                    yield (cost + 1 if cases == "ended" else 2 * cost + 1), layout
    if len(lines[0]) != 1:
        return
    for cost, parts, _ in _prefixes(lines, 1):
        # Cases of one line each are found as a block of lines.
        if len(parts) > 1 and read(layout := Layout(parts, "counted"), lines):
            yield cost + 1.2, layout


def _prefixes(lines: Lines, start: int) -> Iterator[tuple[float, tuple[Part, ...], int]]:
    """Sequences of parts that fit from `start` on, and where each stops. The cheapest go first."""
    queue: list[tuple[float, int, tuple[Part, ...], Case, int]] = [(0, 0, (), [], start)]
    arrival = itertools.count(1)
    for _ in range(_MAX_STEPS):
        if not queue:
            return
        cost, _, parts, case, position = heapq.heappop(queue)
        if parts:
            yield cost + _unexplained_cost(parts), parts, position
        if position < len(lines) and len(parts) < _MAX_PARTS:
            for price, part in _candidate_parts(parts, case, lines[position]):
                rows = _read_part(part, case, lines, position)
                if rows and (part.times != "rest" or len(rows) > 2):
                    more = (
                        price
                        + _coincidence_cost(part, rows, parts)
                        + _node_count_cost(part, rows, case)
                    )
                    longer = (*parts, part), [*case, rows], position + len(rows)
                    heapq.heappush(queue, (cost + more, next(arrival), *longer))


def _candidate_parts(
    parts: Sequence[Part], case: Case, line: list[str]
) -> Iterator[tuple[float, Part]]:
    counts = [
        (price, Count((index, field), scale, offset))
        for index, part in enumerate(parts)
        if part.kind == "fields" and part.times == "once" and part.width <= 6
        for field, token in enumerate(case[index][0])
        if is_integer(token)
        for price, scale, offset in ((0.0, 1, 0), (0.5, 1, -1), (1.1, 1, 1), (1.1, 2, 0))
    ]
    width = len(line)
    rows: list[tuple[float, Kind, int, Count | None]] = [
        (1 + 0.05 * width + max(0, width - 4), "fields", width, None),
        (1.5, "counted", 0, None),
        (4.2, "list", 0, None),
    ]
    for price, count in counts:
        if count.within(case) == width:
            rows.append((1 + price, "list", 0, count))
        if width == 1 and count.within(case) == len(line[0]):
            rows.append((0.9 + price, "text", 0, count))
    yield 0.5, Part("end")
    for price, kind, fields, length in [*rows, (2.5, "typed", 0, None)]:
        if kind != "typed":
            yield price, Part(kind, fields, length)
        for extra, count in counts:
            yield price + extra + 0.1, Part(kind, fields, length, count)
        if not parts or parts[-1].times == "once":
            yield price + 2.5, Part(kind, fields, length, "rest")


def _coincidence_cost(part: Part, rows: Rows, before: Sequence[Part]) -> float:
    """The penalty for signs that a part fits only by coincidence."""
    first, cost = rows[0], 0.0
    words = sum(not is_number(token) for token in first)
    if part.kind == "end":
        return 0 if before and before[-1].times == "rest" else 9
    if part.kind == "text":
        numeric = all(is_number(row[0]) for row in rows)
        cost += 2 * (numeric and len(first[0]) < 3) - 0.5 * (not numeric)
    if part.kind == "list" and part.length:
        cost += 0.6 * (len(first) == 1)
        if part.times != "once":  # pairs and triples are commoner than tables so narrow
            cost += 0.7 * (len(first) <= 3) + 2 * (0 < words < len(first))
    if part.kind == "counted" and all(len(row) == len(first) for row in rows):
        cost += 1.5 * (len(first) <= 3) + 4 * isinstance(first, _Punctuated)
    if part.kind == "typed":  # types are words or small numbers
        cost += 4 * any(is_number(row[0]) and len(row[0]) > 1 for row in rows)
    if part.kind == "fields" and part.times == "once" and words == len(first) > 2:
        cost += 3
    return cost + 0.8 * (part.times != "once" and len(rows) == 1)


def _node_count_cost(part: Part, rows: Rows, case: Case) -> float:
    """The penalty for using a node count as a row count: in "4 4", the second counts edges."""
    if not isinstance(part.times, Count) or part.times.slot[1] or part.width < 2:
        return 0
    limit = part.times.within(case)
    return 0.1 * all(
        is_integer(token) and 0 <= int(token) <= limit for row in rows for token in row[:2]
    )


def _unexplained_cost(parts: Sequence[Part]) -> float:
    """The penalty for lone fields that count nothing, and for counts used out of order."""
    used = [count.slot for part in parts for count in part.counts]
    lone = sum(part.width for part in parts if part.kind == "fields" and part.times == "once")
    firsts = list(dict.fromkeys(used))
    late = sum(0.02 * field for _, field in firsts)
    return 0.7 * (lone - len(firsts)) + late + 0.05 * (firsts != sorted(firsts))
