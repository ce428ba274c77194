"""Finds the layouts that fit the examples, by a best-first search over sequences of parts.

Each layout has a cost, and the cheapest is the likeliest. The largest penalties come from a traced
run: lines that one call stack reads belong to one part, and lines that different call stacks read
do not. The other penalties are for parts that probably fit by coincidence.
"""

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from upsolve.judges.complexity.inputs.layouts import (
    FORMULAS,
    Case,
    Count,
    Layout,
    Match,
    Part,
    read,
    read_part,
)
from upsolve.judges.complexity.inputs.lines import Line, is_integer, is_number

Lines: TypeAlias = Sequence[Line]

_MAX_PARTS, _MAX_STEPS, _MAX_TRIED, _MAX_HEADER = 10, 250, 60, 8
_MAX_ROW_KINDS, _MAX_ROW_COUNTS = 9, 8
_MIN_AGREEMENT = 0.75  # a problem's generated tests do not always keep to its format
_MIXED_STACKS_COST = 4.0
# The search ends at _MARGIN above the best cost, unless the example has at most _FEW_LINES.
_MARGIN, _FEW_LINES = 4.0, 3


def find_layouts(examples: Sequence[Lines]) -> list[Match]:
    """The layouts that fit the examples, the likeliest first."""
    # Search the median example too: in a tiny one every count is 1, and a huge one is slow.
    by_size = sorted(examples, key=lambda lines: sum(map(len, lines)))
    proposals: dict[Layout, float] = {}
    for seed in {id(lines): lines for lines in (examples[0], by_size[len(by_size) // 2])}.values():
        for cost, layout in _proposals(seed):
            proposals.setdefault(layout, cost)
    ranked = []
    for layout in sorted(proposals, key=proposals.__getitem__)[:_MAX_TRIED]:
        parsed = [cases for lines in examples if (cases := read(layout, lines))]
        if len(parsed) >= _MIN_AGREEMENT * len(examples):
            match = Match(layout, [case for cases in parsed for case in cases])
            misfits = 8 * (1 - len(parsed) / len(examples))
            ranked.append(
                (proposals[layout] + misfits + _MIXED_STACKS_COST * mixed_parts(match), match)
            )
    return [match for _, match in sorted(ranked, key=lambda pair: pair[0])]


def mixed_parts(match: Match) -> int:
    """The number of parts whose rows are not all read by one call stack."""
    return sum(
        len({row.call_stacks[0] for case in match.cases for row in case[index] if row.call_stacks})
        > 1
        for index in range(len(match.layout.parts))
    )


def _proposals(lines: Lines) -> Iterator[tuple[float, Layout]]:
    best = math.inf
    for start in (1, 0) if len(lines[0]) == 1 else (0,):
        for cost, unexplained, parts, position in _prefixes(lines, start):
            if cost > best + _MARGIN and len(lines) > _FEW_LINES:
                break
            for total, layout in _completions(cost + unexplained, parts, start):
                whole = position == len(lines)
                if (start or not whole) and read(layout, lines) if layout.cases else whole:
                    best = min(best, total)
                    yield total, layout


def _completions(
    cost: float, parts: tuple[Part, ...], start: int
) -> Iterator[tuple[float, Layout]]:
    """The layouts made of these parts. If `start` is 1, the first line counts the test cases."""
    if start and len(parts) > 1:  # cases of one line each are found as a block of lines
        yield cost + 1.2, Layout(parts, "counted")
    if not start:
        yield cost, Layout(parts)
    if not start and len(parts) > 1 and parts[0].kind == "fields" and parts[1].counts:
        yield cost + 1, Layout(parts, "ended")
        # Two lists, each after its length, are commoner than two uncounted cases.
        yield 2 * cost + 1, Layout(parts, "open")


def _prefixes(lines: Lines, start: int) -> Iterator[tuple[float, float, tuple[Part, ...], int]]:
    """Sequences of parts that fit from `start` on, the cheapest first.

    Each item is: the cost so far, the extra cost of ending here, the parts, and the next line.
    """
    by_token = any(len(set(line.call_stacks)) > 1 for line in lines)
    queue: list[tuple[float, int, tuple[Part, ...], Case, int]] = [(0, 0, (), [], start)]
    arrival, visits = itertools.count(1), [0] * (len(lines) + 1)
    for _ in range(_MAX_STEPS):
        # Limit the visits to each line, or the first lines would use up all the steps.
        while queue and visits[queue[0][-1]] >= _MAX_TRIED:
            heapq.heappop(queue)
        if not queue:
            return
        cost, _, parts, case, position = heapq.heappop(queue)
        visits[position] += 1
        if parts:
            yield cost, _unexplained_cost(parts, case), parts, position
        if position == len(lines) or len(parts) == _MAX_PARTS:
            continue
        for penalty, part in _candidate_parts(parts, case, lines[position:]):
            rows = read_part(part, case, lines, position)
            if rows and (part.times != "rest" or len(rows) > 2):
                end = position + len(rows) * part.height
                penalty += _coincidence_cost(part, rows, parts) + _node_count_cost(part, rows, case)
                # A call stack that has read before is in a loop, so a new part is unlikely.
                penalty += 2 * _is_read_again(rows[0], case)
                penalty += _reading_cost(part, rows, lines[end : end + 1], by_token)
                longer = (*parts, part), [*case, rows], end
                heapq.heappush(queue, (cost + penalty, next(arrival), *longer))


def _counts(parts: Sequence[Part], case: Case) -> Iterator[tuple[float, Count]]:
    slots = [
        (index, field)
        for index, part in enumerate(parts)
        if part.kind == "fields" and part.times == "once" and part.width <= _MAX_HEADER
        for field, token in enumerate(case[index][0])
        if is_integer(token)
    ][:_MAX_HEADER]
    for text, formula in FORMULAS.items():
        for chosen in itertools.combinations(slots, 1 + ("b" in text)):
            yield formula.cost, Count(text, chosen)


def _candidate_parts(
    parts: Sequence[Part], case: Case, ahead: Lines
) -> Iterator[tuple[float, Part]]:
    counts = [(penalty, count, count.within(case)) for penalty, count in _counts(parts, case)]
    line, width = ahead[0], len(ahead[0])
    rows = [
        (1 + 0.05 * width + max(0, width - 4), Part("fields", width)),
        (2.5, Part("typed")),
        *(
            (1.5 + 0.6 * fields, Part("counted", fields))
            for fields in range(min(3, width))
            if line[fields] == str(width - fields - 1)
        ),
    ]
    for penalty, count, value in counts:
        if value == width:
            rows.append((1 + penalty, Part("list", length=count)))
        if width == 1 and value == len(line[0]):
            rows.append((0.9 + 1.5 * penalty, Part("text", length=count)))
    yield 0.5, Part("fixed")
    counts = sorted(count for count in counts if 0 < count[2] <= len(ahead))[:_MAX_ROW_COUNTS]
    rows = [*sorted(rows, key=lambda row: row[0])[:_MAX_ROW_KINDS], (4.2, Part("list"))]
    for penalty, row in rows:
        if row.kind != "typed":
            yield penalty, row
        for extra, count, value in counts:
            if value > 1 or (value == 1 and extra < 1):
                yield penalty + extra + 0.1, Part(row.kind, row.width, row.length, count)
        if not parts or parts[-1].times == "once":
            yield penalty + 2.5, Part(row.kind, row.width, row.length, "rest")
    for penalty, count, value in counts:
        if value > 1 and penalty < 1:
            for length_step in (1, -1):
                yield (
                    penalty + 1.5,
                    Part("list", length=count, times=count, length_step=length_step),
                )
            for height in range(2, min(3, len(ahead) // value) + 1):
                fields = sum(map(len, ahead[: height - 1]))
                yield penalty + 5, Part("counted", fields - 1, times=count, height=height)
                fields += len(ahead[height - 1])
                yield penalty + 5, Part("fields", fields, times=count, height=height)


def _is_read_again(row: Line, case: Case) -> bool:
    return bool(row.call_stacks) and any(
        rows[0].call_stacks[0] == row.call_stacks[0] for rows in case
    )


def _reading_cost(part: Part, rows: Lines, following: Lines, by_token: bool) -> float:
    """The penalty for a part that the program does not read as one."""
    call_stacks = rows[0].call_stacks
    if not call_stacks or part.kind == "fixed":
        return 0
    cost = _MIXED_STACKS_COST * any(row.call_stacks[0] != call_stacks[0] for row in rows)
    cost += 2 * any(line.call_stacks[0] == rows[-1].call_stacks[0] for line in following)
    if by_token and len(call_stacks) > 1:  # a loop reads a list, and separate calls read fields
        distinct = len(set(call_stacks))
        cost += 3 * (part.kind == "list" and distinct == len(call_stacks))
        cost += 1.5 * (part.kind in ("fields", "typed", "counted") and distinct == 1)
        cost += 3 * (part.kind == "counted" and len(set(call_stacks[part.width + 1 :])) > 1)
    return cost


def _coincidence_cost(part: Part, rows: Lines, before: Sequence[Part]) -> float:
    """The penalty for signs that a part fits only by coincidence."""
    first, cost = rows[0], 0.0
    words = sum(not is_number(token) for token in first)
    if part.kind == "fixed":
        return 0 if before and before[-1].times == "rest" else 9
    if part.kind == "text":
        numeric = all(is_number(row[0]) for row in rows)
        cost += 2 * (numeric and len(first[0]) < 3) - 0.5 * (not numeric)
    if part.kind == "list" and part.length:
        cost += 0.6 * (len(first) == 1)
        if part.times != "once":  # pairs and triples are commoner than tables so narrow
            cost += 0.7 * (len(first) <= 3) + 2 * (0 < words < len(first))
        if isinstance(part.times, Count):  # the row count usually comes first
            cost += 0.1 * (part.times.slots > part.length.slots)
    if part.kind == "counted" and all(len(row) == len(first) for row in rows):
        cost += 1.5 * (len(first) <= 3 + part.width) + 4 * (first.notation.between != " ")
    if part.kind == "typed":  # types are words or small numbers
        cost += 4 * any(is_number(row[0]) and len(row[0]) > 1 for row in rows)
        cost += 3 * all(len(row) == len(first) for row in rows)  # found as fields
    if part.kind == "fields" and part.times != "once" and len(first) == 1:
        cost += 2 * all(len(row[0]) > 2 and not row[0].strip("#.@*") for row in rows[:2])  # a grid
    if part.kind == "fields" and part.times == "once" and words == len(first) > 2:
        cost += 3
    return cost + 0.8 * (part.times != "once" and len(rows) == 1)


def _node_count_cost(part: Part, rows: Lines, case: Case) -> float:
    """The penalty for using a node count as a row count: in "4 4", the second counts edges."""
    if not isinstance(part.times, Count) or part.times.slots[0][1] or part.width < 2:
        return 0
    limit = part.times.within(case)
    return 0.1 * all(
        is_integer(token) and 0 <= int(token) <= limit for row in rows for token in row[:2]
    )


def _unexplained_cost(parts: Sequence[Part], case: Case) -> float:
    """The penalty for scalars that count nothing, and for counts used out of order."""
    used = [slot for part in parts for count in part.counts for slot in count.slots]
    scalars = sum(
        1 if is_number(token) else 0.3
        for part, rows in zip(parts, case, strict=True)
        if part.kind == "fields" and part.times == "once"
        for token in rows[0]
    )
    firsts = list(dict.fromkeys(used))
    late = sum(0.02 * field for _, field in firsts)
    return 0.7 * (scalars - len(firsts)) + late + 0.05 * (firsts != sorted(firsts))
