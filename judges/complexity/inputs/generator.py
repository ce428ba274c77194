"""Generates an input of a given shape, family and sizes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from upsolve.judges.complexity.inputs.columns import Column, Family, ValueGenerator, node_name
from upsolve.judges.complexity.inputs.grids import grid, keep_symmetry
from upsolve.judges.complexity.inputs.layouts import Count, Part, Slot
from upsolve.judges.complexity.inputs.lines import Line
from upsolve.judges.complexity.inputs.records import RowType
from upsolve.judges.complexity.inputs.shapes import CASES, Shape

Rows: TypeAlias = list[list[str]]

FIXED_CASES = 2
_MAX_CELLS = 300_000


class TooLarge(Exception):
    """The input would take longer to write than the run is worth."""


def write(shape: Shape, family: Family, sizes: Mapping[str, int]) -> str:
    layout = shape.layout
    cases = sizes[shape.size_names[CASES]] if CASES in shape.size_names else FIXED_CASES
    writer = _Writer(shape, ValueGenerator(family, sizes))
    lines = [str(cases)] if layout.cases == "counted" else []
    for number in range(cases if layout.cases else 1):
        for index, part in enumerate(layout.parts):
            case = shape.cases[min(number, len(shape.cases) - 1)]
            seen = (*case[index], *(row for case in shape.cases for row in case[index]))
            lines += _lines(part, writer.rows(index, part), [row for row in seen if row][:2])
    if layout.cases == "ended":
        lines.append(" ".join("0" * layout.parts[0].width))
    return "\n".join(lines) + "\n"


def _lines(part: Part, rows: Rows, examples: Sequence[Line]) -> Iterator[str]:
    """The rows, written as the examples' first rows are."""
    first, second = examples[0] if examples else Line(), examples[-1] if examples else Line()
    texts = map(first.notation.write, rows)
    if part.nested:
        yield f"[{first.notation.between.join(texts)}]"
        return
    for position, text in enumerate(texts):
        yield "\n" * (second if position else first).after_blank + text


class _Writer:
    def __init__(self, shape: Shape, generator: ValueGenerator) -> None:
        self._shape, self._generator, self._family = shape, generator, generator.family
        self._size = {key: generator.sizes[name] for key, name in shape.size_names.items()}
        self._cells = 0

    def _count(self, count: Count) -> int:
        return max(0, count.of(self._size.__getitem__))

    def rows(self, index: int, part: Part) -> Rows:
        seen = [list(map(list, case[index])) for case in self._shape.cases if case[index]]
        times = self._size.get((index, "times"), 1) - part.spanning
        if isinstance(part.times, Count):
            times = self._count(part.times)
        length = self._count(part.length) if part.length else self._size.get((index, "length"), 1)
        self._cells += times * length
        if self._cells > _MAX_CELLS:
            raise TooLarge
        if part.kind == "fixed":
            return seen[0]
        if part.kind == "fields" and part.times == "once":
            return [list(self._header(index, seen[0][0]))]
        row_types, generator = self._shape.row_types[index], self._generator
        if part.kind in ("fields", "typed"):
            return self._records(row_types, [row[0] for rows in seen for row in rows], times)
        if part.kind == "tree":
            return [generator.binary_tree(length)]
        *fields, column = row_types[""].columns
        if part.kind == "text":
            if part.times == "once":
                return [[generator.text(column, length)]]
            grids = [[list(row[0]) for row in rows] for rows in seen]
            return [["".join(row)] for row in grid(generator, grids, times, length)]
        is_table = part.times != "once" and part.kind == "list" and not part.length_step
        is_table = is_table and all(len(set(map(len, rows))) == 1 and rows[0] for rows in seen)
        if is_table and (column.role == "choices" or self._family == "example"):
            return grid(generator, seen, times, length)
        rows = [generator.values(column, each) for each in part.lengths(length, times)]
        if part.kind == "counted":
            heads = self._fields(RowType(tuple(fields)), times)
            return [[*head, str(length), *row] for head, row in zip(heads, rows, strict=True)]
        return keep_symmetry(rows, seen) if is_table and times == length else rows

    def _header(self, index: int, example: list[str]) -> Iterator[str]:
        shape, n = self._shape, self._generator.sizes["n"]
        values = [
            slot for slot in shape.free_numbers if shape.size_names.get(slot) in shape.value_sizes
        ]
        for field, token in enumerate(example):
            slot = index, field
            if slot in shape.pinned:
                yield str(n) if shape.pinned[slot] == "n" else shape.pinned[slot]
            elif slot in shape.node_names:
                yield node_name(0 if self._family in ("descending", "equal") else n - 1)
            elif slot in shape.bounded_by_n:
                yield str(self._bounded_number(slot))
            elif slot not in shape.size_names:
                yield token
            elif shape.size_names[slot] in shape.value_sizes:
                yield str(self._value(slot, values))
            elif slot in shape.count_slots:
                yield str(self._size[slot])
            else:
                yield self._text(slot)

    def _value(self, slot: Slot, scalars: list[Slot]) -> int:
        shape, size = self._shape, self._size[slot]
        if len(shape.value_sizes) < len(set(shape.size_names.values())):
            return size  # a capacity, which bounds other values
        if self._family != "example":
            return _worst_case_number(size, self._family, min(2, scalars.index(slot)))
        seen = {(index, at): int(shape.cases[0][index][0][at]) for index, at in scalars}
        return size * seen[slot] // max(1, *map(abs, seen.values())) or seen[slot]

    def _text(self, slot: Slot) -> str:
        shape, size = self._shape, self._size[slot]
        texts = {
            (index, field): tuple(case[index][0][field] for case in shape.cases)
            for (index, field), name in shape.size_names.items()
            if isinstance(field, int) and (index, field) not in shape.count_slots
            if name not in shape.value_sizes
        }
        own = texts[slot]
        if self._family == "equal":  # a search is slowest if a shorter pattern matches everywhere
            others = [text for text in texts.values() if set("".join(text)) & set("".join(own))]
            if any(
                all(len(a) < len(b) for a, b in zip(own, other, strict=True)) for other in others
            ):
                size = max(1, size // 2)
            own = sum(others, ())
        return self._generator.text(Column("words", own), size)

    def _bounded_number(self, slot: Slot) -> int:
        """A number that stays within n: a window, a rank, or a node to start from."""
        shape, size = self._shape, self._generator.sizes["n"]
        seen = {(index, at): int(shape.cases[0][index][0][at]) for index, at in shape.bounded_by_n}
        if self._family == "example" or (seen[slot] <= 1 and len(seen) > 1):
            return min(seen[slot], size - 1)
        ranks = sorted(set(seen.values()))
        if self._family == "descending" and len(seen) > 1 and seen[slot] == ranks[-1]:
            return size - 1
        return max(1, size * (ranks.index(seen[slot]) + 1) // (len(ranks) + 1))

    def _records(self, row_types: dict[str, RowType], firsts: list[str], times: int) -> Rows:
        if "" in row_types:
            return self._fields(row_types[""], times)
        if self._family in ("ascending", "descending"):  # insertions first, then queries, removals
            tags = [
                list(row_types)[position * len(row_types) // times] for position in range(times)
            ]
        else:  # the examples' order of commands is known to be valid
            tags = [firsts[position % len(firsts)] for position in range(times)]
        rows = {tag: iter(self._fields(row_types[tag], n)) for tag, n in Counter(tags).items()}
        return [[tag, *next(rows[tag])] for tag in tags]

    def _fields(self, row_type: RowType, times: int) -> Rows:
        columns, start, generator = row_type.columns, row_type.pair, self._generator
        first = None if start is None else columns[start]
        edges = start is not None and columns[start].bound not in ("", *self._shape.value_sizes)
        generated = [
            [""] * times if edges and column is first else generator.values(column, times)
            for column in columns
        ]
        rows = [[values[row] for values in generated] for row in range(times)]
        if start is None or first is None:
            return rows
        if edges:
            spell = node_name if first.role == "names" else str
            pairs = generator.pairs(generator.sizes[first.bound], times, bool(row_type.order))
            for row, pair in zip(rows, pairs, strict=True):
                ends = pair[::-1] if row_type.order == "falling" else pair
                row[start : start + 2] = (spell(node + first.base) for node in ends)
        else:
            for row in rows:
                low, high = sorted(map(int, row[start : start + 2]))
                row[start : start + 2] = str(low), str(max(high, low + (not first.bound)))
        return rows


def _worst_case_number(size: int, family: Family, earlier: int) -> int:
    """A costly number near `size`, which differs from the `earlier` numbers before it."""
    if family == "random":  # primes, for divisors
        return next(
            (candidate for candidate in range(size >> earlier, 2, -1) if _is_prime(candidate)), 2
        )
    if family == "descending":  # in the golden ratio, for Euclid
        return max(1, round(size * ((5**0.5 - 1) / 2) ** earlier))
    if family == "ascending":  # all ones in binary, and a later number is the larger
        return (size << earlier) - 1
    return size


def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, int(number**0.5) + 1))
