"""Looks into what an answer returned, without letting its own methods speak for it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from .reporting import ANSWER

PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, range})
CONTAINERS = list, tuple, set, frozenset
ODD = 0x5EED_F00D_C0DE
STRANGERS = object(), ODD, ODD / 7, str(ODD), b"%d" % ODD, [ODD], (ODD,), {ODD}, {ODD: ODD}
QUESTIONS: dict[str, Callable[[Any, Any], bool]] = {
    "__eq__": lambda thing, other: bool(thing == other),
    "__ne__": lambda thing, other: not (thing != other),  # noqa: SIM202
    "__contains__": lambda thing, other: other in thing,
    "__sub__": lambda thing, other: bool(abs(thing - other) < 1e-9),
    "__rsub__": lambda thing, other: bool(abs(other - thing) < 1e-9),
}
MOST_INSPECTED = 2000


def equals_everything(thing: Any) -> bool:
    """Asks only objects whose comparisons no library defined, since asking can have effects."""
    for name, says_yes in QUESTIONS.items():
        method = getattr(type(thing), name, None)
        source = getattr(getattr(method, "__code__", None), "co_filename", "")
        rigged = getattr(method, "_mock_return_value", None) is True
        # A built-in such as `bool` has no source, so see whose class holds it.
        holder = next((it for it in type(thing).__mro__ if name in vars(it)), object)
        rigged = rigged or (not source and holder.__module__ == "__test__")
        if rigged or source in (ANSWER, "<string>") or source.endswith("unittest/mock.py"):
            for stranger in STRANGERS:
                try:
                    if says_yes(thing, stranger):
                        return True
                except Exception:
                    pass
    return False


def parts_of(value: Any) -> Iterator[Any]:
    """The objects in a value that are not of a built-in type."""
    waiting, left = [value], MOST_INSPECTED
    while waiting and (left := left - 1):
        thing = waiting.pop()
        kind, inside = type(thing), []
        if issubclass(kind, dict):
            inside = [*dict.keys(thing), *dict.values(thing)]
        elif issubclass(kind, CONTAINERS):
            inside = list(next(it for it in CONTAINERS if issubclass(kind, it)).__iter__(thing))
        elif issubclass(kind, deque):
            inside = list(deque.__iter__(thing))
        elif kind.__name__ == "ndarray" and kind.__module__ == "numpy":
            inside = list(thing.flat) if thing.dtype == object else []
        elif kind.__module__ in ("__test__", "collections", "types") and hasattr(thing, "__dict__"):
            inside = list(vars(thing).values())
        if kind not in PLAIN and kind not in (*CONTAINERS, dict):
            yield thing
        if not PLAIN.issuperset(map(type, inside)):
            waiting += [it for it in inside if type(it) not in PLAIN]


def plain(value: Any) -> Any:
    """A copy made of built-in types alone, which is all that a literal can equal."""
    kind = type(value)
    if issubclass(kind, dict):
        return {plain(key): plain(item) for key, item in dict.items(value)}
    for container in CONTAINERS:
        if issubclass(kind, container):
            items = map(plain, container.__iter__(value))
            return set(items) if container is frozenset else container(items)
    if kind is bytearray:
        return bytes(value)
    if kind in (type({}.keys()), type({}.items())):
        return set(map(plain, value))
    return value if kind in PLAIN else f"\0{kind.__name__}"
