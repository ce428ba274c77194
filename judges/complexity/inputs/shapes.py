"""Infers an input's shape from its layout: which sizes grow, and what each value is."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from upsolve.judges.complexity.inputs.layouts import Case, Count, Layout, Match, Part, Slot
from upsolve.judges.complexity.inputs.lines import is_integer, is_number
from upsolve.judges.complexity.inputs.records import ExampleRows, RowType, infer_row_types

# Where a size is found: a part's index, and then a field of it, its rows' length or their number.
SizeKey: TypeAlias = tuple[int, int | Literal["length", "times", "cases"]]
CASES: SizeKey = (-1, "cases")


@dataclass(frozen=True, slots=True)
class Assumptions:
    """Choices that the examples' text leaves open, as settled by probes and the statement."""

    cases_grow: bool = False  # the number of test cases is a size
    digit_strings: Collection[Slot] = ()  # fields of digits that are strings, not numbers
    commands: Collection[int] = ()  # parts whose rows have one width, but begin with a tag
    unequal: bool = False  # lengths may differ, although they are equal in the examples
    capacities: Collection[Slot] = ()  # scalars that may exceed n, although none does in an example


@dataclass(frozen=True, slots=True)
class Shape:
    """All that is needed to generate an input of any size."""

    layout: Layout
    cases: list[Case]  # the parsed examples
    size_names: dict[SizeKey, str]  # each size is "n" or "m"
    count_slots: frozenset[Slot]  # the scalars that count rows, items or a graph's nodes
    value_sizes: frozenset[str]  # which of "n" and "m" are a number's value, not a length
    row_types: tuple[dict[str, RowType], ...]  # for each part, by the row's tag or ""
    free_numbers: tuple[Slot, ...]  # the integer scalars that count nothing
    bounded_by_n: tuple[Slot, ...]  # the free numbers that never exceed n, and so grow with it
    node_names: frozenset[Slot]  # the scalars that are the name of a graph's node
    pinned: Mapping[Slot, str] = field(default_factory=dict)  # free numbers set to a value or "n"


def per_case(match: Match) -> Match | None:
    """A count and a block of lines, reinterpreted as test cases of one line each."""
    layout = match.layout
    if layout.cases or len(layout.parts) != 2:
        return None
    head, block = layout.parts
    if head != Part("fields", 1) or block.times != Count("a", ((0, 0),)) or block.length:
        return None
    if block.kind == "typed" or block.height > 1:
        return None
    rows = [[[row]] for case in match.cases for row in case[1]]
    return Match(Layout((replace(block, times="once"),), "counted"), rows)


def infer_shape(match: Match, assumptions: Assumptions) -> Shape:
    layout, cases = match
    named_nodes = _named_nodes(match)
    lengths, numbers = _sizes(match, assumptions, named_nodes)
    count_slots = layout.count_slots
    # A graph's node count is a size although it counts no lines: it bounds the edges' ends.
    for slot in [slot for slot in numbers if _counts_nodes(slot, match)][:1]:
        numbers.remove(slot)
        count_slots = sorted([*count_slots, slot])
        equal = [keys for keys in lengths if _always_equal(keys[0], slot, match)]
        if equal and equal[0][0] not in count_slots:
            equal[0].append(slot)
        else:
            lengths.insert(sum(_slot_of(keys[0]) < slot for keys in lengths), [slot])
    if layout.cases and (assumptions.cases_grow or not (lengths or numbers)):
        lengths.insert(0, [CASES])
    names = {key: "m" if index else "n" for index, keys in enumerate(lengths) for key in keys}
    bounded_by_n = tuple(
        slot
        for slot in numbers
        if lengths and slot not in assumptions.capacities
        if _is_bounded_by(slot, lengths[0][0], match, text=lengths[0][0] not in count_slots)
    )
    varying = [
        slot for slot in numbers if slot not in bounded_by_n and not _is_constant(slot, match)
    ]
    values: dict[SizeKey, str] = {}
    if len(lengths) < 2:
        values = {slot: "m" if index or lengths else "n" for index, slot in enumerate(varying)}
    names |= values
    firsts = {name: key for key, name in reversed(names.items()) if key != CASES}
    sizes = [
        {
            name: _size_at(key, case, layout, text=key not in (*count_slots, *values))
            for name, key in sorted(firsts.items(), reverse=True)
        }
        for case in cases
    ]
    row_types = tuple(
        infer_row_types(
            part,
            ExampleRows([case[index] for case in cases], sizes, set(values.values())),
            index in assumptions.commands,
            [position for owner, position in assumptions.digit_strings if owner == index],
        )
        for index, part in enumerate(layout.parts)
    )
    return Shape(
        layout,
        cases,
        names,
        frozenset(count_slots),
        frozenset(values.values()),
        row_types,
        tuple(numbers),
        bounded_by_n,
        named_nodes,
    )


def _slot_of(key: SizeKey) -> Slot:
    return key[0], key[1] if isinstance(key[1], int) else 0


def scalar_slots(layout: Layout) -> list[Slot]:
    return [
        (index, position)
        for index, part in enumerate(layout.parts)
        if part.kind == "fields" and part.times == "once"
        for position in range(part.width)
    ]


def _named_nodes(match: Match) -> frozenset[Slot]:
    def is_node(slot: Slot, case: Case) -> bool:
        word = case[slot[0]][0][slot[1]]
        blocks = zip(match.layout.parts, case, strict=True)
        pairs = [row for part, rows in blocks for row in rows if part.times != "once"]
        return not is_number(word) and any(word in row[:2] for row in pairs if len(row) > 1)

    return frozenset(
        slot
        for slot in scalar_slots(match.layout)
        if all(is_node(slot, case) for case in match.cases)
    )


def _sizes(
    match: Match, assumptions: Assumptions, named_nodes: Collection[Slot]
) -> tuple[list[list[SizeKey]], list[Slot]]:
    """The lengths, grouped where they are always equal, and the free numbers."""
    layout, cases = match
    count_slots = layout.count_slots
    whole = [token for rows in cases[0] for row in rows for token in row]
    only_letters = len(whole) <= 2 and all(len(token) == 1 and token.isalpha() for token in whole)
    keys: list[SizeKey] = []
    numbers: list[Slot] = []
    for index, part in enumerate(layout.parts):
        if part.times == "rest":
            keys.append((index, "times"))
        if part.kind in ("counted", "list", "text", "tree") and not part.length:
            keys.append((index, "length"))
        for slot in (slot for slot in scalar_slots(layout) if slot[0] == index):
            tokens = [case[index][0][slot[1]] for case in cases]
            quoted = any(cases[0][index][0].notation.quoted)
            # One letter is a choice, unless there is nothing else to grow.
            is_text = _is_text(tokens, quoted) or only_letters
            if slot in count_slots or slot in assumptions.digit_strings or is_text:
                keys += [slot] * (slot not in named_nodes)
            elif all(map(is_integer, tokens)) and not quoted:
                numbers.append(slot)
    groups: dict[object, list[SizeKey]] = {}
    for key in keys:
        extents = tuple(_size_at(key, case, layout, text=True) for case in cases)
        part = layout.parts[key[0]]
        grid_side = part.nested and part.kind in ("list", "text") and key[1] == "length"
        apart = key in count_slots or sum(extents) < 3 or grid_side or assumptions.unequal
        group: object = key if apart else extents
        if grid_side and part.square:
            group = next(found for found, members in groups.items() if (key[0], "times") in members)
        groups.setdefault(group, []).append(key)
    return list(groups.values()), numbers


def _is_text(tokens: list[str], quoted: bool) -> bool:
    longest = max(map(len, tokens))
    if quoted or not all(map(is_number, tokens)):
        is_long = longest > 1 or (quoted and "".join(tokens).isdecimal())
        return is_long and (quoted or not set(tokens) <= {"true", "false", "null"})
    binary = all(set(token) <= set("01") for token in tokens)
    return binary and longest >= 5 and any("1" in token[1:] for token in tokens)


def _size_at(key: SizeKey, case: Case, layout: Layout, text: bool = False) -> int:
    """The size at `key` in one case. With `text`, a number's size is its count of digits."""
    rows, where, part = case[key[0]], key[1], layout.parts[key[0]]
    if isinstance(where, int):
        token = rows[0][where]
        return len(token) if text or not is_integer(token) else int(token)
    if where == "times":
        return len(rows) + part.spanning
    longest = max((len(row[0] if part.kind == "text" else row) for row in rows), default=0)
    return longest - (part.width + 1) * (part.kind == "counted")


def _always_equal(key: SizeKey, slot: Slot, match: Match) -> bool:
    layout = match.layout
    return layout.parts[key[0]].kind != "fields" and all(
        _size_at(key, case, layout) == _size_at(slot, case, layout) for case in match.cases
    )


def _is_bounded_by(slot: Slot, size: SizeKey, match: Match, text: bool) -> bool:
    """Whether a scalar lies between 0 and `size` in every example."""
    layout = match.layout
    if size == CASES:
        return False
    pairs = [
        (_size_at(slot, case, layout), _size_at(size, case, layout, text)) for case in match.cases
    ]
    return all(0 <= value <= most for value, most in pairs) and any(most > 1 for _, most in pairs)


def _is_constant(slot: Slot, match: Match) -> bool:
    """Whether a number is the same in every example, as a modulus is."""
    seen = {_size_at(slot, case, match.layout) for case in match.cases}
    return len(seen) == 1 and (len(match.cases) > 3 or seen <= {998244353, 10**9 + 7})


def _counts_nodes(slot: Slot, match: Match) -> bool:
    layout, count_slots = match.layout, match.layout.count_slots
    if slot[0] > 1 or any(other < slot for other in count_slots):
        return False
    if any(part.spanning or part.kind != "fields" for part in layout.parts[: slot[0]]):
        return False
    # The first number of all counts as a size in any case, as in "n m" and a list of m.
    return _bounds_pairs(slot, match) or (slot == (0, 0) and bool(count_slots))


def _bounds_pairs(slot: Slot, match: Match) -> bool:
    """Whether two neighbouring fields of some part never exceed this scalar."""
    for index, part in enumerate(match.layout.parts):
        if part.times != "once" and part.kind in ("fields", "typed") and part.width != 1:
            for start in (0, 1):
                ends = [
                    (token, _size_at(slot, case, match.layout))
                    for case in match.cases
                    for row in case[index]
                    for token in row[start : start + 2]
                    if part.kind == "typed" or start + 2 <= part.width
                ]
                if ends and all(is_integer(end) and 0 <= int(end) <= most for end, most in ends):
                    return True
    return False
