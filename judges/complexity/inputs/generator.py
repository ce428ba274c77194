"""Generates an input of a given shape, family and sizes."""

from collections import Counter
from collections.abc import Iterator, Mapping

from upsolve.judges.complexity.inputs.columns import Column, Family, ValueGenerator
from upsolve.judges.complexity.inputs.layouts import Count, Part, Rows, Slot, joined
from upsolve.judges.complexity.inputs.shapes import CASES, Shape, Variant

FIXED_CASES = 2
_MAX_CELLS = 600_000


class TooLarge(Exception):
    """The input would take longer to write than the run is worth."""


def write(shape: Shape, family: Family, sizes: Mapping[str, int]) -> str:
    layout = shape.layout
    cases = sizes[shape.names[CASES]] if CASES in shape.names else FIXED_CASES
    writer = _Writer(shape, ValueGenerator(family, sizes))
    lines = [str(cases)] if layout.cases == "counted" else []
    for _ in range(cases if layout.cases else 1):
        for index, part in enumerate(layout.parts):
            example = next((row for case in shape.cases for row in case[index]), [])
            lines += (joined(row, example) for row in writer.rows(index, part))
    if layout.cases == "ended":
        lines.append(" ".join("0" * layout.parts[0].width))
    return "\n".join(lines) + "\n"


class _Writer:
    def __init__(self, shape: Shape, generator: ValueGenerator) -> None:
        self._shape, self._generator, self._family = shape, generator, generator.family
        self._size = {key: generator.sizes[name] for key, name in shape.names.items()}
        self._cells = 0

    def _count(self, count: Count) -> int:
        return count.of(self._size[count.slot])

    def rows(self, index: int, part: Part) -> Rows:
        seen = [case[index] for case in self._shape.cases if case[index]]
        times = self._size.get((index, "times"), 1)
        if isinstance(part.times, Count):
            times = self._count(part.times)
        length = self._count(part.length) if part.length else self._size.get((index, "length"), 1)
        self._cells += times * length
        if self._cells > _MAX_CELLS:
            raise TooLarge
        if part.kind == "end":
            return seen[0]
        if part.kind == "fields" and part.times == "once":
            return [list(self._header(index, seen[0][0]))]
        variants = self._shape.variants[index]
        if part.kind in ("fields", "typed"):
            return self._records(variants, [row[0] for rows in seen for row in rows], times)
        [column] = variants[""].columns
        if part.kind == "text":
            if part.times == "once":
                return [[self._generator.text(column, length)]]
            grids = [[list(row[0]) for row in rows] for rows in seen]
            return [["".join(row)] for row in self._grid(grids, times, length)]
        if part.times != "once" and part.length and column.role == "choices":
            rows = self._grid(seen, times, length)
        else:
            rows = [self._generator.values(column, length) for _ in range(times)]
        if part.kind == "counted":
            return [[str(length), *row] for row in rows]
        return _keep_symmetry(rows, seen) if part.times == part.length else rows

    def _header(self, index: int, example: list[str]) -> Iterator[str]:
        shape = self._shape
        values = [key for key, name in shape.names.items() if name in shape.values]
        for field, token in enumerate(example):
            slot = index, field
            if slot in shape.shares:
                yield str(self._share(slot))
            elif slot not in shape.names:
                yield token
            elif shape.names[slot] in shape.values:
                earlier = min(2, values.index(slot))
                yield str(_value(self._size[slot], self._family, earlier))
            elif slot in shape.counts:
                yield str(self._size[slot])
            else:
                yield self._text(slot)

    def _text(self, slot: Slot) -> str:
        shape, size = self._shape, self._size[slot]
        texts = {
            (index, field): tuple(case[index][0][field] for case in shape.cases)
            for (index, field), name in shape.names.items()
            if isinstance(field, int) and (index, field) not in shape.counts
            if name not in shape.values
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

    def _share(self, slot: Slot) -> int:
        """A number that stays within n: a window, a rank, or a node to start from."""
        size, seen = self._generator.sizes["n"], int(self._shape.cases[0][slot[0]][0][slot[1]])
        if self._family == "example" or (seen <= 1 and len(self._shape.shares) > 1):
            return min(seen, size)
        if self._family == "descending" and len(self._shape.shares) > 1:
            return size
        return max(1, size // 2)

    def _records(self, variants: dict[str, Variant], firsts: list[str], times: int) -> Rows:
        if "" in variants:
            return self._fields(variants[""], times)
        if self._family in ("ascending", "descending"):  # insertions first, then queries, removals
            tags = [list(variants)[position * len(variants) // times] for position in range(times)]
        else:  # the examples' own order is known to be allowed
            tags = [firsts[position % len(firsts)] for position in range(times)]
        rows = {tag: iter(self._fields(variants[tag], n)) for tag, n in Counter(tags).items()}
        return [[tag, *next(rows[tag])] for tag in tags]

    def _fields(self, variant: Variant, times: int) -> Rows:
        columns, start = variant.columns, variant.pair
        generated = [
            self._generator.values(column, times) if column.seen else [""] * times
            for column in columns
        ]
        rows = [[values[row] for values in generated] for row in range(times)]
        if start is None:
            return rows
        if bound := columns[start].bound:
            pairs = self._generator.pairs(self._generator.sizes[bound], times, bool(variant.order))
            for row, pair in zip(rows, pairs, strict=True):
                ends = pair[::-1] if variant.order == "falling" else pair
                row[start : start + 2] = (str(node + columns[start].base) for node in ends)
        else:
            for row in rows:
                low, high = sorted(map(int, row[start : start + 2]))
                row[start : start + 2] = str(low), str(max(high, low + 1))
        return rows

    def _grid(self, examples: list[Rows], height: int, width: int) -> Rows:
        """A grid that keeps what all examples share: markers that occur once, and an outer wall."""
        cell_counts = [Counter(cell for row in rows for cell in row) for rows in examples]
        markers = [
            cell for cell in cell_counts[0] if all(counts[cell] == 1 for counts in cell_counts)
        ]
        if len(cell_counts[0]) > 6 or len(markers) == len(cell_counts[0]):
            markers = []
        markers = [cell for cell in markers if cell not in "#.01"]
        border = {cell for rows in examples for row in rows for cell in (row[0], row[-1])}
        border |= {cell for rows in examples for cell in rows[0] + rows[-1]}
        wall = border.pop() if border == {"#"} and min(height, width) > 3 else ""
        cells = [cell for rows in examples for row in rows for cell in row if cell not in markers]
        kinds = [cell for cell, _ in Counter(cells).most_common()]
        rng = self._generator.rng()
        if self._family == "example":
            tile = [[kinds[0] if cell in markers else cell for cell in row] for row in examples[0]]
            rows = [(tile[position % len(tile)] * width)[:width] for position in range(height)]
        elif self._family == "random":
            rows = [rng.choices(cells, k=width) for _ in range(height)]
        elif self._family == "descending":  # a chessboard
            rows = [(kinds[:2] * (width + 1))[position % 2 :][:width] for position in range(height)]
        else:  # all of the commonest kind, or all of the next
            rows = [[kinds[(self._family == "equal") % len(kinds)]] * width for _ in range(height)]
        if wall:
            rows = [[wall] * width, *([wall, *row[2:], wall] for row in rows[2:]), [wall] * width]
        edge = int(bool(wall))
        corners = [(edge, edge), (-1 - edge, -1 - edge), (edge, -1 - edge), (-1 - edge, edge)]
        for marker, (row, column) in zip(markers, corners, strict=False):
            rows[row][column] = marker
        return _keep_symmetry(rows, examples) if height == width and not markers else rows


def _keep_symmetry(rows: Rows, examples: list[Rows]) -> Rows:
    """Keep a constant diagonal and symmetry, as in a table of distances."""
    if any(len(table) != len(table[0]) for table in examples):
        return rows
    diagonal = {table[position][position] for table in examples for position in range(len(table))}
    symmetric = all(table == [list(row) for row in zip(*table, strict=True)] for table in examples)
    for position, row in enumerate(rows):
        if symmetric:
            row[:position] = (above[position] for above in rows[:position])
        if diagonal == {"0"}:
            row[position] = "0"
    return rows


def _value(size: int, family: Family, earlier: int) -> int:
    """A number near `size`. `earlier` counts the numbers before it, from which it differs."""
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
