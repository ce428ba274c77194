"""Chooses among a shape's alternatives by what the program does on small inputs of each."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from upsolve.judges.complexity.inputs.alternatives import alternatives, plain_columns, with_column
from upsolve.judges.complexity.inputs.columns import Column, Family
from upsolve.judges.complexity.inputs.generator import TooLarge, write
from upsolve.judges.complexity.inputs.probing import SIZES, Prober
from upsolve.judges.complexity.inputs.shapes import Shape
from upsolve.judges.complexity.meters.measurement import Measurement

_MAX_ALTERNATIVES, _MAX_EXTRA_FAMILIES, _MAX_REPAIRS = 24, 2, 2
_MAX_COLUMNS = 6
_COUNTING_LOOP_RATIO = 50  # so much more work on larger values means that a loop counts up to them
_HUGE = "999999937", "720720720", "536870911"
_LARGE_CAPACITY = {"n": 6, "m": 40}
_TRIED_FAMILIES: tuple[Family, ...] = ("random", "ascending")


class ExtraFamily(NamedTuple):
    """An alternative shape and a family, whose inputs reach more of the program."""

    title: str
    shape: Shape
    family: Family


def _run(prober: Prober, shape: Shape, family: Family, sizes: dict[str, int]) -> Measurement | None:
    """A run, or None if the program rejects the input."""
    try:
        stdin = write(shape, family, sizes)
    except TooLarge:
        return None
    return None if prober.rejects(stdin) else prober.run(stdin)


def _failures(prober: Prober, shape: Shape) -> Iterator[bool]:
    return (_run(prober, shape, "random", sizes) is None for sizes in SIZES)


def repair(prober: Prober, shape: Shape) -> Shape:
    """The shape, or the nearest alternative whose random inputs the program accepts."""
    for _ in range(_MAX_REPAIRS):
        if not (failures := sum(_failures(prober, shape))):
            break
        others = (other for _, other in islice(alternatives(shape), _MAX_ALTERNATIVES))
        better = next((each for each in others if sum(_failures(prober, each)) < failures), None)
        if better is None:
            break
        shape = better
    return shape


def with_needed_bounds(prober: Prober, shape: Shape) -> Shape:
    """Keep values within a size only where the program needs that, whatever the examples show."""
    capacity = "m" if shape.value_sizes == {"m"} else ""
    for column_id, column in list(plain_columns(shape))[:_MAX_COLUMNS]:
        if column.role == "integers" and capacity:
            bounded = with_column(shape, column_id, replace(column, role="indices", bound=capacity))
            before, after = (
                _run(prober, each, "random", _LARGE_CAPACITY) for each in (shape, bounded)
            )
            if after and before and after.loops.keys() - before.loops.keys():
                shape = bounded
        elif column.role == "integers":
            small = with_column(shape, column_id, Column("choices", column.seen))
            before, after = (_run(prober, each, "random", SIZES[1]) for each in (shape, small))
            same_loops = before and after and after.loops.keys() >= before.loops.keys()
            if before and after and same_loops and before.work > _COUNTING_LOOP_RATIO * after.work:
                shape = small  # a loop counts up to the value
        elif column.bound not in ("", capacity) and _may_be_small_by_chance(column):
            usual = _run(prober, shape, "random", SIZES[1])
            huge = with_column(shape, column_id, Column("choices", _HUGE))
            if not (usual and usual.finished and (run := _run(prober, huge, "random", SIZES[1]))):
                continue
            if not run.finished:  # a loop counts up to the value, which must then stay small
                shape = with_column(shape, column_id, Column("choices", column.seen))
            elif run.loops.keys() >= usual.loops.keys():
                shape = with_column(shape, column_id, replace(column, role="integers", bound=""))
    return shape


def _may_be_small_by_chance(column: Column) -> bool:
    counts_up = list(column.seen) == sorted(column.seen, key=int)
    return column.role == "indices" or (
        len(column.seen) <= 3 if column.role == "parents" else counts_up
    )


def extra_families(
    prober: Prober, shape: Shape, unreached: set[int], size: int
) -> list[ExtraFamily]:
    """Inputs that, at this size, reach some of the loops that the usual families missed."""
    extras: list[ExtraFamily] = []
    for title, other in islice(alternatives(shape), _MAX_ALTERNATIVES):
        for family in _TRIED_FAMILIES:
            if not unreached or len(extras) == _MAX_EXTRA_FAMILIES:
                return extras
            run = _run(prober, other, family, {"n": size, "m": size})
            if run and run.finished and unreached & run.loops.keys():
                extras.append(ExtraFamily(f"{family}, with {title}", other, family))
                unreached = unreached - run.loops.keys()
    return extras
