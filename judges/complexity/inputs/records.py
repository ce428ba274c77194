"""Infers what the rows of one part hold: their types, their columns, and any edges or ranges."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from upsolve.judges.complexity.inputs.columns import Column, infer_column
from upsolve.judges.complexity.inputs.layouts import Part
from upsolve.judges.complexity.inputs.lines import is_integer, is_number

Rows: TypeAlias = Sequence[list[str]]
Order: TypeAlias = Literal["", "rising", "falling"]

_MAX_COMMANDS = 5


class ExampleRows(NamedTuple):
    """A part's rows in each case, and that case's sizes."""

    blocks: Sequence[Rows]
    sizes: Sequence[dict[str, int]]
    capacities: Collection[str]  # the sizes that are a scalar's value

    @property
    def rows(self) -> Rows:
        return [row for block in self.blocks for row in block]

    def column(self, start: int, stop: int | None) -> Column:
        tokens = [[token for row in block for token in row[start:stop]] for block in self.blocks]
        return infer_column(tokens, self.sizes)


class RowType(NamedTuple):
    """One type of row. The field at index `pair` and the next one are an edge or a range."""

    columns: tuple[Column, ...]
    pair: int | None = None
    order: Order = ""  # of those two fields, in every example


def may_be_commands(rows: Rows) -> bool:
    firsts = {row[0] for row in rows}
    if not rows or len(rows[0]) < 2 or not 1 < len(firsts) <= _MAX_COMMANDS:
        return False
    return firsts <= set("012345") or not any(map(is_number, firsts))


def infer_row_types(
    part: Part, samples: ExampleRows, commands: bool, digit_strings: Collection[int]
) -> dict[str, RowType]:
    if part.kind in ("text", "fixed") or not samples.rows:
        words = Column("words", tuple(row[0] for row in samples.rows if row) or ("a",))
        return {"": RowType((words,) * max(1, part.width))}
    if part.kind in ("list", "counted", "tree"):
        return {"": _list_row_type(part, samples)}
    if part.kind == "fields" and not commands:
        return {"": _row_type(samples, digit_strings)}
    row_types = {}
    for tag, width in {row[0]: len(row) for row in samples.rows}.items():
        # Each example gives a tag one width, but two examples may disagree.
        chosen = [
            [row[1:] for row in rows if (row[0], len(row)) == (tag, width)]
            for rows in samples.blocks
        ]
        row_types[tag] = _row_type(samples._replace(blocks=chosen), ())
    return row_types


def _list_row_type(part: Part, samples: ExampleRows) -> RowType:
    """The columns of any fields before the list, and then the list's own."""
    skip = part.width + 1 if part.kind == "counted" else 0
    rows = [row[skip:] for row in samples.rows]
    sizes = [size for block, size in zip(*samples[:2], strict=True) for _ in block]
    column = infer_column(rows, sizes)
    if column.role == "parents" and part.times != "once":
        column = replace(column, role="indices")
    if any(_is_quoted(row, 0) for row in samples.rows) and column.role != "choices":
        column = _as_words(column)
    return RowType((*(samples.column(field, field + 1) for field in range(part.width)), column))


def _is_quoted(row: list[str], field: int) -> bool:
    return hasattr(row, "notation") and any(row.notation.quoted[field : field + 1])


def _as_words(column: Column) -> Column:
    return Column("choices" if max(map(len, column.seen)) == 1 else "words", column.seen)


def _row_type(samples: ExampleRows, digit_strings: Collection[int]) -> RowType:
    rows, has_nodes = samples.rows, samples.sizes[0] and "n" not in samples.capacities
    columns = [samples.column(field, field + 1) for field in range(len(rows[0]))]
    for field in digit_strings:
        columns[field] = Column("words", columns[field].seen)
    for field, (first, second) in enumerate(pairwise(columns)):
        ends = [row[field : field + 2] for row in rows]
        if (
            first.role == second.role == "words"
            and set(first.seen) & set(second.seen)
            and has_nodes
        ):
            columns[field] = columns[field + 1] = Column("names", first.seen, "n", base=0)
            return RowType(tuple(columns), field)
        if "words" in (first.role, second.role):
            continue
        if not all(is_integer(token) for pair in ends for token in pair):
            continue
        joint = samples.column(field, field + 2)
        order: Order = ""
        if all(int(a) <= int(b) for a, b in ends):
            order = "rising"
        elif all(int(a) > int(b) for a, b in ends):
            order = "falling"
        if joint.bound and joint.bound not in samples.capacities:
            columns[field] = columns[field + 1] = Column(
                "indices", joint.seen, joint.bound, joint.base
            )
            return RowType(tuple(columns), field, order)
        # An index or a weight beside a larger number is an update or an item, not an interval.
        bounded = first.bound and first.bound != second.bound and len(samples.sizes[0]) > 1
        if order == "rising" and len(rows) > 1 and not bounded:
            if not joint.bound:
                columns[field : field + 2] = (
                    replace(column, role="integers", bound="") for column in (first, second)
                )
            return RowType(tuple(columns), field, order)
    return RowType(tuple(columns))
