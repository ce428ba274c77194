"""Variations of a shape, to try when its inputs crash the program or miss some of its loops."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

from upsolve.judges.complexity.inputs.columns import Column
from upsolve.judges.complexity.inputs.describing import part_name
from upsolve.judges.complexity.inputs.records import RowType
from upsolve.judges.complexity.inputs.shapes import Shape, scalar_slots

ColumnId: TypeAlias = tuple[int, str, int]  # the part's index, the row's tag and the field

_NUMERIC = ("integers", "indices", "a permutation", "parents")
_LARGE = str(10**9)


def alternatives(shape: Shape) -> Iterator[tuple[str, Shape]]:
    """Shapes that differ in one choice, each with a description of the change."""
    scalars = {index for index, _ in scalar_slots(shape.layout)}
    blocks = [index for index in range(len(shape.row_types)) if index not in scalars]
    for index, field in shape.free_numbers:
        if shape.size_names.get((index, field)) != "n" and (index, field) not in shape.pinned:
            seen = shape.cases[0][index][0][field]
            for value in dict.fromkeys((seen, "n", "1", "2", "0", _LARGE)):
                yield (
                    f"{value} as number {field + 1} of {part_name(shape, index)}",
                    replace(shape, pinned={**shape.pinned, (index, field): value}),
                )
    changes = _changes(shape)
    for title, change in changes.items():
        if (changed := map_columns(shape, change)) != shape:
            yield title, changed
    for index in blocks:
        for tag, row_type in shape.row_types[index].items():
            for title, other in _other_row_types(row_type, changes):
                yield (
                    f"{title} in {part_name(shape, index)}",
                    _with_row_type(shape, index, tag, other),
                )


def _with_row_type(shape: Shape, index: int, tag: str, row_type: RowType) -> Shape:
    row_types = list(shape.row_types)
    row_types[index] = {**row_types[index], tag: row_type}
    return replace(shape, row_types=tuple(row_types))


def plain_columns(shape: Shape) -> Iterator[tuple[ColumnId, Column]]:
    """The columns of integers that are not the ends of edges or ranges."""
    scalars = {index for index, _ in scalar_slots(shape.layout)}
    for index, row_types in enumerate(shape.row_types):
        for tag, (columns, pair, _) in row_types.items():
            for field, column in enumerate(columns):
                is_end = pair is not None and field - pair in (0, 1)
                if column.role in _NUMERIC and not is_end and index not in scalars:
                    yield (index, tag, field), column


def with_column(shape: Shape, column_id: ColumnId, column: Column) -> Shape:
    index, tag, field = column_id
    row_type = shape.row_types[index][tag]
    columns = (*row_type.columns[:field], column, *row_type.columns[field + 1 :])
    return _with_row_type(shape, index, tag, row_type._replace(columns=columns))


def map_columns(shape: Shape, change: Callable[[Column], Column]) -> Shape:
    for column_id, column in list(plain_columns(shape)):
        shape = with_column(shape, column_id, change(column))
    return shape


def _changes(shape: Shape) -> dict[str, Callable[[Column], Column]]:
    def within(name: str) -> Callable[[Column], Column]:
        return lambda column: replace(column, role="indices", bound=name)

    return {
        **{
            f"values up to {name}": within(name)
            for name in dict.fromkeys(shape.size_names.values())
        },
        "the examples' values": lambda column: Column("choices", column.seen),
        "values from 0": lambda column: replace(column, base=0) if column.bound else column,
        "a permutation": lambda column: Column("a permutation", column.seen, "n", column.base),
        "sorted values": lambda column: replace(column, order="sorted"),
    }


def _other_row_types(
    row_type: RowType, changes: dict[str, Callable[[Column], Column]]
) -> Iterator[tuple[str, RowType]]:
    pair, columns = row_type.pair, row_type.columns
    for title, change in changes.items():
        for field, column in enumerate(columns):
            if column.role not in _NUMERIC or (new := change(column)) == column:
                continue
            in_pair = pair is not None and field - pair in (0, 1)
            if field == pair and new.role == "indices":
                both = (*columns[:field], new, new, *columns[field + 2 :])
                yield title, row_type._replace(columns=both)
            one = (*columns[:field], new, *columns[field + 1 :])
            yield title, RowType(one) if in_pair else row_type._replace(columns=one)
    if pair is not None and columns[pair].bound:
        flipped = row_type._replace(order="rising" if row_type.order == "falling" else "falling")
        yield "edges reversed", flipped
        yield "edges in both directions", row_type._replace(order="")
