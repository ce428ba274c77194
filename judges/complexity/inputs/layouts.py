"""How an input is laid out: which lines repeat, and which numbers say how often."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from upsolve.judges.complexity.inputs.lines import Line, is_integer, merged

Slot: TypeAlias = tuple[int, int]  # the index of a part, and of a field in its line
Case: TypeAlias = list[list[Line]]  # the rows of each part
Kind: TypeAlias = Literal[
    "fields",  # a fixed number of tokens
    "list",  # any number of tokens
    "text",  # one token of any length
    "counted",  # a list after its own length
    "typed",  # the first token is a tag, which decides the other fields
    "tree",  # a binary tree, level by level
    "fixed",  # copied from the example, as an end mark is
]

_MAX_TYPES = 6
_MAX_EXPONENT = 30


class Count(NamedTuple):
    """A formula of one or two numbers of the input, such as `a-1` or `a*b`."""

    formula: str
    slots: tuple[Slot, ...]

    def of(self, value: Callable[[Slot], int]) -> int:
        return FORMULAS[self.formula].apply(*map(value, self.slots))

    def within(self, case: Case) -> int:
        return self.of(lambda slot: int(case[slot[0]][0][slot[1]]))


class Formula(NamedTuple):
    apply: Callable[..., int]
    cost: float  # how unusual it is


FORMULAS = {
    "a": Formula(lambda a: a, 0),
    "a-1": Formula(lambda a: a - 1, 0.5),
    "a+1": Formula(lambda a: a + 1, 1.1),
    "2a": Formula(lambda a: 2 * a, 1.1),
    "a+b": Formula(lambda a, b: a + b, 1.3),
    "a*b": Formula(lambda a, b: a * b, 1.3),
    "2a-1": Formula(lambda a: 2 * a - 1, 1.9),
    "3a": Formula(lambda a: 3 * a, 1.9),
    "a-2": Formula(lambda a: a - 2, 1.9),
    "a^2": Formula(lambda a: a * a, 1.9),
    "2^a": Formula(lambda a: 1 << min(max(a, 0), _MAX_EXPONENT), 2),
    "a(a-1)/2": Formula(lambda a: a * (a - 1) // 2, 2.2),
}


@dataclass(frozen=True, slots=True)
class Part:
    """One row, or a block of rows of the same kind."""

    kind: Kind
    width: int = 0  # of "fields", or the fields before the length of a "counted" list
    length: Count | None = None  # of a "list" or "text"
    times: Count | Literal["once", "rest"] = "once"  # the number of rows; "rest" is all that remain
    height: int = 1  # the lines of one row
    length_step: int = (
        0  # in a triangle, what each row adds to the length; the longest has `length`
    )
    nested: bool = False  # its rows are the items of one JSON list
    square: bool = False  # an uncounted grid with as many columns as rows
    spanning: bool = False  # its uncounted rows are a tree's edges, one fewer than the size

    @property
    def counts(self) -> list[Count]:
        return [count for count in (self.times, self.length) if isinstance(count, Count)]

    def lengths(self, length: int, times: int) -> list[int]:
        first = length - (times - 1) * (self.length_step > 0)
        return [first + row * self.length_step for row in range(times)]


@dataclass(frozen=True, slots=True)
class Layout:
    parts: tuple[Part, ...]
    # "counted": the first line gives the number of cases. "ended": a line of zeros follows them.
    # "open": they go on to the end of the input. "": there are no test cases.
    cases: Literal["", "counted", "ended", "open"] = ""

    @property
    def count_slots(self) -> list[Slot]:
        """The numbers that give a later part's length or number of rows."""
        return sorted({s for part in self.parts for count in part.counts for s in count.slots})


class Match(NamedTuple):
    """A layout, and the examples as parsed by it."""

    layout: Layout
    cases: list[Case]  # of every example


def read(layout: Layout, lines: Sequence[Line]) -> list[Case] | None:
    """An example's cases, or None if it does not have this layout."""
    if any(part.nested for part in layout.parts):
        return None  # those are read as JSON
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
    while position < end and (len(cases) < wanted or layout.cases in ("ended", "open")):
        case: Case = []
        for part in layout.parts:
            if (rows := read_part(part, case, lines, position)) is None:
                return None
            case.append(rows)
            position += len(rows) * part.height
        cases.append(case)
    complete = len(cases) == wanted or layout.cases in ("ended", "open")
    return cases if position == end and complete else None


def read_part(part: Part, case: Case, lines: Sequence[Line], position: int) -> list[Line] | None:
    left = len(lines) - position
    try:
        length = part.length.within(case) if part.length else None
        times = 1 if part.times == "once" else left
        if isinstance(part.times, Count):
            times = part.times.within(case)
    except ValueError:
        return None
    if length == 0 and part.times == "once":
        return []  # an empty list leaves no line
    if part.times == "rest" and left > 2 and _is_end_mark(lines[-1], lines[-2]):
        times -= 1
    if not 0 <= times * part.height <= left:
        return None
    rows = list(lines[position : position + times * part.height])
    if part.height > 1:
        rows = [merged(rows[at : at + part.height]) for at in range(0, len(rows), part.height)]
        if len({row.notation for row in rows}) > 1:
            return None
    match part.kind:
        case "fields":
            fits = all(len(row) == part.width for row in rows)
        case "list":
            fits = length is None or list(map(len, rows)) == part.lengths(length, times)
        case "text":
            fits = all(len(row) == 1 and len(row[0]) == length for row in rows)
        case "counted":
            skip = part.width + 1
            fits = all(row[part.width : skip] == [str(len(row) - skip)] for row in rows)
        case "typed":
            types = {(row[0], len(row)) for row in rows}
            fits = len(types) == len({row[0] for row in rows}) <= _MAX_TYPES
        case _:
            fits = position > 0 and _is_end_mark(rows[0], lines[position - 1])
    return rows if fits else None


def _is_end_mark(row: Line, before: Line) -> bool:
    return row != before and (set(row) in ({"0"}, {"-1"}) or row[0].lower() in ("end", "#", "exit"))
