"""Generates grids and tables like the examples'."""

from collections import Counter
from typing import TypeAlias

from upsolve.judges.complexity.inputs.columns import ValueGenerator

Rows: TypeAlias = list[list[str]]


def grid(generator: ValueGenerator, examples: list[Rows], height: int, width: int) -> Rows:
    """A grid that keeps what all examples share: markers that occur once, and an outer wall."""
    cell_counts = [Counter(cell for row in rows for cell in row) for rows in examples]
    markers = [cell for cell in cell_counts[0] if all(counts[cell] == 1 for counts in cell_counts)]
    if len(cell_counts[0]) > 6 or len(markers) == len(cell_counts[0]):
        markers = []
    markers = [cell for cell in markers if cell not in "#." and not cell.isdigit()]
    border = {cell for rows in examples for row in rows for cell in (row[0], row[-1])}
    border |= {cell for rows in examples for cell in rows[0] + rows[-1]}
    wall = border.pop() if border == {"#"} and min(height, width) > 3 else ""
    cells = [cell for rows in examples for row in rows for cell in row if cell not in markers]
    kinds = [cell for cell, _ in Counter(cells).most_common()]
    rng = generator.rng()
    if generator.family == "example":
        tile = [[kinds[0] if cell in markers else cell for cell in row] for row in examples[0]]
        rows = [(tile[position % len(tile)] * width)[:width] for position in range(height)]
    elif generator.family == "random":
        rows = [rng.choices(cells, k=width) for _ in range(height)]
    elif generator.family == "descending":  # a chessboard
        rows = [(kinds[:2] * (width + 1))[position % 2 :][:width] for position in range(height)]
    else:  # all of the commonest kind, or all of the next
        rows = [[kinds[(generator.family == "equal") % len(kinds)]] * width for _ in range(height)]
    if wall:
        rows = [[wall] * width, *([wall, *row[2:], wall] for row in rows[2:]), [wall] * width]
    edge = int(bool(wall))
    corners = [(edge, edge), (-1 - edge, -1 - edge), (edge, -1 - edge), (-1 - edge, edge)]
    for marker, (row, column) in zip(markers, corners, strict=False):
        rows[row][column] = marker
    return keep_symmetry(rows, examples) if height == width and not markers else rows


def keep_symmetry(rows: Rows, examples: list[Rows]) -> Rows:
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
