"""Grows an example with a data row's `Input` dataclass, which parses and rebuilds it.

Arguments: the family, n and m. Sequences grow in length. An integer follows the length that it
equalled in the example, and integers grow by themselves only if there is no sequence.
"""

from __future__ import annotations

import dataclasses
import random
import sys
from typing import Any


def _is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, str) and value.isdigit() and len(value) < 5)


def _length(value: Any) -> int:
    return len(value.split()) if isinstance(value, str) and " " in value else len(value)


def _randomised(value: Any, rng: random.Random, limit: int) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value)(_randomised(item, rng, limit) for item in value)
    if _is_number(value):
        return type(value)(rng.randint(1, limit))
    return value


def _grown(value: Any, length: int, family: str, rng: random.Random) -> Any:
    if isinstance(value, str):
        if " " in value:
            return " ".join(_grown(value.split(), length, family, rng))
        return "".join(_grown(list(value), length, family.replace("random", "example"), rng))
    items = [value[0 if family == "equal" else index % len(value)] for index in range(length)]
    if family not in ("example", "equal") and not (
        isinstance(items[0], str) and len(value[0]) == 1
    ):
        items = [_randomised(item, rng, length) for item in items]
    if family in ("ascending", "descending"):
        items.sort(reverse=family == "descending")
    return items


def main(folder: str, family: str, sizes: list[int]) -> None:
    module = sys.modules["row"] = type(sys)("row")
    with open(f"{folder}/row.py") as source, open(f"{folder}/example") as example:
        exec(source.read(), vars(module))
        parsed = module.Input.from_str(getattr(module, "str_escaped", str)(example.read()))
    fields = {field.name: getattr(parsed, field.name) for field in dataclasses.fields(parsed)}
    numbers = [name for name, value in fields.items() if _is_number(value)]
    sequences = [
        name
        for name, value in fields.items()
        if isinstance(value, (list, str)) and value and name not in numbers
    ]
    if family == "describe":
        print(*(sequences or numbers))
        return
    rng = random.Random(0)
    for position, name in enumerate(sequences or numbers):
        value, size = fields[name], sizes[min(position, len(sizes) - 1)]
        if not sequences:
            setattr(parsed, name, type(value)(size))
            continue
        setattr(parsed, name, _grown(value, size, family, rng))
        counts = [number for number in numbers if int(fields[number]) == _length(value)]
        if counts:
            count = counts[0]
            setattr(parsed, count, type(fields[count])(size))
            if len(counts) > 1:
                numbers.remove(count)
    sys.stdout.write(repr(parsed))


if __name__ == "__main__":
    main(sys.path[0], sys.argv[1], [int(size) for size in sys.argv[2:]])
