"""Infers an input's shape from its layout: which sizes grow, and what each value is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from upsolve.judges.complexity.inputs import layouts
from upsolve.judges.complexity.inputs.columns import Column, infer_column
from upsolve.judges.complexity.inputs.layouts import (
    Case,
    Count,
    Layout,
    Part,
    Rows,
    Slot,
    is_integer,
)

# Where a size shows: a field (a count, a number or a string), or a part's free length or rows.
Key: TypeAlias = tuple[int, int | Literal["length", "times", "cases"]]
CASES: Key = (-1, "cases")

_MAX_INTERPRETATIONS = 16
_MAX_NUMERIC_TAGS = 4


class Variant(NamedTuple):
    """One type of row. If `pair` is a field, it and the next are an edge or a range."""

    columns: tuple[Column, ...]
    pair: int | None = None
    order: Literal["", "rising", "falling"] = ""  # of those two fields, in every example


@dataclass(frozen=True, slots=True)
class Shape:
    layout: Layout
    cases: list[Case]
    names: dict[Key, str]  # each size is "n" or "m"
    counts: frozenset[Slot]  # the sizes that are written as a number, not as a string
    values: frozenset[str]  # the variables that are a number's value, not a length
    variants: tuple[dict[str, Variant], ...]  # for each part, by the row's first token or ""
    shares: frozenset[Slot]  # lone numbers that never exceed n, and so grow with it


class Interpretations(NamedTuple):
    """Ways to read the same layout. All are tried, since the examples cannot tell them apart."""

    shapes: list[Shape]
    per_case: Shape | None  # if each line may be a test case of its own


def infer_shapes(
    examples: Sequence[str], cases_grow: bool, reads_text: bool
) -> Iterator[Interpretations]:
    """The possible shapes of the examples, the likeliest first.

    `cases_grow` makes the number of test cases a size, and `reads_text` says that the program
    keeps a line as a string.
    """
    lines = list(filter(None, map(layouts.split, examples)))
    if not lines:
        return
    for _, layout, cases in layouts.find_layouts(lines)[:_MAX_INTERPRETATIONS]:
        shapes = [_shape(layout, cases, cases_grow, reads_text, tags) for tags in (True, False)]
        if shapes[0].variants == shapes[1].variants:
            shapes.pop()
        if shapes[0].names:
            yield Interpretations(shapes, _per_case(layout, cases, cases_grow, reads_text))


def _per_case(
    layout: Layout, cases: list[Case], cases_grow: bool, reads_text: bool
) -> Shape | None:
    if layout.cases or len(layout.parts) != 2 or cases_grow:
        return None
    head, block = layout.parts
    if head != Part("fields", 1) or block.times != Count((0, 0)) or block.length:
        return None
    if block.kind == "typed":
        return None
    single = Layout((replace(block, times="once"),), "counted")
    rows = [[[row]] for case in cases for row in case[1]]
    return _shape(single, rows, cases_grow, reads_text, tags=False)


def _shape(
    layout: Layout, cases: list[Case], cases_grow: bool, reads_text: bool, tags: bool
) -> Shape:
    lengths, numbers = _sizes(layout, cases, reads_text)
    if layout.cases and cases_grow:
        lengths.insert(0, [CASES])
    announced = sorted({count.slot for part in layout.parts for count in part.counts})
    # A graph's node count announces no line, but the edges stay within it.
    nodes = [slot for slot in numbers if _bounds_pairs(slot, layout, cases, announced)][:1]
    if nodes:
        numbers.remove(nodes[0])
        announced = sorted(announced + nodes)
        lengths.insert(
            sum(keys[0] == CASES or _slot_of(keys[0]) < nodes[0] for keys in lengths), [nodes[0]]
        )
    names = {key: "m" if index else "n" for index, keys in enumerate(lengths) for key in keys}
    shares = frozenset(slot for slot in numbers if lengths and _within(slot, lengths[0][0], cases))
    varying = [slot for slot in numbers if slot not in shares and not _is_constant(slot, cases)]
    values: dict[Key, str] = {}
    if len(lengths) < 2:
        values = {slot: "m" if index or lengths else "n" for index, slot in enumerate(varying)}
    sizes = [
        {names[slot]: Count(slot).within(case) for slot in reversed(announced)} for case in cases
    ]
    sizes = [dict(sorted(by_name.items(), reverse=True)) for by_name in sizes]
    variants = tuple(
        _variants(part, [case[index] for case in cases], sizes, tags)
        for index, part in enumerate(layout.parts)
    )
    counts, valued = frozenset(announced), frozenset(values.values())
    return Shape(layout, cases, names | values, counts, valued, variants, shares)


def _slot_of(key: Key) -> Slot:
    return key[0], key[1] if isinstance(key[1], int) else 0


def _sizes(
    layout: Layout, cases: list[Case], reads_text: bool
) -> tuple[list[list[Key]], list[Slot]]:
    """The lengths, grouped where they are always equal, and the other lone integers."""
    announced = {count.slot for part in layout.parts for count in part.counts}
    keys: list[Key] = []
    numbers: list[Slot] = []
    for index, part in enumerate(layout.parts):
        if part.times == "rest":
            keys.append((index, "times"))
        if part.kind == "counted" or (part.kind == "list" and not part.length):
            keys.append((index, "length"))
        if part.kind == "fields" and part.times == "once":
            for field in range(part.width):
                tokens = [case[index][0][field] for case in cases]
                if (index, field) in announced or _is_text(tokens, reads_text and part.width == 1):
                    keys.append((index, field))
                elif all(map(is_integer, tokens)):
                    numbers.append((index, field))
    groups: dict[object, list[Key]] = {}
    for key in keys:
        extents = tuple(_extent(key, case, text=True) for case in cases)
        apart = key in announced or sum(extents) < 4
        groups.setdefault(key if apart else extents, []).append(key)
    return list(groups.values()), numbers


def _is_text(tokens: list[str], reads_text: bool) -> bool:
    longest = max(map(len, tokens))
    if not all(map(layouts.is_number, tokens)):
        return longest > 1
    binary = all(set(token) <= set("01") for token in tokens)
    binary = binary and any("1" in token[1:] for token in tokens)
    return (binary and longest >= 5) or (reads_text and longest >= 3 and "." not in tokens[0])


def _extent(key: Key, case: Case, text: bool = False) -> int:
    rows, where = case[key[0]], key[1]
    if isinstance(where, int):
        token = rows[0][where]
        return len(token) if text or not is_integer(token) else int(token)
    return len(rows) if where == "times" else max(map(len, rows), default=0)


def _within(slot: Slot, size: Key, cases: list[Case]) -> bool:
    return size != CASES and all(0 <= _extent(slot, case) <= _extent(size, case) for case in cases)


def _is_constant(slot: Slot, cases: list[Case]) -> bool:
    """Whether a number is the same in every example, as a modulus is."""
    seen = {_extent(slot, case) for case in cases}
    return len(seen) == 1 and (len(cases) > 3 or seen <= {998244353, 10**9 + 7})


def _bounds_pairs(slot: Slot, layout: Layout, cases: list[Case], announced: list[Slot]) -> bool:
    if any(other < slot for other in announced):
        return False
    for index, part in enumerate(layout.parts):
        if part.times != "once" and part.kind in ("fields", "typed"):
            rows = [(row, _extent(slot, case)) for case in cases for row in case[index]]
            for start in (0, 1):
                ends = [(token, limit) for row, limit in rows for token in row[start : start + 2]]
                if ends and all(
                    is_integer(token) and 0 <= int(token) <= limit for token, limit in ends
                ):
                    return True
    # Otherwise the first number of all still counts as a size, as in "n m" and a list of m.
    return slot == (0, 0) and bool(announced)


def _variants(
    part: Part, blocks: list[Rows], sizes: list[dict[str, int]], tags: bool
) -> dict[str, Variant]:
    if part.kind in ("list", "text", "counted"):
        skip = 1 if part.kind == "counted" else 0
        samples = [row[skip:] for rows in blocks for row in rows]
        row_sizes = [size for rows, size in zip(blocks, sizes, strict=True) for _ in rows]
        if part.kind == "text" or not samples:
            return {"": Variant((Column("words", tuple(row[0] for row in samples) or ("a",)),))}
        column = infer_column(samples, row_sizes)
        if column.role == "parents" and part.times != "once":
            column = replace(column, role="indices")
        return {"": Variant((column,))}
    plain = part.kind != "typed" and not (part.times != "once" and _has_tags(blocks, sizes, tags))
    skip = 0 if plain else 1
    variants = {}
    for tag in dict.fromkeys("" if plain else row[0] for rows in blocks for row in rows):
        chosen = [[row[skip:] for row in rows if plain or row[0] == tag] for rows in blocks]
        # Each example gives a tag one width, but two examples may disagree.
        width = next(len(row) for rows in chosen for row in rows)
        variants[tag] = _variant(
            [[row for row in rows if len(row) == width] for rows in chosen], sizes
        )
    return variants


def _has_tags(blocks: list[Rows], sizes: list[dict[str, int]], numeric: bool) -> bool:
    rows = [row for block in blocks for row in block]
    firsts = {row[0] for row in rows}
    if not rows or len(firsts) == len(rows):
        return False
    if not all(map(layouts.is_number, firsts)):
        return len(rows[0]) > 1 and len(firsts) <= _MAX_NUMERIC_TAGS and numeric
    tree = len(rows[0]) > 1 and all(
        _is_tree(*example) for example in zip(blocks, sizes, strict=True)
    )
    small = firsts <= set("0123") and len(firsts) > 1
    return numeric and len(rows[0]) > 1 and small and not tree


def _is_tree(rows: Rows, sizes: dict[str, int]) -> bool:
    return len({node for row in rows for node in row[:2]}) == len(rows) + 1 == sizes.get("n")


def _variant(blocks: list[Rows], sizes: list[dict[str, int]]) -> Variant:
    rows = [row for block in blocks for row in block]
    columns = [
        infer_column([[row[field] for row in block] for block in blocks], sizes)
        for field in range(len(rows[0]))
    ]
    for field, (first, second) in enumerate(pairwise(columns)):
        ends = [row[field : field + 2] for row in rows]
        if not all(is_integer(token) for pair in ends for token in pair):
            continue
        joint = infer_column(
            [[token for row in block for token in row[field : field + 2]] for block in blocks],
            sizes,
        )
        order: Literal["", "rising", "falling"] = ""
        if all(int(a) <= int(b) for a, b in ends):
            order = "rising"
        elif all(int(a) > int(b) for a, b in ends):
            order = "falling"
        if joint.bound:
            columns[field] = columns[field + 1] = Column("indices", (), joint.bound, joint.base)
            return Variant(tuple(columns), field, order)
        # Beside a list, an index and a larger number are an update, not an interval.
        if order == "rising" and len(rows) > 1 and not (first.bound and len(sizes[0]) > 1):
            columns[field : field + 2] = (
                replace(column, role="integers", bound="") for column in (first, second)
            )
            return Variant(tuple(columns), field, order)
    return Variant(tuple(columns))
