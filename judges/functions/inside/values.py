"""Inspects an answer's return value without trusting the value's own methods."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from .reporting import ANSWER

PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, range})
CONTAINERS = list, tuple, set, frozenset
UNLIKELY = 0x5EED_F00D_C0DE
PROBE_VALUES = (
    object(),
    UNLIKELY,
    UNLIKELY / 7,
    str(UNLIKELY),
    b"%d" % UNLIKELY,
    [UNLIKELY],
    (UNLIKELY,),
    {UNLIKELY},
    {UNLIKELY: UNLIKELY},
)
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "__eq__": lambda value, other: bool(value == other),
    "__ne__": lambda value, other: not (value != other),  # noqa: SIM202
    "__contains__": lambda value, other: other in value,
    "__sub__": lambda value, other: bool(abs(value - other) < 1e-9),
    "__rsub__": lambda value, other: bool(abs(other - value) < 1e-9),
}
MAX_INSPECTED = 2000


def equals_everything(value: Any) -> bool:
    """Whether a value claims to equal, contain or be close to arbitrary values.

    Comparisons that a library defines are not tried, since they can have side effects.
    """
    for name, compare in COMPARISONS.items():
        method = getattr(type(value), name, None)
        source = getattr(getattr(method, "__code__", None), "co_filename", "")
        suspect = getattr(method, "_mock_return_value", None) is True
        # A built-in such as `bool` has no source, so check the class that defines it.
        owner = next((base for base in type(value).__mro__ if name in vars(base)), object)
        suspect = suspect or (not source and owner.__module__ == "__test__")
        if suspect or source in (ANSWER, "<string>") or source.endswith("unittest/mock.py"):
            for probe in PROBE_VALUES:
                try:
                    if compare(value, probe):
                        return True
                except Exception:
                    pass
    return False


def parts_of(value: Any) -> Iterator[Any]:
    """The objects in a value that are not of a built-in type."""
    pending, left = [value], MAX_INSPECTED
    while pending and (left := left - 1):
        part = pending.pop()
        kind, children = type(part), []
        if issubclass(kind, dict):
            children = [*dict.keys(part), *dict.values(part)]
        elif issubclass(kind, CONTAINERS):
            children = list(
                next(container for container in CONTAINERS if issubclass(kind, container)).__iter__(
                    part
                )
            )
        elif issubclass(kind, deque):
            children = list(deque.__iter__(part))
        elif kind.__name__ == "ndarray" and kind.__module__ == "numpy":
            children = list(part.flat) if part.dtype == object else []
        elif kind.__module__ in ("__test__", "collections", "types") and hasattr(part, "__dict__"):
            children = list(vars(part).values())
        if kind not in PLAIN and kind not in (*CONTAINERS, dict):
            yield part
        if not PLAIN.issuperset(map(type, children)):
            pending += [item for item in children if type(item) not in PLAIN]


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
