"""Other values that a shape's fields might hold, for when the inferred ones are not enough."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

from upsolve.judges.complexity.inputs.columns import Column
from upsolve.judges.complexity.inputs.describing import part_name
from upsolve.judges.complexity.inputs.records import Variant
from upsolve.judges.complexity.inputs.shapes import Shape, lone_slots

Place: TypeAlias = tuple[int, str, int]  # of a column: the part, the row's type and the field

_NUMERIC = ("integers", "indices", "a permutation", "parents")
_LARGE = str(10**9)


def alternatives(shape: Shape) -> Iterator[tuple[str, Shape]]:
    """Shapes that differ in one choice, each with the words for that."""
    lone = {index for index, _ in lone_slots(shape.layout)}
    blocks = [index for index in range(len(shape.variants)) if index not in lone]
    for index, field in shape.numbers:
        if shape.names.get((index, field)) != "n" and (index, field) not in shape.held:
            seen = shape.cases[0][index][0][field]
            for value in dict.fromkeys((seen, "n", "1", "2", "0", _LARGE)):
                yield (
                    f"{value} as number {field + 1} of {part_name(shape, index)}",
                    replace(shape, held={**shape.held, (index, field): value}),
                )
    changes = _changes(shape)
    for title, change in changes.items():
        if (changed := map_columns(shape, change)) != shape:
            yield title, changed
    for index in blocks:
        for tag, variant in shape.variants[index].items():
            for title, other in _variants(variant, changes):
                yield (
                    f"{title} in {part_name(shape, index)}",
                    _with_variant(shape, index, tag, other),
                )


def _with_variant(shape: Shape, index: int, tag: str, variant: Variant) -> Shape:
    variants = list(shape.variants)
    variants[index] = {**variants[index], tag: variant}
    return replace(shape, variants=tuple(variants))


def plain_columns(shape: Shape) -> Iterator[tuple[Place, Column]]:
    """The columns of integers that are no ends of edges or ranges."""
    lone = {index for index, _ in lone_slots(shape.layout)}
    for index, variants in enumerate(shape.variants):
        for tag, (columns, pair, _) in variants.items():
            for field, column in enumerate(columns):
                is_end = pair is not None and field - pair in (0, 1)
                if column.role in _NUMERIC and not is_end and index not in lone:
                    yield (index, tag, field), column


def with_column(shape: Shape, place: Place, column: Column) -> Shape:
    index, tag, field = place
    variant = shape.variants[index][tag]
    columns = (*variant.columns[:field], column, *variant.columns[field + 1 :])
    return _with_variant(shape, index, tag, variant._replace(columns=columns))


def map_columns(shape: Shape, change: Callable[[Column], Column]) -> Shape:
    for place, column in list(plain_columns(shape)):
        shape = with_column(shape, place, change(column))
    return shape


def _changes(shape: Shape) -> dict[str, Callable[[Column], Column]]:
    def within(name: str) -> Callable[[Column], Column]:
        return lambda column: replace(column, role="indices", bound=name)

    return {
        **{f"values up to {name}": within(name) for name in dict.fromkeys(shape.names.values())},
        "the examples' values": lambda column: Column("choices", column.seen),
        "values from 0": lambda column: replace(column, base=0) if column.bound else column,
        "a permutation": lambda column: Column("a permutation", column.seen, "n", column.base),
        "sorted values": lambda column: replace(column, order="sorted"),
    }


def _variants(
    variant: Variant, changes: dict[str, Callable[[Column], Column]]
) -> Iterator[tuple[str, Variant]]:
    pair, columns = variant.pair, variant.columns
    for title, change in changes.items():
        for field, column in enumerate(columns):
            if column.role not in _NUMERIC or (new := change(column)) == column:
                continue
            in_pair = pair is not None and field - pair in (0, 1)
            if field == pair and new.role == "indices":
                both = (*columns[:field], new, new, *columns[field + 2 :])
                yield title, variant._replace(columns=both)
            one = (*columns[:field], new, *columns[field + 1 :])
            yield title, Variant(one) if in_pair else variant._replace(columns=one)
    if pair is not None and columns[pair].bound:
        flipped = variant._replace(order="rising" if variant.order == "falling" else "falling")
        yield "edges reversed", flipped
        yield "edges in both directions", variant._replace(order="")
