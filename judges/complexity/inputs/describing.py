"""Puts an inferred shape into words, so that the user can see whether it is the right one."""

from upsolve.judges.complexity.inputs.generator import FIXED_CASES
from upsolve.judges.complexity.inputs.layouts import Count, Part
from upsolve.judges.complexity.inputs.shapes import CASES, Key, Shape, Variant


def describe(shape: Shape) -> str:
    parts = "; ".join(_part(shape, *it) for it in enumerate(shape.layout.parts))
    if not shape.layout.cases:
        return parts
    return f"{shape.names.get(CASES, FIXED_CASES)} test cases, each: {parts}"


def meanings(shape: Shape) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for key, name in shape.names.items():
        found.setdefault(name, []).append(_meaning(shape, key))
    return {name: ", and ".join(dict.fromkeys(texts)) for name, texts in found.items()}


def _meaning(shape: Shape, key: Key) -> str:
    if key == CASES:
        return "the number of test cases"
    place, where = key
    parts = shape.layout.parts
    if isinstance(where, str):
        return (
            "the number of lines" if where == "times" else f"the length of {_which(shape, place)}"
        )
    for at, part in enumerate(parts):
        if isinstance(part.times, Count) and part.times.slot == key:
            return (
                "the number of nodes"
                if part.times.offset < 0
                else f"the rows of {_which(shape, at)}"
            )
        if part.length and part.length.slot == key:
            return f"the length of {_which(shape, at)}"
    if key in shape.counts or shape.names[key] in shape.values:
        return f"the value of number {where + 1} in {_which(shape, place)}"
    return f"the length of the string in {_which(shape, place)}"


def _which(shape: Shape, place: int) -> str:
    parts = shape.layout.parts
    if all(it.times == "once" for it in parts[: place + 1]):
        return f"line {place + 1}" + " of a case" * bool(shape.layout.cases)
    return f"part {place + 1}"


def _count(shape: Shape, count: Count) -> str:
    scale = count.scale if count.scale > 1 else ""
    return f"{scale}{shape.names[count.slot]}" + (f"{count.offset:+}" if count.offset else "")


def _part(shape: Shape, place: int, part: Part) -> str:
    variants = shape.variants[place]
    if part.kind == "end":
        return "an end mark"
    if part.kind == "fields" and part.times == "once":
        return ", ".join(_lone(shape, (place, field)) for field in range(part.width))
    if part.kind in ("fields", "typed"):
        row = " or ".join(
            f"{tag} ({_fields(it)})".removesuffix("()").strip() for tag, it in variants.items()
        )
    else:
        length = _count(shape, part.length) if part.length else shape.names[place, "length"]
        title = "characters" if part.kind == "text" else variants[""].columns[0].title
        row = f"{length} {title.replace('a permutation', 'values of a permutation')}"
        row = f"{length}, then {row}" if part.kind == "counted" else row
    if isinstance(part.times, Count):
        return f"{_count(shape, part.times)} lines of {row}"
    return row if part.times == "once" else f"{shape.names[place, 'times']} lines of {row}"


def _lone(shape: Shape, slot: tuple[int, int]) -> str:
    if slot in shape.shares:
        return "a number up to n"
    if slot not in shape.names:
        return "a fixed value"
    name = shape.names[slot]
    return name if slot in shape.counts or name in shape.values else f"{name} characters"


def _fields(variant: Variant) -> str:
    titles = [it.title for it in variant.columns]
    if (at := variant.pair) is not None:
        bound = variant.columns[at].bound
        titles[at : at + 2] = [f"edges or ranges within {bound}" if bound else "intervals"]
    return ", ".join(titles)
