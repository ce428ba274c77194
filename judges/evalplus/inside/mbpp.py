"""What JSON lost of MBPP+'s arguments, and the tasks that are not judged by equality alone."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any


def _deep_tuple(value: Any) -> Any:
    return tuple(map(_deep_tuple, value)) if isinstance(value, list) else value


def _tuples_in(value: Any) -> list[Any]:
    return list(map(tuple, value))


def _each(convert: Callable[[Any], Any]) -> Callable[[list[Any]], list[Any]]:
    return lambda arguments: list(map(convert, arguments))


def _at(position: int, convert: Callable[[Any], Any]) -> Callable[[list[Any]], list[Any]]:
    return lambda arguments: [
        convert(value) if number == position else value for number, value in enumerate(arguments)
    ]


_CONVERSIONS: dict[str, Callable[[list[Any]], list[Any]]] = {
    "2 116 132 143 222 261 273 394 399 421 424 429 470 560 579 596 616 630 726 740 744 809": _each(
        tuple
    ),
    "63 64 70 94 120 237 272 299 400 409 417 438 473 614 780": _each(_tuples_in),
    "259 401 445": _each(lambda value: tuple(_tuples_in(value))),
    "580 615 791": _each(_deep_tuple),
    "75 413 444 753": _at(0, _tuples_in),
    "250 307 405 446 617 720 763 808": _at(0, tuple),
    "106 750": _at(1, tuple),
    "278": _at(0, lambda value: tuple(tuple(x) if isinstance(x, list) else x for x in value)),
    "722": _at(0, lambda value: {key: tuple(entry) for key, entry in value.items()}),
    "115": _at(0, lambda value: [set(x) if isinstance(x, list) and x else {} for x in value]),
    "124": lambda arguments: [float(arguments[0]), complex(arguments[1])],
    "252": _each(complex),
}
CONVERSIONS = {
    f"Mbpp/{number}": convert
    for numbers, convert in _CONVERSIONS.items()
    for number in numbers.split()
}
AS_SETS = {f"Mbpp/{number}" for number in (2, 7, 111, 140, 232, 249, 579, 769)}
NOT_NONE = {f"Mbpp/{number}" for number in (737, 787, 794)}  # they may return a match object


def _pyramid_area(edge: float, height: float) -> int:
    return round(edge**2 + 2 * edge * math.sqrt((edge / 2) ** 2 + height**2))


def _padded_digit_distance(first: int, second: int) -> int:
    width = max(len(str(first)), len(str(second)))
    pairs = zip(str(first).zfill(width), str(second).zfill(width))  # noqa: B905
    return sum(abs(int(a) - int(b)) for a, b in pairs)


# Another fair reading of the task, which is accepted too.
OTHER_READINGS: dict[str, Callable[..., Any]] = {
    "Mbpp/581": _pyramid_area,
    "Mbpp/558": _padded_digit_distance,
}
