"""Puts an inferred shape into words, so that the user can see whether it is the right one."""

from upsolve.judges.complexity.inputs.generator import FIXED_CASES
from upsolve.judges.complexity.inputs.layouts import Count, Part
from upsolve.judges.complexity.inputs.records import RowType
from upsolve.judges.complexity.inputs.shapes import CASES, Shape, SizeKey


def describe(shape: Shape) -> str:
    parts = "; ".join(_part(shape, *numbered) for numbered in enumerate(shape.layout.parts))
    if not shape.layout.cases:
        return parts
    return f"{shape.size_names.get(CASES, FIXED_CASES)} test cases, each: {parts}"


def meanings(shape: Shape) -> dict[str, str]:
    by_name: dict[str, list[str]] = {}
    for key, name in shape.size_names.items():
        by_name.setdefault(name, []).append(_meaning(shape, key))
    return {name: ", and ".join(dict.fromkeys(texts)) for name, texts in by_name.items()}


def _meaning(shape: Shape, key: SizeKey) -> str:
    if key == CASES:
        return "the number of test cases"
    index, where = key
    parts = shape.layout.parts
    if isinstance(where, str):
        return (
            (
                f"the items of {part_name(shape, index)}"
                if parts[index].nested
                else "the number of lines"
            )
            if where == "times"
            else f"the length of {part_name(shape, index)}"
        )
    for other, part in enumerate(parts):
        if isinstance(part.times, Count) and part.times.slots == (key,):
            return (
                "the number of nodes"
                if part.times.formula == "a-1"
                else f"the rows of {part_name(shape, other)}"
            )
        if part.length and part.length.slots == (key,):
            return f"the length of {part_name(shape, other)}"
    if key in shape.count_slots or shape.size_names[key] in shape.value_sizes:
        return f"the value of number {where + 1} in {part_name(shape, index)}"
    return f"the length of the string in {part_name(shape, index)}"


def part_name(shape: Shape, index: int) -> str:
    parts = shape.layout.parts
    if all(part.times == "once" or part.nested for part in parts[: index + 1]):
        return f"line {index + 1}" + (" of a case" if shape.layout.cases else "")
    return f"part {index + 1}"


def _count(shape: Shape, count: Count) -> str:
    names = "".join(shape.size_names[slot] for slot in count.slots)
    return count.formula.translate(str.maketrans("ab"[: len(names)], names))


def _part(shape: Shape, index: int, part: Part) -> str:
    row_types = shape.row_types[index]
    if part.kind == "fixed":
        return "an end mark" if shape.layout.parts[index - 1].times == "rest" else "a fixed value"
    if part.kind == "tree":
        return f"a binary tree of {shape.size_names[index, 'length']} nodes"
    if part.kind == "fields" and part.times == "once":
        return ", ".join(_single_value(shape, (index, field)) for field in range(part.width))
    if part.kind in ("fields", "typed"):
        row = " or ".join(
            f"{tag} ({_fields(row_type)})".removesuffix("()").strip()
            for tag, row_type in row_types.items()
        )
    else:
        length = _count(shape, part.length) if part.length else shape.size_names[index, "length"]
        title = "characters" if part.kind == "text" else row_types[""].columns[-1].title
        row = f"{length} {title.replace('a permutation', 'values of a permutation')}"
        row = f"up to {row}" if part.length_step else row
        if part.kind == "counted":
            fields = "".join(f"{column.title}, " for column in row_types[""].columns[:-1])
            row = f"{fields}{length}, then {row}"
    if part.times == "once":
        return row
    if isinstance(part.times, Count):
        times = _count(shape, part.times)
    else:
        times = shape.size_names[index, "times"] + "-1" * part.spanning
    return f"{times} {'items' if part.nested or part.height > 1 else 'lines'} of {row}"


def _single_value(shape: Shape, slot: tuple[int, int]) -> str:
    if slot in shape.pinned:
        return shape.pinned[slot]
    if slot in shape.node_names:
        return "a name"
    if slot in shape.bounded_by_n:
        return "a number up to n"
    if slot not in shape.size_names:
        return "a fixed value"
    name = shape.size_names[slot]
    return name if slot in shape.count_slots or name in shape.value_sizes else f"{name} characters"


def _fields(row_type: RowType) -> str:
    titles = [column.title for column in row_type.columns]
    if (pair := row_type.pair) is not None:
        bound = row_type.columns[pair].bound
        title = f"edges or ranges within {bound}" if bound else "intervals"
        titles[pair : pair + 2] = ["edges between names" if titles[pair] == "names" else title]
    return ", ".join(titles)
