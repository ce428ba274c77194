"""Writes an input of a given shape, family and sizes."""

from collections import Counter
from collections.abc import Iterator, Mapping

from upsolve.judges.complexity.inputs.columns import Column, Family, Maker
from upsolve.judges.complexity.inputs.layouts import Count, Part, Rows, Slot, joined
from upsolve.judges.complexity.inputs.shapes import CASES, Shape, Variant

FIXED_CASES = 2
_MOST_CELLS = 600_000


class TooLarge(Exception):
    """The input would take longer to write than the run is worth."""


def write(shape: Shape, family: Family, sizes: Mapping[str, int]) -> str:
    layout = shape.layout
    cases = sizes[shape.names[CASES]] if CASES in shape.names else FIXED_CASES
    writer = _Writer(shape, Maker(family, sizes))
    lines = [str(cases)] if layout.cases == "counted" else []
    for _ in range(cases if layout.cases else 1):
        for place, part in enumerate(layout.parts):
            like = next((row for case in shape.cases for row in case[place]), [])
            lines += (joined(row, like) for row in writer.rows(place, part))
    if layout.cases == "ended":
        lines.append(" ".join("0" * layout.parts[0].width))
    return "\n".join(lines) + "\n"


class _Writer:
    def __init__(self, shape: Shape, maker: Maker) -> None:
        self._shape, self._maker, self._family = shape, maker, maker.family
        self._size = {key: maker.sizes[name] for key, name in shape.names.items()}
        self._cells = 0

    def _count(self, count: Count) -> int:
        return count.of(self._size[count.slot])

    def rows(self, place: int, part: Part) -> Rows:
        seen = [case[place] for case in self._shape.cases if case[place]]
        times = self._size.get((place, "times"), 1)
        if isinstance(part.times, Count):
            times = self._count(part.times)
        length = self._count(part.length) if part.length else self._size.get((place, "length"), 1)
        self._cells += times * length
        if self._cells > _MOST_CELLS:
            raise TooLarge
        if part.kind == "end":
            return seen[0]
        if part.kind == "fields" and part.times == "once":
            return [list(self._header(place, seen[0][0]))]
        variants = self._shape.variants[place]
        if part.kind in ("fields", "typed"):
            return self._records(variants, [row[0] for rows in seen for row in rows], times)
        [column] = variants[""].columns
        if part.kind == "text":
            if part.times == "once":
                return [[self._maker.text(column, length)]]
            grids = [[list(row[0]) for row in rows] for rows in seen]
            return [["".join(row)] for row in self._grid(grids, times, length)]
        if part.times != "once" and part.length and column.role == "choices":
            rows = self._grid(seen, times, length)
        else:
            rows = [self._maker.values(column, length) for _ in range(times)]
        if part.kind == "counted":
            return [[str(length), *row] for row in rows]
        return _like_matrices(rows, seen) if part.times == part.length else rows

    def _header(self, place: int, example: list[str]) -> Iterator[str]:
        shape = self._shape
        values = [key for key, name in shape.names.items() if name in shape.values]
        for field, token in enumerate(example):
            slot = place, field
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
            (place, field): tuple(case[place][0][field] for case in shape.cases)
            for (place, field), name in shape.names.items()
            if isinstance(field, int) and (place, field) not in shape.counts
            if name not in shape.values
        }
        own = texts[slot]
        if self._family == "equal":  # a search is slowest if a shorter pattern matches everywhere
            others = [it for it in texts.values() if set("".join(it)) & set("".join(own))]
            if any(all(len(a) < len(b) for a, b in zip(own, it, strict=True)) for it in others):
                size = max(1, size // 2)
            own = sum(others, ())
        return self._maker.text(Column("words", own), size)

    def _share(self, slot: Slot) -> int:
        """A number that stays within n: a window, a rank, or a node to start from."""
        size, seen = self._maker.sizes["n"], int(self._shape.cases[0][slot[0]][0][slot[1]])
        if self._family == "example" or (seen <= 1 and len(self._shape.shares) > 1):
            return min(seen, size)
        if self._family == "descending" and len(self._shape.shares) > 1:
            return size
        return max(1, size // 2)

    def _records(self, variants: dict[str, Variant], firsts: list[str], times: int) -> Rows:
        if "" in variants:
            return self._fields(variants[""], times)
        if self._family in ("ascending", "descending"):  # build up first, then ask or take down
            tags = [list(variants)[at * len(variants) // times] for at in range(times)]
        else:  # the examples' own order is known to be allowed
            tags = [firsts[at % len(firsts)] for at in range(times)]
        rows = {tag: iter(self._fields(variants[tag], n)) for tag, n in Counter(tags).items()}
        return [[tag, *next(rows[tag])] for tag in tags]

    def _fields(self, variant: Variant, times: int) -> Rows:
        columns, at = variant.columns, variant.pair
        made = [self._maker.values(it, times) if it.seen else [""] * times for it in columns]
        rows = [[values[row] for values in made] for row in range(times)]
        if at is None:
            return rows
        if bound := columns[at].bound:
            pairs = self._maker.pairs(self._maker.sizes[bound], times, bool(variant.order))
            for row, pair in zip(rows, pairs, strict=True):
                ends = pair[::-1] if variant.order == "falling" else pair
                row[at : at + 2] = (str(it + columns[at].base) for it in ends)
        else:
            for row in rows:
                low, high = sorted(map(int, row[at : at + 2]))
                row[at : at + 2] = str(low), str(max(high, low + 1))
        return rows

    def _grid(self, examples: list[Rows], height: int, width: int) -> Rows:
        """Keeps what all the examples share: marks that occur once, and a wall around."""
        tallies = [Counter(cell for row in rows for cell in row) for rows in examples]
        marks = [it for it in tallies[0] if all(tally[it] == 1 for tally in tallies)]
        if len(tallies[0]) > 6 or len(marks) == len(tallies[0]):
            marks = []
        marks = [it for it in marks if it not in "#.01"]
        rims = {it for rows in examples for row in rows for it in (row[0], row[-1])}
        rims |= {it for rows in examples for it in rows[0] + rows[-1]}
        wall = rims.pop() if rims == {"#"} and min(height, width) > 3 else ""
        cells = [it for rows in examples for row in rows for it in row if it not in marks]
        kinds = [it for it, _ in Counter(cells).most_common()]
        draw = self._maker.draw()
        if self._family == "example":
            tile = [[kinds[0] if it in marks else it for it in row] for row in examples[0]]
            rows = [(tile[at % len(tile)] * width)[:width] for at in range(height)]
        elif self._family == "random":
            rows = [draw.choices(cells, k=width) for _ in range(height)]
        elif self._family == "descending":  # a chessboard
            rows = [(kinds[:2] * (width + 1))[at % 2 :][:width] for at in range(height)]
        else:  # all of the commonest kind, or all of the next
            rows = [[kinds[(self._family == "equal") % len(kinds)]] * width for _ in range(height)]
        if wall:
            rows = [[wall] * width, *([wall, *it[2:], wall] for it in rows[2:]), [wall] * width]
        edge = int(bool(wall))
        corners = [(edge, edge), (-1 - edge, -1 - edge), (edge, -1 - edge), (-1 - edge, edge)]
        for mark, (row, column) in zip(marks, corners, strict=False):
            rows[row][column] = mark
        return _like_matrices(rows, examples) if height == width and not marks else rows


def _like_matrices(rows: Rows, examples: list[Rows]) -> Rows:
    """Keep a constant diagonal and symmetry, as in a table of distances."""
    if any(len(it) != len(it[0]) for it in examples):
        return rows
    diagonal = {it[at][at] for it in examples for at in range(len(it))}
    symmetric = all(it == [list(row) for row in zip(*it, strict=True)] for it in examples)
    for at, row in enumerate(rows):
        if symmetric:
            row[:at] = (above[at] for above in rows[:at])
        if diagonal == {"0"}:
            row[at] = "0"
    return rows


def _value(size: int, family: Family, earlier: int) -> int:
    """A number near `size`. `earlier` counts the numbers before it, from which it differs."""
    if family == "random":  # primes, for divisors
        return next((it for it in range(size >> earlier, 2, -1) if _is_prime(it)), 2)
    if family == "descending":  # in the golden ratio, for Euclid
        return max(1, round(size * ((5**0.5 - 1) / 2) ** earlier))
    if family == "ascending":  # all ones in binary, and a later number is the larger
        return (size << earlier) - 1
    return size


def _is_prime(number: int) -> bool:
    return all(number % it for it in range(2, int(number**0.5) + 1))
