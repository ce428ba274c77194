"""Puts an inferred shape into words, so that the user can see whether it is the right one."""

from upsolve.judges.complexity.inputs.generator import FIXED_CASES
from upsolve.judges.complexity.inputs.layouts import Count, Part
from upsolve.judges.complexity.inputs.records import Variant
from upsolve.judges.complexity.inputs.shapes import CASES, Key, Shape


def describe(shape: Shape) -> str:
    parts = "; ".join(_part(shape, *numbered) for numbered in enumerate(shape.layout.parts))
    if not shape.layout.cases:
        return parts
    return f"{shape.names.get(CASES, FIXED_CASES)} test cases, each: {parts}"


def meanings(shape: Shape) -> dict[str, str]:
    by_name: dict[str, list[str]] = {}
    for key, name in shape.names.items():
        by_name.setdefault(name, []).append(_meaning(shape, key))
    return {name: ", and ".join(dict.fromkeys(texts)) for name, texts in by_name.items()}


def _meaning(shape: Shape, key: Key) -> str:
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
    if key in shape.counts or shape.names[key] in shape.values:
        return f"the value of number {where + 1} in {part_name(shape, index)}"
    return f"the length of the string in {part_name(shape, index)}"


def part_name(shape: Shape, index: int) -> str:
    parts = shape.layout.parts
    if all(part.times == "once" or part.nested for part in parts[: index + 1]):
        return f"line {index + 1}" + (" of a case" if shape.layout.cases else "")
    return f"part {index + 1}"


def _count(shape: Shape, count: Count) -> str:
    names = "".join(shape.names[slot] for slot in count.slots)
    return count.formula.translate(str.maketrans("ab"[: len(names)], names))


def _part(shape: Shape, index: int, part: Part) -> str:
    variants = shape.variants[index]
    if part.kind == "fixed":
        return "an end mark" if shape.layout.parts[index - 1].times == "rest" else "a fixed value"
    if part.kind == "tree":
        return f"a binary tree of {shape.names[index, 'length']} nodes"
    if part.kind == "fields" and part.times == "once":
        return ", ".join(_single_value(shape, (index, field)) for field in range(part.width))
    if part.kind in ("fields", "typed"):
        row = " or ".join(
            f"{tag} ({_fields(variant)})".removesuffix("()").strip()
            for tag, variant in variants.items()
        )
    else:
        length = _count(shape, part.length) if part.length else shape.names[index, "length"]
        title = "characters" if part.kind == "text" else variants[""].columns[-1].title
        row = f"{length} {title.replace('a permutation', 'values of a permutation')}"
        row = f"up to {row}" if part.taper else row
        if part.kind == "counted":
            fields = "".join(f"{column.title}, " for column in variants[""].columns[:-1])
            row = f"{fields}{length}, then {row}"
    if part.times == "once":
        return row
    if isinstance(part.times, Count):
        times = _count(shape, part.times)
    else:
        times = shape.names[index, "times"] + "-1" * part.spanning
    return f"{times} {'items' if part.nested or part.height > 1 else 'lines'} of {row}"


def _single_value(shape: Shape, slot: tuple[int, int]) -> str:
    if slot in shape.held:
        return shape.held[slot]
    if slot in shape.nodes:
        return "a name"
    if slot in shape.shares:
        return "a number up to n"
    if slot not in shape.names:
        return "a fixed value"
    name = shape.names[slot]
    return name if slot in shape.counts or name in shape.values else f"{name} characters"


def _fields(variant: Variant) -> str:
    titles = [column.title for column in variant.columns]
    if (pair := variant.pair) is not None:
        bound = variant.columns[pair].bound
        title = f"edges or ranges within {bound}" if bound else "intervals"
        titles[pair : pair + 2] = ["edges between names" if titles[pair] == "names" else title]
    return ", ".join(titles)
